//! Accounts under the sandbox launcher, which cannot replace `/etc/passwd`.
//!
//! The C library asks the name service cache before it reads that file, so the broker plays it.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use rustix::io::Result;

use super::{Sockets, errno_of};
use crate::launch::Accounts;
use crate::launch::notify::{Answer, Call};

pub const SOCKET: &str = "/var/run/nscd/socket";
const VERSION: u32 = 2;
const MAX_KEY: usize = 1024;

impl Sockets {
    /// Puts a connection to the broker in the place of the caller's socket.
    pub(super) fn serve_accounts(self: &Arc<Self>, call: &Call) -> Result<Answer> {
        let (near, far) = UnixStream::pair().map_err(errno_of)?;
        self.spawn(move |sockets| {
            let accounts = sockets.duties.sandbox.as_ref().and_then(|it| it.accounts.as_ref());
            accounts.and_then(|accounts| converse(near, accounts));
        })?;
        call.give(far, Some(call.args[0] as i32), true).map(|_| Answer::Done(0))
    }
}

/// Hanging up, as on a question about hosts, has the library look elsewhere.
fn converse(mut client: UnixStream, accounts: &Accounts) -> Option<()> {
    client.set_read_timeout(Some(Duration::from_secs(10))).ok()?;
    let mut header = [[0; 4]; 3];
    client.read_exact(header.as_flattened_mut()).ok()?;
    let [_, kind, length] = header.map(u32::from_ne_bytes);
    let mut key = [0; MAX_KEY];
    let key = key.get_mut(..length as usize)?;
    client.read_exact(key).ok()?;
    client.write_all(&answer(kind, str::from_utf8(key.strip_suffix(b"\0")?).ok()?, accounts)?).ok()
}

fn answer(kind: u32, key: &str, accounts: &Accounts) -> Option<Vec<u8>> {
    fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
        table.lines().map(|line| line.split(':').collect())
    }
    // Even kinds ask by name, and odd ones by number.
    let find = |table| rows(table).find(|row| row.get(kind as usize % 2 * 2) == Some(&key));
    let size = |text: &str| text.len() as u32 + 1;
    let (numbers, texts): (Vec<u32>, Vec<&str>) = match kind {
        0 | 1 => match find(&accounts.passwd).as_deref() {
            Some(&[name, password, user, group, about, home, shell]) => {
                let (user, group) = (user.parse().ok()?, group.parse().ok()?);
                let texts = [name, password, about, home, shell];
                let [a, b, c, d, e] = texts.map(size);
                (vec![1, a, b, user, group, c, d, e], texts.into())
            }
            _ => (vec![0; 8], Vec::new()),
        },
        2 | 3 => match find(&accounts.group).as_deref() {
            Some(&[name, password, group, members]) => {
                let members: Vec<_> = members.split(',').filter(|it| !it.is_empty()).collect();
                let head =
                    [1, size(name), size(password), group.parse().ok()?, members.len() as u32];
                let numbers = head.into_iter().chain(members.iter().map(|member| size(member)));
                (numbers.collect(), [&[name, password], &members[..]].concat())
            }
            _ => (vec![0; 5], Vec::new()),
        },
        // The groups that a user is in.
        15 => {
            let has_user = |members: &&str| members.split(',').any(|member| member == key);
            let groups = rows(&accounts.group).filter(|row| row.get(3).is_some_and(has_user));
            let groups: Vec<u32> = groups.filter_map(|row| row[2].parse().ok()).collect();
            ([&[1, groups.len() as u32], &groups[..]].concat(), Vec::new())
        }
        _ => return None,
    };
    let numbers = [VERSION].into_iter().chain(numbers).flat_map(u32::to_ne_bytes);
    Some(numbers.chain(texts.iter().flat_map(|text| text.bytes().chain([0]))).collect())
}
