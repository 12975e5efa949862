//! The registries that the user's own tools use: those that their settings name, with the
//! credentials for them, and those that are learnt by watching the tools.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

pub mod learning;
mod netrc;
mod settings;
#[cfg(test)]
mod tests;
mod tools;

use std::path::Path;

use fusejail_policy::audit::{Op, Run};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::hosts::HostRules;
use fusejail_policy::options::RunOptions;

pub use settings::{Settings, Sources};

/// All the host rules of a run with these options, and the settings that some come from.
pub fn rules(options: &RunOptions, sources: &Sources) -> (HostRules, Settings) {
    let (mut rules, mut settings) = (HostRules::of(options), Settings::read(sources));
    settings.complete(&mut rules);
    rules.learn(learning::Learnt::load(sources.dirs).hosts());
    (rules, settings)
}

/// Says so if `run` read settings from which a registry's credential was stripped.
pub fn withheld_login(dirs: &Dirs, project: &Path, run: &Run) -> Option<String> {
    let settings = Settings::read(&Sources::from_env(dirs, &[project.to_owned()]));
    if settings.secret_files.is_empty() {
        return None;
    }
    let mut reads = run.records().ok()?.flatten().filter(|record| record.op == Op::Read);
    let file = reads.find(|record| settings.secret_files.contains(&record.path))?.path;
    Some(format!(
        "the registry login in {} was kept from the command; to have it added outside, use --network guarded",
        dirs.show(&file)
    ))
}
