//! The registries that the user's own tools use: those that their settings name, with the
//! credentials for them, and those that are learnt by watching the tools.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

pub mod learning;
mod netrc;
mod settings;
#[cfg(test)]
mod tests;
mod tools;
mod withheld;

use fusejail_policy::hosts::HostRules;
use fusejail_policy::options::RunOptions;

pub use settings::{Settings, Sources};
pub use withheld::Withheld;

/// All the host rules of a run with these options, and the settings that some come from.
pub fn rules(options: &RunOptions, sources: &Sources) -> (HostRules, Settings) {
    let (mut rules, settings) = (HostRules::of(options), Settings::read(sources));
    rules.settings = settings.registries.iter().map(|it| it.at.pattern()).collect();
    rules.logins.clone_from(&settings.logins);
    rules.learn(learning::Learnt::load(sources.dirs).hosts());
    (rules, settings)
}
