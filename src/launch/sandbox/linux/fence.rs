//! The Landlock rules: all of the mount, and to read, the few real paths that programs need.

use std::os::fd::OwnedFd;
use std::path::Path;

use anyhow::{Result, ensure};
use fusejail_policy::disk::Stat;
use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, RulesetAttr, RulesetCreatedAttr, RulesetStatus,
    Scope,
};
use rustix::fs::{self, Mode, OFlags, ResolveFlags};

use crate::launch::linux;
use crate::launch::sandbox::Plan;

const NEWEST: ABI = ABI::V9;

pub fn raise(plan: &Plan) -> Result<()> {
    let handled = linux::supported(AccessFs::from_all(NEWEST));
    let mut ruleset = linux::exact_ruleset().handle_access(handled)?;
    if linux::can_scope() {
        ruleset = ruleset.scope(Scope::AbstractUnixSocket | Scope::Signal)?;
    }
    let mut rules = ruleset.create()?;
    let mut allow = |path: &Path, rights: BitFlags<AccessFs>| -> Result<()> {
        // What is gone, or has become a link, stays refused.
        let Ok(found) = open(path) else { return Ok(()) };
        let possible =
            if Stat::of(&found)?.is_folder() { handled } else { AccessFs::from_file(NEWEST) };
        (&mut rules).add_rule(PathBeneath::new(found, rights & possible & handled))?;
        Ok(())
    };

    allow(plan.top.as_ref(), handled & !(AccessFs::MakeChar | AccessFs::MakeBlock))?;
    for path in &plan.confinement.binds {
        allow(path.as_ref(), AccessFs::from_read(NEWEST) & !AccessFs::ResolveUnix)?;
    }
    // A rule cannot name the command's own part. Landlock keeps the memory, variables and open
    // files of every process outside from it all the same.
    allow(Path::new("/proc"), AccessFs::ReadFile | AccessFs::ReadDir)?;
    let devices = linux::DEVICES.iter().map(|name| Path::new("/dev").join(name));
    for device in devices.chain(plan.terminal.iter().map(Into::into)) {
        allow(&device, AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::IoctlDev)?;
    }
    if let Some(socket) = plan.control.as_ref().filter(|_| linux::can_refuse_named_sockets()) {
        allow(socket.as_ref(), AccessFs::ResolveUnix.into())?;
    }
    let status = linux::allow_standard_streams(rules, handled)?.restrict_self()?;
    ensure!(status.ruleset == RulesetStatus::FullyEnforced, "the rules were not all enforced");
    Ok(())
}

fn open(path: &Path) -> rustix::io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    fs::openat2(fs::CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}
