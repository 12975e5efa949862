//! `fusejail generators`

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use fusejail_policy::Package;
use fusejail_policy::dirs::Dirs;
use fusejail_policy::permissions::{Admission, Lists, Permissions};
use fusejail_policy::text::shell_word;

use super::grants::describe_package;
use crate::say;

/// Decide which generators may run
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Let other generators compose this one without a question
    Allow(Generator),
    /// Never start this generator
    Block(Generator),
    /// Remove what was decided about a generator
    Forget(Generator),
    /// List the allowed and the blocked generators
    List,
}

#[derive(clap::Args)]
struct Generator {
    /// The package; without a version, every version of it
    #[arg(value_name = "NAME[@VERSION]", value_parser = Package::for_rule)]
    package: Package,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        let dirs = Dirs::from_env()?;
        match self.action {
            Action::Allow(Generator { package }) => admit(&package, Admission::Allowed, &dirs),
            Action::Block(Generator { package }) => admit(&package, Admission::Blocked, &dirs),
            Action::Forget(Generator { package }) => forget(&package, &dirs),
            Action::List => list(&dirs),
        }
    }
}

fn admit(package: &Package, admission: Admission, dirs: &Dirs) -> anyhow::Result<ExitCode> {
    Permissions::update(dirs, |edit| {
        edit.admit(package, admission);
        Ok(())
    })?;
    say(format_args!("fusejail: {} {}", word(admission), describe_package(package)));
    if Permissions::load(dirs)?.admission(package) != Some(admission) {
        say(format_args!(
            "  but a block overrides it; see fusejail generators list, or start again with: \
             fusejail generators forget {}",
            shell_word(package.name())
        ));
    }
    Ok(ExitCode::SUCCESS)
}

fn forget(package: &Package, dirs: &Dirs) -> anyhow::Result<ExitCode> {
    let removed = Permissions::update(dirs, |edit| Ok(edit.forget(package)))?;
    for (package, admission) in &removed {
        let package = describe_package(package);
        say(format_args!("fusejail: {package} is no longer {}", word(*admission)));
    }
    if removed.is_empty() {
        let label = package.label();
        say(format_args!("fusejail: nothing is saved for {label}; see fusejail generators list"));
    }
    Ok(ExitCode::from(u8::from(removed.is_empty())))
}

fn list(dirs: &Dirs) -> anyhow::Result<ExitCode> {
    let permissions = Permissions::load(dirs)?;
    let Lists { allowed, blocked, .. } = permissions.saved();
    if allowed.is_empty() && blocked.is_empty() {
        say("fusejail: no generator is allowed or blocked");
    }
    let mut out = BufWriter::new(io::stdout().lock());
    for (admission, packages) in [(Admission::Allowed, allowed), (Admission::Blocked, blocked)] {
        for package in packages {
            writeln!(out, "{}  {}", word(admission), package.label())?;
        }
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn word(admission: Admission) -> &'static str {
    match admission {
        Admission::Allowed => "allowed",
        Admission::Blocked => "blocked",
    }
}
