//! An account that comes from sssd, LDAP or systemd-homed, whose sockets the command cannot reach.

use std::fs;
use std::path::Path;
use std::process::Command;

use rustix::process;

use crate::launch::Accounts;

/// It runs unconfined, so `PATH` has no say.
const GETENT: [&str; 3] = ["/usr/bin/getent", "/bin/getent", "/run/current-system/sw/bin/getent"];

/// The system's files with the user's account and groups added, if they lack any of those.
pub fn missing() -> Option<Accounts> {
    let read = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let (passwd, group) = (read("/etc/passwd").ok()?, read("/etc/group").ok()?);
    let user = process::geteuid().as_raw();
    let mut groups: Vec<_> = process::getgroups().ok()?.iter().map(|id| id.as_raw()).collect();
    groups.push(process::getegid().as_raw());
    groups.sort_unstable();
    groups.dedup();

    let (account, groups) =
        (look_up("passwd", &passwd, &[user]), look_up("group", &group, &groups));
    if account.is_empty() && groups.is_empty() {
        return None;
    }
    let account = account.iter().map(|row| [&row[0], "x", &row[2..].join(":")].join(":"));
    let passwd = lines(passwd.lines().map(Into::into).chain(account));
    let name = row(&passwd, user).and_then(|line| line.split(':').next()).unwrap_or_default();
    // The other members are none of the command's business.
    let groups = groups.iter().map(|row| format!("{}:x:{}:{name}", row[0], row[2]));
    Some(Accounts { group: lines(group.lines().map(Into::into).chain(groups)), passwd })
}

fn lines(all: impl Iterator<Item = String>) -> String {
    all.map(|line| line + "\n").collect()
}

fn row(table: &str, id: u32) -> Option<&str> {
    table.lines().find(|line| line.split(':').nth(2).and_then(|it| it.parse().ok()) == Some(id))
}

/// The rows that the system has for those of `ids` that are not in `table`.
fn look_up(database: &str, table: &str, ids: &[u32]) -> Vec<Vec<String>> {
    let ids: Vec<_> =
        ids.iter().filter(|id| row(table, **id).is_none()).map(u32::to_string).collect();
    let program = GETENT.iter().find(|path| !ids.is_empty() && Path::new(path).exists());
    let found = program.and_then(|it| Command::new(it).arg(database).args(ids).output().ok());
    let found = found.map(|found| found.stdout).unwrap_or_default();
    let fields = |line: &str| line.split(':').map(String::from).collect::<Vec<_>>();
    String::from_utf8_lossy(&found).lines().map(fields).filter(|row| row.len() > 3).collect()
}
