//! A question before the run, whose answer its policy depends on.

use anyhow::Result;
use fusejail_policy::Answer;

use super::prompt::{self, Reply};
use super::questions::KEYS;
use super::terminal::Terminal;

/// Gives `None` if nobody is at a terminal. Ctrl-C ends the program, as nothing has started yet.
pub fn ask_before_run(lines: &[String]) -> Result<Option<Answer>> {
    let terminal = Terminal::open()?.filter(|(terminal, _)| terminal.can_ask() && !crate::is_ci());
    let Some((terminal, _its_end)) = terminal else { return Ok(None) };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let reply = runtime.block_on(async {
        let (relay, _raw) = (terminal.relay()?, terminal.engage());
        anyhow::Ok(prompt::ask(&relay, &[lines, &[KEYS.into()]].concat()).await)
    })?;
    match reply {
        Reply::Key(answer) => Ok(Some(answer)),
        Reply::Silence => Ok(Some(Answer::No)),
        Reply::Interrupt => std::process::exit(128 + libc::SIGINT),
        Reply::HungUp => std::process::exit(128 + libc::SIGHUP),
    }
}
