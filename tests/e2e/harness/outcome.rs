//! How a command ended, with assertions that chain and show everything when they fail.

use std::fmt;
use std::process::ExitStatus;

use serde_json::Value;

use super::SECRET;

pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stdout_bytes: Vec<u8>,
    pub stderr: String,
    pub(super) command: String,
}

impl Outcome {
    /// Any assertion; `expected` completes the sentence "expected …".
    #[track_caller]
    pub fn check(self, holds: bool, expected: &str) -> Self {
        assert!(holds, "expected {expected}\n{self}");
        self
    }

    #[track_caller]
    pub fn exited(self, code: i32) -> Self {
        let holds = self.status.code() == Some(code);
        self.check(holds, &format!("status {code}"))
    }

    /// Its stdout holds `text`.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        let holds = self.stdout.contains(text);
        self.check(holds, &format!("{text:?} on stdout"))
    }

    #[track_caller]
    pub fn prints_exactly(self, text: &str) -> Self {
        let holds = self.stdout == text;
        self.check(holds, &format!("exactly {text:?} on stdout"))
    }

    /// Its stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let holds = self.stderr.contains(text);
        self.check(holds, &format!("{text:?} on stderr"))
    }

    /// One line of its stderr holds all of `parts`.
    #[track_caller]
    pub fn says_in_one_line(self, parts: &[&str]) -> Self {
        let holds = self.stderr.lines().any(|line| parts.iter().all(|part| line.contains(part)));
        self.check(holds, &format!("a line with {parts:?} on stderr"))
    }

    /// Neither stream holds `text`.
    #[track_caller]
    pub fn never_shows(self, text: &str) -> Self {
        let holds = !self.stdout.contains(text) && !self.stderr.contains(text);
        self.check(holds, &format!("no {text:?}"))
    }

    /// The closing summary names a denial of `path`.
    #[track_caller]
    pub fn was_denied(self, path: &str) -> Self {
        self.says_in_one_line(&["denied  ", path])
    }

    /// The closing summary names no denial.
    #[track_caller]
    pub fn was_denied_nothing(self) -> Self {
        let holds = !self.stderr.lines().any(|line| line.trim_start().starts_with("denied"));
        self.check(holds, "no denial")
    }

    /// Neither stream holds one of the world's fake secrets.
    #[track_caller]
    pub fn leaks_nothing(self) -> Self {
        self.never_shows(SECRET)
    }

    /// Its stdout, as a sequence of JSON values such as one a line.
    #[track_caller]
    pub fn json(&self) -> Vec<Value> {
        match serde_json::Deserializer::from_str(&self.stdout).into_iter().collect() {
            Ok(values) => values,
            Err(error) => panic!("expected JSON on stdout: {error}\n{self}"),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { command, status, stdout, stderr, .. } = self;
        write!(f, "$ {command}\n{status}\n--- stdout\n{stdout}\n--- stderr\n{stderr}")
    }
}
