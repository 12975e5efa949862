//! Which calls on sockets are held for the broker, and which are refused outright.

use anyhow::Result;
use libc::*;

use super::Duties;
use crate::launch::seccomp::Argument::{Is, IsNot, IsSet, Masked};
use crate::launch::seccomp::{Calls, SOCKET_TYPE};

const INTERNET: [u64; 2] = [AF_INET as u64, AF_INET6 as u64];
/// The calls that send, each with the index of its flags.
const SENDS: [(i64, u8); 3] = [(SYS_sendto, 3), (SYS_sendmsg, 2), (SYS_sendmmsg, 3)];
/// The options by which a packet would go elsewhere first, or a connection be made later.
const DETOURS: [(i32, i32); 6] = [
    (IPPROTO_IP, IP_OPTIONS),
    (IPPROTO_IPV6, IPV6_RTHDR),
    (IPPROTO_IPV6, IPV6_2292RTHDR),
    (IPPROTO_IPV6, IPV6_2292PKTOPTIONS),
    (IPPROTO_TCP, TCP_FASTOPEN_CONNECT),
    (IPPROTO_TCP, TCP_ULP),
];

/// Refuses the families of sockets that no network namespace holds in, such as `AF_VSOCK`, and
/// those of the Internet too unless `keeps_internet`.
pub fn refuse_other_networks(keeps_internet: bool) -> Result<()> {
    let local = [AF_UNIX, AF_NETLINK, AF_ALG].map(|family| family as u64);
    let kept = local.into_iter().chain(INTERNET.into_iter().filter(|_| keeps_internet));
    let (mut refused, mut missing) = (Calls::default(), Calls::default());
    refused.add_if(SYS_socket, &kept.map(|family| IsNot(0, family)).collect::<Vec<_>>());
    // Its operations pass no filter.
    missing.add([SYS_io_uring_setup]);
    refused.refuse(EACCES).and(missing.refuse(ENOSYS))
}

impl Duties {
    /// Adds the calls that the broker has to answer.
    pub fn pick_calls(&self, held: &mut Calls) {
        let has_accounts = self.sandbox.as_ref().is_some_and(|it| it.accounts.is_some());
        if self.guards || self.is_boundary() || has_accounts || !self.named.is_empty() {
            held.add([SYS_connect]);
        }
        if self.guards || self.is_boundary() {
            held.add([SYS_listen]);
        }
        if self.guards {
            held.add([SYS_bind, SYS_sendmsg, SYS_sendmmsg]);
            held.add_if(SYS_sendto, &[IsSet(4)]);
        }
        if self.guards && self.sandbox.is_some() {
            for family in INTERNET {
                let is_udp = Masked(1, SOCKET_TYPE, SOCK_DGRAM as u64);
                held.add_if(SYS_socket, &[Is(0, family), is_udp]);
            }
            held.add([SYS_getsockname, SYS_recvmsg]);
            held.add_if(SYS_recvfrom, &[IsSet(4)]);
        }
        if self.separates {
            let unix = Is(0, AF_UNIX as u64);
            held.add_if(SYS_socket, &[unix]);
            // The ends of any other pair can never be given an address to send to.
            for kind in [SOCK_DGRAM, SOCK_RAW] {
                held.add_if(SYS_socketpair, &[unix, Masked(1, SOCKET_TYPE, kind as u64)]);
            }
        }
    }

    /// Under the sandbox launcher, closes the ways around the broker.
    pub fn refuse_detours(&self) -> Result<()> {
        let option = |level: i32, name: i32| [Is(1, level as u64), Is(2, name as u64)];
        let (mut unsupported, mut ignored) = (Calls::default(), Calls::default());
        // The broker could do nothing for such a process, which would be left with no network.
        ignored.add_if(SYS_prctl, &[Is(0, PR_SET_DUMPABLE as u64), Is(1, 0)]);
        if self.guards {
            // With it, a listener could share its port with a service of the host's.
            ignored.add_if(SYS_setsockopt, &option(SOL_SOCKET, SO_REUSEPORT));
            for (level, name) in DETOURS {
                unsupported.add_if(SYS_setsockopt, &option(level, name));
            }
            for (call, flags) in SENDS {
                unsupported
                    .add_if(call, &[Masked(flags, MSG_FASTOPEN as u64, MSG_FASTOPEN as u64)]);
            }
            for family in INTERNET {
                let of_kind = |kind: i32| [Is(0, family), Masked(1, SOCKET_TYPE, kind as u64)];
                let is_not_tcp = [IsNot(2, 0), IsNot(2, IPPROTO_TCP as u64)];
                unsupported.add_if(SYS_socket, &[of_kind(SOCK_STREAM), is_not_tcp].concat());
                for kind in
                    (0..=SOCKET_TYPE as i32).filter(|it| ![SOCK_STREAM, SOCK_DGRAM].contains(it))
                {
                    unsupported.add_if(SYS_socket, &of_kind(kind));
                }
            }
            unsupported.refuse(EOPNOTSUPP)?;
        }
        if self.is_boundary() { ignored.refuse(0) } else { Ok(()) }
    }
}
