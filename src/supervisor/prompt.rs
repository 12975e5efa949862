//! Showing one question in the middle of whatever the command has drawn, and reading one key.

use std::time::Duration;

use fusejail_policy::Answer;
use tokio::time::{Instant, timeout, timeout_at};

use super::keys::{CTRL_C, Keys};
use super::terminal::Relay;

const PATIENCE: Duration = Duration::from_secs(60);
/// The keyboard must rest this long first, so that a key meant for the command is no answer.
const REST: Duration = Duration::from_millis(150);
const LONGEST_WAIT_FOR_REST: Duration = Duration::from_secs(2);
/// How much of the command's output is shown before the question. The rest waits.
const BACKLOG: usize = 64 * 1024;

pub enum Reply {
    Key(Answer),
    Silence,
    Interrupt,
    HungUp,
}

/// While this waits, the command's output is held back, so that it cannot draw over the question.
pub async fn ask(relay: &Relay<'_>, lines: &[String]) -> Reply {
    relay.terminal.flush(BACKLOG);
    let mut keys = Keys::default();
    let rested = Instant::now() + LONGEST_WAIT_FOR_REST;
    while let (Ok(typed), true) = (timeout(REST, relay.keys()).await, Instant::now() < rested) {
        match typed.map(|typed| keys.single(&typed)) {
            None => return Reply::HungUp,
            Some(Some(CTRL_C)) => return Reply::Interrupt,
            Some(_) => {}
        }
    }

    let _shown = Shown::new(relay, lines);
    let deadline = Instant::now() + PATIENCE;
    let mut last_typed = Instant::now() - REST;
    loop {
        let Ok(typed) = timeout_at(deadline, relay.keys()).await else { return Reply::Silence };
        let Some(typed) = typed else { return Reply::HungUp };
        if std::mem::replace(&mut last_typed, Instant::now()).elapsed() >= REST {
            keys.pause();
        }
        return Reply::Key(match keys.single(&typed) {
            Some(b'y') => Answer::Once,
            Some(b'a') => Answer::Always,
            Some(b'n') => Answer::No,
            Some(b'd') => Answer::Never,
            Some(b'q') => Answer::NoToAll,
            Some(CTRL_C) => return Reply::Interrupt,
            _ => continue,
        });
    }
}

/// The question on the screen. Dropping it leaves the screen and the cursor as they were, which a
/// prompt that redraws itself by moving up some lines relies on.
struct Shown<'r, 't> {
    relay: &'r Relay<'t>,
    rows: usize,
}

impl<'r, 't> Shown<'r, 't> {
    fn new(relay: &'r Relay<'t>, lines: &[String]) -> Self {
        let rows: Vec<_> =
            lines.iter().flat_map(|line| wrap(line, relay.terminal.columns() - 1)).collect();
        let count = rows.len();
        // End any sequence that the command left open, scroll to make room, and save the cursor.
        let mut text = format!("\x18{}\x1b[{count}A\x1b7", "\x1bD".repeat(count));
        // Undo hidden text and other character sets. Restoring the cursor brings them back.
        text += "\x1b[0m\x1b(B\x0f";
        if std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) {
            text += "\x1b[1m";
        }
        text.extend(rows.iter().map(|row| format!("\r\n\x1b[2K{row}")));
        relay.terminal.show(text.as_bytes());
        Self { relay, rows: count }
    }
}

impl Drop for Shown<'_, '_> {
    fn drop(&mut self) {
        self.relay.terminal.show(format!("{}\x1b8", "\x1b[2K\x1b[A".repeat(self.rows)).as_bytes());
    }
}

/// Cuts a line into rows that the terminal will not wrap again, so that they can be counted.
fn wrap(line: &str, width: usize) -> Vec<String> {
    let mut rows = vec![String::new()];
    let mut used = 0;
    for word in line.split_inclusive(' ') {
        let needed = console::measure_text_width(word.trim_end());
        let mut breaks = used > 0 && used + needed > width;
        for c in word.chars() {
            let columns = console::measure_text_width(c.encode_utf8(&mut [0; 4]));
            if std::mem::take(&mut breaks) || used + columns > width && c != ' ' {
                rows.push(String::new());
                used = 0;
            }
            rows.last_mut().into_iter().for_each(|row| row.push(c));
            used += columns;
        }
    }
    rows
}
