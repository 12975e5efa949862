//! The addresses to which a name may not lead unless the user named it.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Where clouds serve a machine its credentials, outside the link-local ranges.
const METADATA: [IpAddr; 2] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
];

/// Whether `address` is this machine's or link-local, however it is spelled. `is_own` tells the
/// addresses of the machine's interfaces.
pub fn is_local(address: IpAddr, is_own: &dyn Fn(IpAddr) -> bool) -> bool {
    let by_range = match address {
        IpAddr::V4(v4) => v4.is_loopback() || v4.is_link_local() || v4.octets()[0] == 0,
        IpAddr::V6(v6) => {
            v6.is_unicast_link_local() || embedded(v6).is_some_and(|v4| is_local(v4.into(), is_own))
        }
    };
    by_range || METADATA.contains(&address) || is_own(address)
}

/// The IPv4 address inside a mapped, compatible, translated, NAT64 or 6to4 one. `::` and `::1` count
/// as compatible.
fn embedded(address: Ipv6Addr) -> Option<Ipv4Addr> {
    match address.segments() {
        [0, 0, 0, 0, 0 | 0xffff, 0 | 0xffff, high, low]
        | [0x64, 0xff9b, _, _, _, _, high, low]
        | [0x2002, high, low, ..] => Some((u32::from(high) << 16 | u32::from(low)).into()),
        _ => None,
    }
}
