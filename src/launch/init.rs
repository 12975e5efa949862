//! The init's life once it is confined.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use anyhow::{Context, Result, bail};
use fusejail_policy::text::printable;
use rustix::process::{self, Pid, Signal, WaitOptions};

use super::{Link, Order, Report, sys};
use crate::{OWN_FAILURE, say};

/// What a launcher has set up.
pub struct Inside {
    /// Variables for the command, besides the init's own.
    pub variables: Vec<(OsString, OsString)>,
    /// Kills every process that the command started, and no other.
    pub end_all: fn(),
    /// Whether the view goes with the init, which then lingers: see [`super::Init::leave`].
    pub holds_view: bool,
}

pub fn keep(link: Link, enter: impl FnOnce(&Link) -> Result<Inside>) -> ExitCode {
    let link = Arc::new(link);
    let report = enter(&link).and_then(|inside| run(&link, &inside));
    let (report, obeying) = match report {
        Ok((status, obeying)) => (Report::Exited(status), obeying.filter(|_| let_go().is_ok())),
        Err(error) => (Report::Failed(format!("{error:#}")), None),
    };
    let _ = link.send(&report);
    obeying.map(JoinHandle::join);
    ExitCode::SUCCESS
}

/// Lets this process outlive its parent, and keeps no reader of the command's output waiting.
fn let_go() -> io::Result<()> {
    let nothing = std::fs::File::open("/dev/null")?;
    rustix::stdio::dup2_stdin(&nothing)?;
    rustix::stdio::dup2_stdout(&nothing)?;
    rustix::stdio::dup2_stderr(&nothing)?;
    #[cfg(target_os = "linux")]
    process::set_parent_process_death_signal(None)?;
    Ok(())
}

/// Gives the command's status and, if the init is to linger, the thread that takes orders.
fn run(link: &Arc<Link>, inside: &Inside) -> Result<(u8, Option<JoinHandle<()>>)> {
    let Order::Start { command } = link.expect()? else { bail!("no command was given") };
    let Some((program, args)) = command.split_first() else { bail!("no command was given") };
    // In a session of its own, the command cannot open the user's terminal.
    process::setsid()?;
    let has_terminal = rustix::termios::isatty(io::stdin());
    if has_terminal {
        process::ioctl_tiocsctty(io::stdin())?;
    }
    let mut child = Command::new(program);
    child.args(args).envs(inside.variables.iter().cloned()).process_group(0);
    sys::prepare_command(&mut child, has_terminal);

    // This thread comes first, so that a command is never started only to be killed for lack of it.
    let (orders, end_all) = (Arc::clone(link), inside.end_all);
    let (tell, told) = mpsc::channel();
    let obey = move || {
        let Ok(pid) = told.recv() else { return };
        let mut _held = None;
        while let Ok((order, passed)) = orders.expect_with() {
            match order {
                Order::Signal(number) => {
                    let signal = Signal::from_named_raw(number);
                    signal.map(|signal| process::kill_process_group(pid, signal));
                }
                Order::Hold => _held = passed,
                Order::Start { .. } => break,
            }
        }
        end_all();
        std::process::exit(OWN_FAILURE.into());
    };
    let obeying = std::thread::Builder::new().spawn(obey).context("cannot start a thread")?;
    let pid = match child.spawn() {
        Ok(child) => Pid::from_child(&child),
        Err(error) if error.kind() == ErrorKind::WouldBlock => {
            return Err(error).context("cannot start the command");
        }
        Err(error) => return Ok((explain(program, &error), None)),
    };
    tell.send(pid)?;

    let status = wait_for(pid, link)?;
    loop {
        end_all();
        if process::wait(WaitOptions::empty()).is_err_and(|errno| errno != rustix::io::Errno::INTR)
        {
            return Ok((status, inside.holds_view.then_some(obeying)));
        }
    }
}

/// Reaps whatever ends, until the command does.
fn wait_for(command: Pid, link: &Link) -> Result<u8> {
    loop {
        let ended = rustix::io::retry_on_intr(|| process::wait(WaitOptions::UNTRACED))?;
        let Some((_, status)) = ended.filter(|(pid, _)| *pid == command) else { continue };
        match status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal)) {
            Some(status) => return Ok(status as u8),
            None => link.send(&Report::Stopped)?,
        }
    }
}

/// Says why the command did not start, and gives the status that a shell would.
fn explain(program: &OsStr, error: &io::Error) -> u8 {
    let program = printable(program);
    if error.kind() == ErrorKind::NotFound {
        say(format_args!(
            "fusejail: {program}: command not found; if it or its interpreter is installed, grant its folder with --read"
        ));
        return 127;
    }
    say(format_args!("fusejail: cannot run {program}: {error}"));
    126
}
