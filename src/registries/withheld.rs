//! The registries' credentials that a run on the open network had to do without.

use std::ffi::OsString;
use std::path::Path;

use fusejail_policy::audit::{Op, Run};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::text::printable;

use super::{Settings, Sources};

#[derive(Default)]
pub struct Withheld {
    /// The variables that hold one.
    pub variables: Vec<OsString>,
    /// Where one is, and how to use it safely.
    pub advice: Option<String>,
}

impl Withheld {
    /// Those in the settings that `run` read, and in the variables that it was not given.
    pub fn find(dirs: &Dirs, project: &Path, run: &Run, dropped: &[OsString]) -> Self {
        let settings = Settings::read(&Sources::from_env(dirs, &[project.to_owned()]));
        let mut variables = dropped.to_vec();
        variables.retain(|name| {
            let mut known = settings.secret_variables.iter().chain(&settings.login_variables);
            known.any(|known| name == known.as_str())
        });
        let records = run.records().into_iter().filter(|_| !settings.secret_files.is_empty());
        let mut reads = records.flatten().flatten().filter(|record| record.op == Op::Read);
        let file = reads.find(|record| settings.secret_files.contains(&record.path));
        let place = file.map(|it| dirs.show(&it.path)).or(variables.first().map(printable));
        let advice = place.map(|place| {
            format!(
                "the registry login in {place} was kept from the command; \
                 to have it added outside, use --network guarded"
            )
        });
        Self { variables, advice }
    }
}
