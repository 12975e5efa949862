//! What a log comes to, and which of its records a terminal gets only as a count.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use fusejail_policy::audit::{Op, Outcome, Record};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::text::{counted, printable};

use super::{Names, fold};

/// The most lines for folded records, and the most programs or hosts that are named.
const FOLDS_SHOWN: usize = 8;
const NAMES_SHOWN: usize = 6;
/// Up to this many probes, or records of one such folder, are shown as they are.
const FEW: u64 = 5;

/// What a line of folded records stands for.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Fold {
    Tree(PathBuf),
    Probes,
    Private,
    Toolchain,
    /// Looking at a name, which most of a log is.
    Lookups,
}

type Counts = BTreeMap<Op, u64>;

pub struct Overview {
    names: Names,
    /// The paths that the user asked for, which are not folded.
    open: Vec<PathBuf>,
    by_result: BTreeMap<Outcome, Counts>,
    programs: BTreeMap<String, u64>,
    folds: BTreeMap<Fold, Counts>,
    /// The hosts that were reached, and those at which something was refused.
    hosts: [BTreeMap<String, u64>; 2],
}

fn total(counts: &Counts) -> u64 {
    counts.values().sum()
}

fn in_words(counts: &Counts) -> String {
    Vec::from_iter(counts.iter().map(|(op, count)| format!("{count} {op}"))).join(", ")
}

/// The names that most records have.
fn commonest(names: &BTreeMap<String, u64>) -> String {
    let mut names = Vec::from_iter(names);
    names.sort_by_key(|(_, records)| std::cmp::Reverse(**records));
    let shown = Vec::from_iter(names.iter().take(NAMES_SHOWN).map(|(name, _)| printable(name)));
    shown.join(", ") + if names.len() > NAMES_SHOWN { ", ..." } else { "" }
}

impl Overview {
    pub fn new(dirs: &Dirs, project: &Path, open: &[PathBuf]) -> Self {
        let names = Names { dirs: dirs.clone(), project: project.to_owned() };
        let (by_result, programs, folds, hosts) = Default::default();
        Self { names, open: open.to_vec(), by_result, programs, folds, hosts }
    }

    /// A refusal that counts is never folded.
    fn fold_of(&self, record: &Record) -> Option<Fold> {
        let is_asked_for = !self.open.is_empty();
        if record.result.is_refusal() || record.host.is_some() {
            return (record.probe && !is_asked_for).then_some(Fold::Probes);
        }
        match (record.reason.as_str(), fold::tree_of(&record.path, &self.names.project, &self.open))
        {
            ("private", _) if !is_asked_for => Some(Fold::Private),
            ("toolchain", _) if !is_asked_for => Some(Fold::Toolchain),
            (_, Some(tree)) => Some(Fold::Tree(tree.to_owned())),
            _ => (matches!(record.op, Op::Lookup | Op::List) && !is_asked_for)
                .then_some(Fold::Lookups),
        }
    }

    pub fn add(&mut self, record: &Record) {
        if let Some(fold) = self.fold_of(record) {
            *self.folds.entry(fold).or_default().entry(record.op).or_default() += 1;
        }
        if !record.probe {
            *self.by_result.entry(record.result).or_default().entry(record.op).or_default() += 1;
        }
        if let Some(host) =
            record.host.as_ref().filter(|_| record.op == Op::Connect && !record.probe)
        {
            let hosts = &mut self.hosts[usize::from(record.result.is_refusal())];
            *hosts.entry(host.clone()).or_default() += 1;
        }
        if let Some(program) = &record.program {
            *self.programs.entry(program.clone()).or_default() += 1;
        }
    }

    /// For after all records have been added.
    pub fn is_folded(&self, record: &Record) -> bool {
        self.fold_of(record)
            .and_then(|fold| self.folds.get(&fold))
            .is_some_and(|it| total(it) > FEW)
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        for (result, counts) in &self.by_result {
            writeln!(out, "{:10}  {}", result.to_string(), in_words(counts))?;
        }
        let [reached, refused] = &self.hosts;
        for (title, names) in
            [("programs", &self.programs), ("hosts", reached), ("refused at", refused)]
        {
            if !names.is_empty() {
                writeln!(out, "{title:10}  {}", commonest(names))?;
            }
        }
        let mut folds = Vec::from_iter(self.folds.iter().filter(|(_, counts)| total(counts) > FEW));
        folds.sort_by_key(|(_, counts)| std::cmp::Reverse(total(counts)));
        for (fold, counts) in folds.iter().take(FOLDS_SHOWN) {
            let name = match fold {
                Fold::Tree(tree) => self.names.show(tree) + "/",
                Fold::Probes => "probes".into(),
                Fold::Private => "private space".into(),
                Fold::Toolchain => "toolchains".into(),
                Fold::Lookups => "other paths".into(),
            };
            writeln!(out, "{:10}  {name}: {}", "folded", in_words(counts))?;
        }
        if let Some(more) = folds.get(FOLDS_SHOWN..).filter(|more| !more.is_empty()) {
            writeln!(out, "{:10}  and {}", "folded", counted(more.len(), "more folder"))?;
        }
        if !folds.is_empty() {
            writeln!(out, "{:10}  to see them, add --only PATH, or pipe the output", "")?;
        }
        writeln!(out)
    }
}
