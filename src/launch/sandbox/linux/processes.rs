//! Telling the command's processes from the user's others, where no pid namespace does.
//!
//! The init and the broker each adopt the orphans below them, so a process cannot leave the tree.

use std::fs;

use libc::*;
use rustix::io::{Errno, Result};
use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions, WaitOptions};

use crate::launch::notify::Call;
use crate::launch::seccomp::Argument::IsNot;
use crate::launch::seccomp::Calls;

/// Calls whose first argument is a process, or 0 for the caller.
const SETTINGS: [i64; 5] = [
    SYS_prlimit64,
    SYS_sched_setaffinity,
    SYS_sched_setscheduler,
    SYS_sched_setparam,
    SYS_sched_setattr,
];
/// Calls that signal the process or thread in their first argument.
const SIGNALS: [i64; 4] = [SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo];
/// The kind of target that means one process to `ioprio_set`.
const IOPRIO_WHO_PROCESS: i32 = 1;
/// How many generations are followed, in case ids are reused on the way.
const MAX_DEPTH: usize = 4096;

/// Picks the calls that act on another process. Landlock covers signals if it can `scope` them.
pub fn pick_calls(calls: &mut Calls, scope: bool) {
    SETTINGS.iter().for_each(|call| calls.add_if(*call, &[IsNot(0, 0)]));
    calls.add([SYS_kill, SYS_setpriority, SYS_ioprio_set]);
    if !scope {
        calls.add(SIGNALS);
    }
}

/// Lets one of those calls go on if all that it acts on is below `init`.
pub fn judge(call: &Call, init: Pid) -> Result<()> {
    let (caller, init) = (call.caller.0 as i32, init.as_raw_pid());
    let [first, second, ..] = call.args.map(|argument| argument as i32);
    let target = match call.number {
        libc::SYS_kill if first == -1 => return Err(Errno::PERM),
        libc::SYS_kill if first == 0 => {
            return judge_group(Status::of(caller).ok_or(Errno::SRCH)?.group, init);
        }
        libc::SYS_kill if first < 0 => return judge_group(first.wrapping_neg(), init),
        libc::SYS_setpriority if first != PRIO_PROCESS as i32 => return Err(Errno::PERM),
        libc::SYS_ioprio_set if first != IOPRIO_WHO_PROCESS => return Err(Errno::PERM),
        libc::SYS_setpriority | libc::SYS_ioprio_set => second,
        _ => first,
    };
    match is_below(if target == 0 { caller } else { target }, init) {
        Some(true) => Ok(()),
        Some(false) => Err(Errno::PERM),
        None => Err(Errno::SRCH),
    }
}

/// A group lies within one session, and the command shares none with the outside.
fn judge_group(group: i32, init: i32) -> Result<()> {
    let is_member = |pid: &i32| Status::of(*pid).is_some_and(|status| status.group == group);
    let members = [group].into_iter().chain(all()).filter(is_member);
    match members.filter_map(|member| is_below(member, init)).next() {
        Some(true) if group != init => Ok(()),
        Some(_) => Err(Errno::PERM),
        None => Err(Errno::SRCH),
    }
}

/// `None` if there is no such process.
fn is_below(pid: i32, ancestor: i32) -> Option<bool> {
    let mut parent = Status::of(pid)?.parent;
    for _ in 0..MAX_DEPTH {
        if parent == ancestor || parent <= 1 {
            break;
        }
        // If a parent has just ended, its children have a new one.
        parent = Status::of(parent).or_else(|| Status::of(pid))?.parent;
    }
    Some(parent == ancestor)
}

/// Kills this process's children, whose own children then become its.
pub fn kill_children() {
    let without_waiting = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    if process::waitid(WaitId::All, without_waiting).is_err() {
        return;
    }
    let own = process::getpid().as_raw_pid();
    let children = all().filter(|pid| Status::of(*pid).is_some_and(|status| status.parent == own));
    for child in children.filter_map(Pid::from_raw) {
        let _ = process::kill_process(child, Signal::KILL);
    }
}

/// Kills and reaps all that is below this process.
pub fn end_descendants() {
    loop {
        kill_children();
        if process::wait(WaitOptions::empty()).is_err_and(|errno| errno != Errno::INTR) {
            return;
        }
    }
}

fn all() -> impl Iterator<Item = i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

struct Status {
    parent: i32,
    group: i32,
}

impl Status {
    fn of(pid: i32) -> Option<Self> {
        let line = fs::read(format!("/proc/{pid}/stat")).ok()?;
        // The program's name comes before these, in brackets, and may hold anything.
        let after_name = str::from_utf8(line.rsplit(|byte| *byte == b')').next()?).ok()?;
        let mut numbers = after_name.split_whitespace().skip(1).map(|field| field.parse().ok());
        Some(Self { parent: numbers.next()??, group: numbers.next()?? })
    }
}
