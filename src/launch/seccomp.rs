//! Filters on system calls, and the calls that both Linux launchers refuse.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

/// The first call that Linux 6.12 lacks. A filter cannot vouch for later ones, such as
/// `setxattrat`, so they seem to be missing. The x32 numbers of all calls lie above it too.
const FIRST_UNKNOWN: u32 = 463;

/// A test of the low 32 bits of the argument with this index.
#[derive(Clone, Copy)]
pub enum Argument {
    Is(u8, u64),
    IsNot(u8, u64),
    /// Under a mask, it has a value.
    Masked(u8, u64, u64),
}

/// System calls, each with the alternative tests by which it is picked. One with none always is.
#[derive(Default)]
pub struct Calls(BTreeMap<i64, Vec<Vec<Argument>>>);

impl Calls {
    pub fn add(&mut self, calls: impl IntoIterator<Item = i64>) {
        self.0.extend(calls.into_iter().map(|call| (call, Vec::new())));
    }

    /// Picks `call` when all of `tests` hold.
    pub fn add_if(&mut self, call: i64, tests: &[Argument]) {
        self.0.entry(call).or_default().push(tests.to_vec());
    }

    /// A filter that gives the kernel `verdict`, a `SECCOMP_RET_` value, for each of the calls.
    pub fn compile(self, verdict: u32) -> Result<BpfProgram> {
        let condition = |test| {
            let (index, comparison, value) = match test {
                Argument::Is(index, value) => (index, SeccompCmpOp::Eq, value),
                Argument::IsNot(index, value) => (index, SeccompCmpOp::Ne, value),
                Argument::Masked(index, mask, value) => {
                    (index, SeccompCmpOp::MaskedEq(mask), value)
                }
            };
            SeccompCondition::new(index, SeccompCmpArgLen::Dword, comparison, value)
        };
        let mut rules = BTreeMap::new();
        for (call, alternatives) in self.0 {
            let rule = |tests: Vec<_>| {
                SeccompRule::new(tests.into_iter().map(condition).collect::<Result<_, _>>()?)
            };
            rules.insert(call, alternatives.into_iter().map(rule).collect::<Result<_, _>>()?);
        }
        let machine = std::env::consts::ARCH.try_into()?;
        // The compiler cannot express every verdict, so it is given a stand-in.
        let filter = SeccompFilter::new(rules, SeccompAction::Allow, SeccompAction::Trap, machine)?;
        let step = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
        let give = |verdict| step(libc::BPF_RET | libc::BPF_K, 0, verdict);
        let only_known = [
            step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
            step(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, FIRST_UNKNOWN),
            give(libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
        ];
        let steps = BpfProgram::try_from(filter)?.into_iter();
        let steps =
            steps.map(|it| if it == give(libc::SECCOMP_RET_TRAP) { give(verdict) } else { it });
        Ok(only_known.into_iter().chain(steps).collect())
    }

    /// Has the calls fail with `errno` in this thread and in all that it starts.
    pub fn refuse(self, errno: i32) -> Result<()> {
        seccompiler::apply_filter(&self.compile(libc::SECCOMP_RET_ERRNO | errno as u32)?)
            .context("cannot install the seccomp filter")
    }
}

/// Typing into a terminal, the kernel's keyrings, and Unix sockets unless `sockets`.
pub fn ways_out(sockets: bool) -> Calls {
    let mut calls = Calls::default();
    for request in [libc::TIOCSTI, libc::TIOCLINUX] {
        calls.add_if(libc::SYS_ioctl, &[Argument::Is(1, request as _)]);
    }
    calls.add([libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key]);
    if !sockets {
        let unix = Argument::Is(0, libc::AF_UNIX as u64);
        calls.add_if(libc::SYS_socket, &[unix]);
        // A datagram pair can still send to any address, and io_uring opens sockets unfiltered.
        for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
            calls.add_if(libc::SYS_socketpair, &[unix, Argument::Masked(1, 0xf, kind as u64)]);
        }
        calls.add([libc::SYS_io_uring_setup]);
    }
    calls
}

/// What the user is told when [`ways_out`] takes in sockets. Linux `since` would do without.
pub fn no_sockets_notice(since: &str) -> String {
    format!(
        "this kernel's Landlock cannot fence off the host's sockets (Linux {since} can), \
         so the command gets no Unix sockets but pairs"
    )
}
