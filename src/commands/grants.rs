//! `fusejail grants`, and the wording that the commands on saved rules share.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use fusejail_policy::dirs::Dirs;
use fusejail_policy::hosts::SavedHost;
use fusejail_policy::path::resolve;
use fusejail_policy::permissions::{Lists, Permissions, Saved};
use fusejail_policy::place::Answers;
use fusejail_policy::text::encode;
use fusejail_policy::{Access, Package};
use serde_json::json;

use super::hosts;
use crate::say;

/// List the saved grants and denies
#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        let dirs = Dirs::from_env()?;
        let permissions = Permissions::load(&dirs)?;
        let Lists { grants, denies, .. } = permissions.saved();
        let hosts = SavedHost::all(&dirs)?;
        let answers: Vec<_> = Answers::load(&dirs)?.all().collect();
        let mut out = BufWriter::new(io::stdout().lock());
        if self.json {
            let list = |rules: &[Saved]| rules.iter().map(to_json).collect::<Vec<_>>();
            let mut all = json!({ "version": 1, "grants": list(grants), "denies": list(denies) });
            if !hosts.is_empty() {
                all["hosts"] = hosts.iter().map(host_to_json).collect();
            }
            if !answers.is_empty() {
                let each = answers.iter().map(|(option, path, yes)| json!({ "option": option, "path": encode(path), "answer": yes }));
                all["answers"] = each.collect();
            }
            writeln!(out, "{all:#}")?;
        } else if grants.is_empty() && denies.is_empty() && hosts.is_empty() && answers.is_empty() {
            say("fusejail: no grant or deny is saved; add one with: fusejail grant PATH");
        } else {
            for (kind, rules) in [("grant", grants), ("deny", denies)] {
                for rule in rules {
                    let (path, who) = (dirs.show(&rule.root.path), audience(rule.package.as_ref()));
                    writeln!(out, "{kind:<5}  {:<5}  {path}  for {who}", rule.root.access)?;
                }
            }
            for saved in &hosts {
                let (kind, access, who) =
                    (hosts::kind(saved), hosts::access(saved), audience(saved.package.as_ref()));
                writeln!(out, "{kind:<5}  {access}  {}  for {who}", saved.host)?;
            }
            for (option, folder, yes) in &answers {
                writeln!(
                    out,
                    "{} --{option}  {}",
                    if *yes { "always" } else { "never" },
                    dirs.show(folder)
                )?;
            }
        }
        out.flush()?;
        grants.iter().for_each(|grant| warn_of_link(&grant.root.path, &dirs));
        Ok(ExitCode::SUCCESS)
    }
}

fn to_json(Saved { root, package }: &Saved) -> serde_json::Value {
    json!({
        "path": encode(&root.path),
        "access": root.access,
        "for": package.as_ref().map(Package::label),
        "links": root.links.iter().map(encode).collect::<Vec<_>>(),
    })
}

fn host_to_json(saved: &SavedHost) -> serde_json::Value {
    json!({
        "host": saved.host.to_string(),
        "rule": hosts::kind(saved),
        "access": hosts::access(saved),
        "for": saved.package.as_ref().map(Package::label),
    })
}

fn warn_of_link(granted: &Path, dirs: &Dirs) {
    if let Some(now) = resolve(granted).ok().filter(|now| now.path != granted) {
        say(format_args!(
            "fusejail: {} leads through a link to {}, which its grant does not cover; \
             if you made that link, grant the path again",
            dirs.show(granted),
            dirs.show(&now.path)
        ));
    }
}

/// A path from the command line as an absolute one, even if the shell left its `~` alone.
pub(super) fn absolute(written: &Path, dirs: &Dirs) -> anyhow::Result<PathBuf> {
    std::path::absolute(dirs.expand(written, Path::new("")))
        .context("the current folder is unknown; give an absolute path")
}

/// Such as `reading ~/code for create-vite@9`.
pub(super) fn describe_grant(grant: &Saved, dirs: &Dirs) -> String {
    let access = match grant.root.access {
        Access::Read => "reading",
        Access::Write => "reading and writing",
    };
    format!("{access} {} for {}", dirs.show(&grant.root.path), audience(grant.package.as_ref()))
}

/// Such as `writing ~/code for every run`.
pub(super) fn describe_deny(deny: &Saved, dirs: &Dirs) -> String {
    let access = match deny.root.access {
        Access::Read => "reading and writing",
        Access::Write => "writing",
    };
    format!("{access} {} for {}", dirs.show(&deny.root.path), audience(deny.package.as_ref()))
}

/// Such as `create-vite@9`, or `create-vite (every version)`.
pub(super) fn describe_package(package: &Package) -> String {
    match package.version() {
        Some(_) => package.label(),
        None => format!("{package} (every version)"),
    }
}

pub(super) fn audience(package: Option<&Package>) -> String {
    package.map_or("every run".into(), describe_package)
}
