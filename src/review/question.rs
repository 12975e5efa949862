//! The end of a staged run: what it would change, and what to do about that.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;

use anyhow::Result;
use fusejail_policy::dirs::Dirs;
use fusejail_store::stage::{Direction, Selection};
use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex};

use super::{Review, failure, is_coloured, tree};
use crate::{is_ci, say};

const QUESTION: &str = "[a]pply, show the [d]iff, discard [x], or [k]eep for later? ";

/// Reviews the stage in the folder of a run whose filesystem has stopped and whose log is sealed.
///
/// Unless it `may_ask` and has a terminal, the stage is kept. Gives `false` if an apply was refused.
pub fn at_end_of_run(
    dirs: &Dirs,
    id: &str,
    folder: &Path,
    may_ask: bool,
    quiet: bool,
) -> Result<bool> {
    let review = Review::open(dirs.clone(), id, folder)?;
    let Some(mut review) = review.filter(|it| it.stage.is_staged()) else { return Ok(true) };
    let changes = review.stage.changes(Direction::Apply);
    let entries = changes.and_then(|changes| review.stage.list(&changes, Direction::Apply, false));
    let entries = entries.map_err(|error| failure(id, "read", error))?;
    if entries.is_empty() {
        // Its changes to a kept home go too, as no apply will come for them.
        crate::homes::drop_draft(folder)?;
        review.stage.discard().map_err(|error| failure(id, "discard", error))?;
        if !quiet {
            say("fusejail: no changes were staged");
        }
        return Ok(true);
    }
    let asks = may_ask && can_ask();
    let tree = tree::Tree::of(&entries, &review.names, &review.executed);
    drop(entries);
    let project = dirs.show(&review.names.project);
    if quiet && !asks {
        return Ok(true);
    }
    say(format_args!("fusejail: staged for {project}, and not yet applied: {}", tree.totals()));
    if asks {
        tree.write(&mut io::stderr(), is_coloured())?;
        loop {
            match ask(QUESTION, b"adxk").unwrap_or(b'k') {
                b'a' => return review.apply(&Selection::default()),
                b'x' => return review.discard().map(|()| true),
                b'd' => review.show_diff()?,
                _ => break,
            }
        }
    } else {
        tree.write_executed(&mut io::stderr(), false)?;
    }
    say(format_args!("  review:  fusejail diff {id}"));
    say(format_args!("  then:    fusejail apply {id}, or fusejail discard {id}"));
    Ok(true)
}

pub fn can_ask() -> bool {
    !is_ci() && io::stdin().is_terminal() && io::stderr().is_terminal() && is_foreground()
}

pub fn confirm(question: &str) -> bool {
    ask(&format!("  {question} [y/N] "), b"yYnN\n").is_ok_and(|key| key.eq_ignore_ascii_case(&b'y'))
}

/// A job in the background would be stopped by reading the terminal.
fn is_foreground() -> bool {
    termios::tcgetpgrp(io::stdin()).is_ok_and(|group| group == rustix::process::getpgrp())
}

/// One of `answers`. Keys typed before the question are dropped, and Ctrl-C or Ctrl-D gives a space.
fn ask(question: &str, answers: &[u8]) -> io::Result<u8> {
    let mut keyboard = File::from(rustix::io::dup(io::stdin())?);
    let usual = termios::tcgetattr(&keyboard)?;
    let mut by_key = usual.clone();
    by_key.local_modes -= LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG;
    by_key.special_codes[SpecialCodeIndex::VMIN] = 1;
    by_key.special_codes[SpecialCodeIndex::VTIME] = 0;
    termios::tcsetattr(&keyboard, OptionalActions::Flush, &by_key)?;
    let answer = io::stderr().write_all(question.as_bytes()).and_then(|()| {
        loop {
            // A key that comes with others is part of a paste, or of the code of an arrow key.
            let mut keys = [0; 4096];
            let count = keyboard.read(&mut keys)?;
            match keys[..count] {
                [] | [3 | 4] => return Ok(b' '),
                [key] | [key, b'\n'] if answers.contains(&key) => return Ok(key),
                _ => {}
            }
        }
    });
    termios::tcsetattr(&keyboard, OptionalActions::Flush, &usual)?;
    say(answer.as_ref().map_or(' ', |key| char::from(*key)));
    answer
}
