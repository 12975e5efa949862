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

/// The bits of the second argument of `socket` that are no flags.
pub const SOCKET_TYPE: u64 = 0xf;

/// A test of the low 32 bits of the argument with this index.
#[derive(Clone, Copy)]
pub enum Argument {
    Is(u8, u64),
    IsNot(u8, u64),
    /// It is a pointer, and not null. This tests all of its bits.
    IsSet(u8),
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

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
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
                Argument::IsSet(index) => {
                    return SeccompCondition::new(
                        index,
                        SeccompCmpArgLen::Qword,
                        SeccompCmpOp::Ne,
                        0,
                    );
                }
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

/// Which Unix sockets a command can have without reaching those of the host.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum UnixSockets {
    /// Pairs that can be given no address.
    Pairs,
    /// Those that reach an address only by `connect`, which the broker makes.
    Streams,
    /// Any, as the broker makes them.
    Separated,
    /// Any, as the kernel tells them from the host's.
    All,
}

/// Typing into a terminal, the kernel's keyrings, and all Unix sockets but `kept`.
pub fn ways_out(kept: UnixSockets) -> Calls {
    let mut calls = Calls::default();
    for request in [libc::TIOCSTI, libc::TIOCLINUX] {
        calls.add_if(libc::SYS_ioctl, &[Argument::Is(1, request as _)]);
    }
    calls.add([libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key]);
    let unix = Argument::Is(0, libc::AF_UNIX as u64);
    if kept == UnixSockets::Pairs {
        calls.add_if(libc::SYS_socket, &[unix]);
    }
    if kept <= UnixSockets::Streams {
        // A datagram socket, even of a pair, can send to any address.
        for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
            let tests = [unix, Argument::Masked(1, SOCKET_TYPE, kind as u64)];
            calls.add_if(libc::SYS_socket, &tests);
            calls.add_if(libc::SYS_socketpair, &tests);
        }
    }
    if kept < UnixSockets::All {
        // It opens sockets unfiltered.
        calls.add([libc::SYS_io_uring_setup]);
    }
    calls
}

/// What the user is told when only [`UnixSockets::Pairs`] are left.
pub fn no_sockets_notice(cause: impl std::fmt::Display) -> String {
    format!(
        "the command gets no Unix sockets but pairs, as this kernel's Landlock cannot fence off the host's, and {cause:#}"
    )
}
