//! Whether the command could change the program that confines the next one.

use std::env;
use std::path::{Path, PathBuf};

use fusejail_policy::engine::{Backing, HostFacts, Intent};
use fusejail_policy::path::resolve;

use super::Jail;

impl Jail {
    /// A warning, if fusejail or a link by which it was started lies in a writable root.
    pub fn exposure(&self) -> Option<String> {
        let names = env::current_exe().into_iter().chain(started_as(&self.cwd));
        let policy = self.session.policy();
        let is_writable = |path: &Path| {
            let verdict = policy.decide(path, Intent::Write, &HostFacts);
            !verdict.would_deny && verdict.permit().is_some_and(|it| it.backing() == Backing::Host)
        };
        let exposed = names
            .filter_map(|name| resolve(&name).ok())
            .flat_map(|found| [found.path].into_iter().chain(found.links))
            // Judging a write surveys the repositories, which a run that only reads never needs.
            .find(|path| policy.is_in_writable_root(path) && is_writable(path))?;
        Some(format!(
            "fusejail: the command could replace fusejail itself, at {}, and so leave later runs \
             unconfined; use a copy that is installed outside the project and its grants",
            self.dirs.show(&exposed)
        ))
    }
}

/// The name under which the shell found this program, which may be a link to it.
fn started_as(cwd: &Path) -> Option<PathBuf> {
    let typed = PathBuf::from(env::args_os().next()?);
    if typed.components().count() > 1 {
        return Some(cwd.join(typed));
    }
    let path = env::var_os("PATH")?;
    env::split_paths(&path).map(|folder| cwd.join(folder).join(&typed)).find(|file| file.is_file())
}
