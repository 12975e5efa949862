//! What an init gives up on Linux: capabilities, host sockets, and ways around the view.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use anyhow::Result;
use landlock::{
    AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope,
};
use rustix::fs::OFlags;
use rustix::process::DumpableBehavior;
use rustix::thread::{self, CapabilitiesSecureBits, CapabilitySet, CapabilitySets};

pub use super::sys::landlock_level;

/// The devices that every command gets.
pub const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];

/// A ruleset that fails on what the kernel lacks, where Landlock's default is to go without it.
pub fn exact_ruleset() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

/// Those of `rights` that this kernel's Landlock can restrict.
pub fn supported(rights: impl Into<BitFlags<AccessFs>>) -> BitFlags<AccessFs> {
    rights.into().iter().filter(|right| exact_ruleset().handle_access(*right).is_ok()).collect()
}

/// Whether Landlock can keep the command from abstract sockets and from signalling outside.
pub fn can_scope() -> bool {
    exact_ruleset().scope(Scope::AbstractUnixSocket).is_ok()
}

/// Whether Landlock can refuse a host socket that the command can see in a folder.
pub fn can_refuse_named_sockets() -> bool {
    !supported(AccessFs::ResolveUnix).is_empty()
}

/// Lets `/dev/stdout` and its kin be opened again, for no more than they are open for already.
pub fn allow_standard_streams(
    mut rules: RulesetCreated,
    handled: BitFlags<AccessFs>,
) -> Result<RulesetCreated> {
    let (input, output, errors) = (io::stdin(), io::stdout(), io::stderr());
    for stream in [input.as_fd(), output.as_fd(), errors.as_fd()] {
        let rights = open_for(stream)? & handled;
        if !rights.is_empty() && is_in_a_folder(stream) {
            rules = rules.add_rule(PathBeneath::new(stream, rights))?;
        }
    }
    Ok(rules)
}

/// Landlock leaves alone, and takes no rule on, a pipe, a socket or a file in memory.
fn is_in_a_folder(stream: BorrowedFd) -> bool {
    let name = std::fs::read_link(format!("/proc/self/fd/{}", stream.as_raw_fd()));
    name.is_ok_and(|name| name.is_absolute() && !name.to_string_lossy().starts_with("/memfd:"))
}

fn open_for(stream: BorrowedFd) -> io::Result<BitFlags<AccessFs>> {
    let (reading, writing) =
        (AccessFs::ReadFile | AccessFs::IoctlDev, AccessFs::WriteFile | AccessFs::Truncate);
    Ok(match rustix::fs::fcntl_getfl(stream)? {
        flags if flags.contains(OFlags::RDWR) => reading | writing,
        flags if flags.contains(OFlags::WRONLY) => writing,
        _ => reading,
    })
}

/// Gives up every capability for good, so that being root means only owning root's files.
pub fn drop_privileges() -> Result<()> {
    let held = thread::capabilities(None)?;
    if held.effective.contains(CapabilitySet::SETPCAP) {
        let no_root = CapabilitiesSecureBits::NO_ROOT | CapabilitiesSecureBits::NO_ROOT_LOCKED;
        thread::set_capabilities_secure_bits(no_root)?;
        // This ends at the first capability that the kernel does not know.
        let mut all = (0..64).map(|bit| CapabilitySet::from_bits_retain(1 << bit));
        let _ = all.try_for_each(thread::remove_capability_from_bounding_set);
    }
    let none = CapabilitySet::empty();
    thread::set_capabilities(
        None,
        CapabilitySets { effective: none, permitted: none, inheritable: none },
    )?;
    thread::set_no_new_privs(true)?;
    // The command may then not trace the init, or take its link to the supervisor.
    Ok(rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}
