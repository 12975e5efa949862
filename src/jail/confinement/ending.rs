//! What is left to do, and to say, about the launcher's part once the command has ended.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use fusejail_policy::text::printable;

use super::Launched;
use super::real_paths::Search;
use crate::identity::locate;
use crate::jail::Jail;

/// The most ports or files in one line.
const LISTED: usize = 3;
/// The most words of a command that are taken for the names of programs.
const MAX_WORDS: usize = 32;
const PNPM_CHANGES: &str = "add install i remove rm uninstall un update up upgrade dedupe";

impl Launched {
    /// For just before this process exits.
    pub fn leave(self) {
        #[cfg(target_os = "linux")]
        if !self.served.is_on_host() {
            self.init.leave(self.served.watch_queue());
            std::mem::forget(self.served);
        }
    }

    /// It may change files, so it comes before the summary.
    pub fn end(&self, jail: &Jail, status: u8) {
        if let Some(name) = (status != 0).then(|| snap_in(jail)).flatten() {
            jail.warn(format!(
                "{name} comes from a snap, whose launcher needs privileges that no jail has; \
                 install it another way, or put that first on PATH"
            ));
        }
        let listening = self.listening.lock();
        for (is_open, whom) in [(true, "the local network"), (false, "this machine only")] {
            let ports = listening.iter().filter(|(_, open)| **open == is_open);
            if let Some(ports) = list(ports.map(|(port, _)| format!("port {port}")).collect()) {
                jail.note(format!("listened on {ports}, for {whom}"));
            }
        }
        let policy = jail.session.policy();
        if status != 0 && policy.setup().mountpoint.is_some() && needs_pnpms_store(jail) {
            jail.warn(
                "pnpm refuses to change a node_modules from before the run, as it finds its store \
                 below the mount point; use the namespace launcher (see `fusejail doctor`)"
                    .into(),
            );
        }
        let has_written = jail.session.tally().wrote_in_project;
        let Some(top) = policy.setup().mountpoint.as_deref().filter(|_| has_written) else {
            return;
        };
        let found = self.served.fact_source().with(|facts| {
            let search = Search { policy: &policy, facts, top, started: self.started };
            let repository = self.repository.iter().map(|it| it.join("worktrees"));
            let roots = repository.filter(|it| !it.starts_with(&jail.project));
            roots
                .chain([jail.project.clone()])
                .flat_map(|root| search.below(&root))
                .collect::<Vec<_>>()
        });
        let texts = found.iter().filter(|(_, is_text)| *is_text).map(|(path, _)| path.clone());
        let mended = self.init.cut_mount_point(texts.collect());
        let left: Vec<_> =
            found.into_iter().map(|it| it.0).filter(|it| !mended.contains(it)).collect();

        let show = |path: &Path| jail.dirs.show(path.strip_prefix(&jail.cwd).unwrap_or(path));
        let names = |paths: &[PathBuf]| list(paths.iter().map(|path| show(path)).collect());
        if let Some(names) = names(&mended) {
            jail.note(format!("put real paths in place of the mount point in {names}"));
        }
        if let Some(names) = names(&left) {
            jail.warn(format!(
                "the mount point, which is gone now, is named in {names}; make that again outside, \
                 or under the namespace launcher (see `fusejail doctor`)"
            ));
        }
    }
}

/// Whether pnpm was to change what it installed earlier, from a store that it knows by its real path.
fn needs_pnpms_store(jail: &Jail) -> bool {
    let notes = jail.project.join("node_modules/.modules.yaml").metadata();
    let is_earlier = notes.and_then(|it| it.modified()).is_ok_and(|at| at < jail.scratch.created);
    let words = jail.command.iter().filter_map(|word| word.to_str());
    let words = Vec::from_iter(words.flat_map(|text| text.split([' ', ';', '\n'])).take(MAX_WORDS));
    is_earlier
        && words.iter().any(|word| ["pnpm", "pn"].iter().any(|it| Path::new(word).ends_with(it)))
        && words.iter().any(|word| PNPM_CHANGES.split(' ').any(|it| it == *word))
}

/// A program in the command, or its interpreter, that is a link to snapd's `snap`.
fn snap_in(jail: &Jail) -> Option<String> {
    let find = |name: &str| locate(name.as_ref(), &jail.cwd, &jail.dirs);
    let mut start = [0; 128];
    let program =
        jail.command.first().and_then(|name| find(name.to_str()?)).filter(|it| it.is_file());
    let length = program.and_then(|it| File::open(it).and_then(|mut it| it.read(&mut start)).ok());
    let start = String::from_utf8_lossy(&start[..length.unwrap_or(0)]);
    let interpreter = start.strip_prefix("#!").and_then(|rest| rest.lines().next());
    let all = jail.command.iter().filter_map(|word| word.to_str()).chain(interpreter);
    let mut words = all.flat_map(|text| text.split([' ', ';', '\n'])).take(MAX_WORDS);
    let is_snap = |name: &&str| {
        let real = find(name).and_then(|path| path.canonicalize().ok());
        *name != "snap" && real.is_some_and(|real| real.ends_with("bin/snap"))
    };
    words.find(is_snap).map(printable)
}

fn list(mut names: Vec<String>) -> Option<String> {
    let more = names.split_off(LISTED.min(names.len())).len();
    let listed = names.into_iter().reduce(|all, name| all + ", " + &name)?;
    Some(if more > 0 { format!("{listed} and {more} more") } else { listed })
}
