//! A command that has started.

use std::fs::File;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::process::Child;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::transcript::Transcript;
use super::{Outcome, holds_within};

/// How long a daemon that the command left may keep its output open before the test goes on.
const LAST_WORDS: Duration = Duration::from_secs(5);

/// Dropping it kills the command's process group.
pub struct Running {
    pub(super) input: Option<File>,
    child: Child,
    shown: String,
    timeout: Duration,
    output: Transcript,
    errors: Option<Transcript>,
    /// How many bytes of output earlier expectations have used up.
    seen: usize,
}

impl Running {
    pub(super) fn new(
        child: Child,
        shown: String,
        timeout: Duration,
        input: OwnedFd,
        output: Transcript,
        errors: Option<Transcript>,
    ) -> Self {
        Self { input: Some(input.into()), child, shown, timeout, output, errors, seen: 0 }
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Writes to its input. On a terminal, Enter is `\r` and Ctrl-C is `\x03`.
    pub fn send(&mut self, input: impl AsRef<[u8]>) -> &mut Self {
        self.input.as_ref().unwrap().write_all(input.as_ref()).unwrap();
        self
    }

    /// Waits for `text` on stdout, or on the terminal, after whatever was expected last.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> &mut Self {
        let (output, from) = (&self.output, self.seen);
        let find =
            || output.bytes()[from..].windows(text.len()).position(|it| it == text.as_bytes());
        holds_within(self.timeout, || output.has_ended() || find().is_some());
        let Some(start) = find() else { self.give_up(&format!("{text:?} never came")) };
        self.seen += start + text.len();
        self
    }

    /// All of stdout, or of the terminal's output, so far.
    pub fn so_far(&self) -> String {
        self.output.text()
    }

    /// Closes its input, unless that is a terminal, and waits for its end.
    #[track_caller]
    pub fn wait(mut self) -> Outcome {
        self.input = None;
        if !holds_within(self.timeout, || !self.is_running()) {
            self.give_up(&format!("still running after {:?}", self.timeout));
        }
        holds_within(LAST_WORDS, || {
            self.errors.iter().chain([&self.output]).all(Transcript::has_ended)
        });
        Outcome {
            status: self.child.wait().unwrap(),
            stdout: self.output.text(),
            stdout_bytes: self.output.bytes(),
            stderr: self.errors.as_ref().unwrap_or(&self.output).text(),
            command: self.shown.clone(),
        }
    }

    #[track_caller]
    fn give_up(&self, why: &str) -> ! {
        let errors = self.errors.as_ref().map(Transcript::text).unwrap_or_default();
        let (shown, output, threads) = (&self.shown, self.so_far(), waits(self.child.id()));
        panic!(
            "{why}\n$ {shown}\n--- stdout\n{output}\n--- stderr\n{errors}\n--- threads\n{threads}"
        )
    }
}

/// Where each thread of a process and of its descendants waits, for finding the cause of a hang.
fn waits(pid: u32) -> String {
    let mut lines = String::new();
    for thread in std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
        let [name, function, call, children] = ["comm", "wchan", "syscall", "children"]
            .map(|file| std::fs::read_to_string(thread.path().join(file)).unwrap_or_default());
        lines += &format!("{pid} {} in {function}: {}\n", name.trim(), call.trim());
        lines.extend(children.split_whitespace().flat_map(str::parse).map(waits));
    }
    lines
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.is_running() {
            let _ = kill_process_group(self.pid(), Signal::KILL);
            holds_within(LAST_WORDS, || !self.is_running());
        }
    }
}
