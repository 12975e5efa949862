//! The summary's lines about masks: where they were served, and where they ended up.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use fusejail_policy::engine::{Intent, Policy, Reason};
use fusejail_policy::session::{Denial, Tally};
use fusejail_policy::text::printable;
use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;

use super::{Row, Summary};

/// How much of one of git's objects is searched for masks.
const SEARCHED: usize = 32 << 20;

impl Summary<'_> {
    /// A warning for masks in the project, and one for masks in its repository.
    pub(super) fn stray_masks(&self, tally: &Tally) -> Vec<String> {
        let masks = &tally.masks;
        let Some(source) = masks.served.keys().next() else { return vec![] };
        let policy = self.jail.session.policy();
        let holds_mask = |path: &Path, text: &[u8]| match is_object(path) {
            true => {
                decompress_to_vec_zlib_with_limit(text, SEARCHED).is_ok_and(|it| masks.is_in(&it))
            }
            false => masks.is_in(text),
        };
        let (objects, files): (Vec<PathBuf>, _) = masks
            .written(&policy, &*self.jail.files(), holds_mask)
            .into_iter()
            .partition(|it| is_object(it));

        let fix = match !policy.setup().selective && policy.is_dotenv(source) {
            true => "run it again with --secrets selective",
            false => "if it needs the real value, do this step outside the jail",
        };
        let sources = self.list(masks.served.keys().map(|path| self.show(path)).collect());
        let mask = format!("a mask (****) from {}", sources.unwrap_or_default());
        let files = self.list(files.iter().map(|path| self.show(path)).collect());
        let written = files.map(|files| format!("{mask} was written to {files}; {fix}"));
        let committed = objects.first().map(|_| {
            format!("{mask} was committed or added to git; find it before you push: git log --all -p -G'[*]{{4}}'")
        });
        written.into_iter().chain(committed).collect()
    }

    /// What was served masked, and the keys that were changed behind masks.
    pub(super) fn masked(&self, tally: &Tally) -> Vec<Row> {
        let (masks, policy) = (&tally.masks, self.jail.session.policy());
        let keys = |keys: &[String]| self.list(keys.iter().map(printable).collect());
        let advice = match keys(&Vec::from_iter(BTreeSet::from_iter(
            masks.served.values().flatten().cloned(),
        ))) {
            Some(keys) => format!("the command saw * for {keys}"),
            None if masks.served.keys().any(|path| policy.is_dotenv(path)) => {
                "the command saw * for every value; --secrets selective shows the harmless ones"
                    .into()
            }
            None => "the command saw * for each secret".into(),
        };
        let served = self.list(masks.served.keys().map(|path| self.show(path)).collect());
        let mut rows = Vec::from_iter(served.map(|path| Row {
            label: "masked",
            op: "read".into(),
            path,
            advice,
        }));
        for (path, keys, was_masked) in masks.edited_dotenvs(&*self.jail.files()) {
            let keys: Vec<_> = keys.iter().map(printable).collect();
            let kept = if was_masked { "; what was masked is kept in a comment" } else { "" };
            let advice =
                format!("changed {}; tools outside the jail will use this{kept}", keys.join(", "));
            rows.push(Row { label: "review", op: "write".into(), path: self.show(path), advice });
        }
        for (path, names) in masks.borrowing_dotenvs(&*self.jail.files()) {
            let names = keys(&names).unwrap_or_default();
            let advice =
                format!("refers to {names}; tools outside the jail will fill in the secret");
            rows.push(Row { label: "review", op: "write".into(), path: self.show(path), advice });
        }
        rows
    }

    /// What to say about a refusal of a dotenv file, for which there is a narrower way than to
    /// show it whole.
    pub(super) fn dotenv_advice(&self, path: &Path, denial: &Denial) -> Option<String> {
        let policy = self.jail.session.policy();
        let is_use = matches!(denial.intent, Intent::Read | Intent::Write | Intent::Replace(_));
        let remedy = policy.remedy(path, denial.intent.access(), denial.rule);
        let is_named = Policy::has_dotenv_name(path);
        match (denial.rule.reason, policy.setup().selective) {
            _ if !is_use || remedy.grant.is_some() => None,
            (Reason::SecretName, true) if is_named && path.is_symlink() => Some(
                "it is a link, which cannot be replaced; edit the file that it leads to".into(),
            ),
            (Reason::SecretName, true) if is_named && path.is_file() && !policy.is_dotenv(path) => {
                Some(format!(
                    "a dotenv file must be UTF-8, within 1 MiB, and start with an assignment; to bare it allow with --unprotect {}",
                    self.argument(path)
                ))
            }
            _ if !policy.is_dotenv(path) => None,
            (Reason::SecretName, false) => Some(format!(
                "{}; allow with --secrets selective, or to bare it allow with --unprotect {}",
                Reason::SecretName.describe(),
                self.argument(path)
            )),
            (Reason::SecretContent, true) => Some(
                "the edit could bare a masked value, refer to one or save a mask; make it yourself"
                    .into(),
            ),
            _ => None,
        }
    }
}

/// Whether this is where git keeps one object, compressed.
fn is_object(path: &Path) -> bool {
    path.ancestors().nth(2).is_some_and(|folder| folder.ends_with("objects"))
        && path.file_name().is_some_and(|name| matches!(name.len(), 38 | 62))
}
