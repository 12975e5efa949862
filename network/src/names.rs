//! Stand-in addresses: one for each name that the command looks up.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use foldhash::HashMap;
use fusejail_policy::hosts::Host;

/// 198.18.0.0/15, which is set aside for tests and never routed.
const FIRST_V4: u32 = Ipv4Addr::new(198, 18, 0, 0).to_bits();
const FIRST_V6: u128 = Ipv6Addr::new(0xfd66, 0x6a00, 0, 0, 0, 0, 0, 0).to_bits();
const RANGE: u32 = 1 << 17;
/// The start of the range is left to the launchers.
const RESERVED: u32 = 256;
/// The most names in one run.
const MOST: usize = 16_384;

/// Whether `address` is of the kind that stands for a name.
pub fn is_stand_in(address: IpAddr) -> bool {
    offset(address).is_some()
}

fn offset(address: IpAddr) -> Option<u32> {
    let offset = match address.to_canonical() {
        IpAddr::V4(v4) => v4.to_bits().checked_sub(FIRST_V4)?,
        IpAddr::V6(v6) => v6.to_bits().checked_sub(FIRST_V6)?.try_into().ok()?,
    };
    (offset < RANGE).then_some(offset)
}

#[derive(Default)]
pub struct Names {
    /// Each name, and whether a connection was tried to it.
    looked_up: Vec<(Host, bool)>,
    numbers: HashMap<Host, u32>,
    /// What /etc/hosts says, which the command's resolvers read for themselves.
    listed: HashMap<IpAddr, Vec<Host>>,
}

impl Names {
    pub fn new(hosts_file: &str) -> Self {
        let mut names = Self::default();
        for line in hosts_file.lines() {
            let mut words = line.split('#').next().unwrap_or_default().split_whitespace();
            if let Some(address) = words.next().and_then(|word| word.parse::<IpAddr>().ok()) {
                names.listed.entry(address).or_default().extend(words.filter_map(Host::parse));
            }
        }
        names
    }

    /// The addresses that stand for `name`, unless there are too many names.
    pub fn assign(&mut self, name: Host) -> Option<(Ipv4Addr, Ipv6Addr)> {
        if !self.numbers.contains_key(&name) && self.looked_up.len() < MOST {
            self.numbers.insert(name.clone(), RESERVED + self.looked_up.len() as u32);
            self.looked_up.push((name.clone(), false));
        }
        let number = *self.numbers.get(&name)?;
        Some(((FIRST_V4 + number).into(), (FIRST_V6 + u128::from(number)).into()))
    }

    /// The hosts that a connection to `address` may be meant for, the likeliest first.
    pub fn meant_by(&mut self, address: IpAddr) -> Vec<Host> {
        let index = offset(address).and_then(|offset| offset.checked_sub(RESERVED));
        if let Some((name, used)) = index.and_then(|at| self.looked_up.get_mut(at as usize)) {
            *used = true;
            return vec![name.clone()];
        }
        let address = address.to_canonical();
        let listed = self.listed.get(&address).into_iter().flatten().cloned();
        if address.is_unspecified() || Host::from(address).is_localhost() {
            return [Host::localhost()]
                .into_iter()
                .chain(listed.filter(|it| !it.is_localhost()))
                .collect();
        }
        listed.chain([address.into()]).collect()
    }

    /// Whether /etc/hosts makes the two one address.
    pub fn share_address(&self, one: &Host, other: &Host) -> bool {
        self.listed.iter().any(|(address, names)| {
            [one, other].iter().all(|host| names.contains(host) || **host == (*address).into())
        })
    }

    /// The names that were looked up, and no more than that.
    pub fn unused(&self) -> Vec<Host> {
        self.looked_up.iter().filter(|(_, used)| !used).map(|(name, _)| name.clone()).collect()
    }
}
