//! Where a run works and what it keeps: `--workspace`, `--new`, `--deny-write` and `--keep-home`.

mod deny_write;
mod kept_home;
mod new_folders;
mod package_managers;
mod workspace;

use crate::harness::{Cmd, Outcome};

const KEYS: &str = "no to all the rest";

/// Runs it on a terminal, where it must ask the one `question`.
#[track_caller]
fn answering(run: Cmd, question: &str, key: &str) -> Outcome {
    let mut terminal = run.terminal();
    terminal.expect(question).expect(KEYS).send(key);
    let outcome = terminal.wait();
    let asked = outcome.stdout.matches(KEYS).count();
    outcome.check(asked == 1, "one question")
}

#[track_caller]
fn unasked(run: Cmd) -> Outcome {
    run.terminal().wait().never_shows(KEYS)
}

/// The summary's first line holds `text`.
#[track_caller]
fn leads_with(outcome: Outcome, text: &str) -> Outcome {
    let first = outcome.stderr.lines().find(|line| line.starts_with("fusejail: "));
    let holds = first.is_some_and(|line| line.contains(text));
    outcome.check(holds, &format!("{text:?} in the summary's first line"))
}
