//! A command that is about to run in a world.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::fchown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::Duration;

use fusejail_policy::text::shell_word;

use super::transcript::Transcript;
use super::{Outcome, PATIENCE, Running, Terminal, World, stand_in};

#[must_use = "a command does nothing until it is run"]
pub struct Cmd<'w> {
    world: &'w World,
    words: Vec<OsString>,
    env: BTreeMap<OsString, OsString>,
    folder: PathBuf,
    timeout: Duration,
    input: Vec<u8>,
}

impl<'w> Cmd<'w> {
    pub(super) fn new(world: &'w World, program: &OsStr) -> Self {
        let (env, folder) = (world.env.clone(), world.project.clone());
        Self { world, words: vec![program.into()], env, folder, timeout: PATIENCE, input: vec![] }
    }

    pub fn arg(self, word: impl AsRef<OsStr>) -> Self {
        self.args([word])
    }

    pub fn args(mut self, words: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.words.extend(words.into_iter().map(|word| word.as_ref().to_owned()));
        self
    }

    /// Puts a wrapper such as `prlimit --nofile=1024` in front of the whole command.
    pub fn under(mut self, wrapper: &[&str]) -> Self {
        self.words.splice(..0, wrapper.iter().map(OsString::from));
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.into(), value.as_ref().into());
        self
    }

    /// Starts in `folder` rather than in the project.
    pub fn dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.folder = self.world.path(folder);
        self
    }

    pub fn timeout(mut self, seconds: u64) -> Self {
        self.timeout = Duration::from_secs(seconds);
        self
    }

    /// What [`Cmd::output`] gives it to read; by default, nothing.
    pub fn stdin(mut self, input: impl AsRef<[u8]>) -> Self {
        self.input = input.as_ref().into();
        self
    }

    /// Runs it to its end, without a terminal.
    #[track_caller]
    pub fn output(mut self) -> Outcome {
        let input = std::mem::take(&mut self.input);
        let mut running = self.spawn();
        let mut pipe = running.input.take().unwrap();
        thread::spawn(move || pipe.write_all(&input));
        running.wait()
    }

    #[track_caller]
    pub fn succeeds(self) -> Outcome {
        self.output().exited(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Outcome {
        self.output().exited(code)
    }

    /// Runs it, expecting a failure of the command: not of fusejail, nor of starting the command.
    #[track_caller]
    pub fn fails(self) -> Outcome {
        let outcome = self.output();
        let failed = matches!(outcome.status.code(), Some(1..125 | 128..));
        outcome.check(failed, "a failure of the command itself")
    }

    /// Starts it without a terminal, and with its input left open.
    #[track_caller]
    pub fn spawn(self) -> Running {
        let [(stdin, input), (output, stdout), (errors, stderr)] =
            [(); 3].map(|()| io::pipe().unwrap());
        let streams = [stdin.into(), stdout.into(), stderr.into()];
        self.start(streams, input.into(), Transcript::of(output), Some(Transcript::of(errors)))
    }

    /// Starts it on a new terminal of 24 rows and 80 columns.
    #[track_caller]
    pub fn terminal(self) -> Terminal {
        Terminal::open(|keyboard, device, screen| {
            let streams = [(); 3].map(|()| device.try_clone().unwrap());
            self.start(streams, keyboard, screen, None)
        })
    }

    /// Without a transcript of errors, the streams are a terminal.
    #[track_caller]
    fn start(
        self,
        streams: [OwnedFd; 3],
        input: OwnedFd,
        output: Transcript,
        errors: Option<Transcript>,
    ) -> Running {
        let shown: Vec<String> = self.words.iter().map(shell_word).collect();
        let shown = format!("{} ({:?})", shown.join(" "), self.world.setup);
        let mut words = self.words;
        if let Some(user) = &self.world.stand_in {
            self.world.hand_over();
            words.splice(..0, user.words(&self.folder));
            for stream in &streams {
                fchown(stream.as_fd(), Some(stand_in::ID), None).unwrap();
            }
        }
        if let Some(network) = &self.world.closed {
            words.splice(..0, network.words(&self.folder, self.world.stand_in.is_some()));
        }
        let [stdin, stdout, stderr] = streams;
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).env_clear().envs(&self.env).env("PWD", &self.folder);
        if self.world.stand_in.is_none() {
            command.current_dir(&self.folder);
        }
        command.stdin(stdin).stdout(stdout).stderr(stderr);
        in_new_session(&mut command, errors.is_none());
        match command.spawn() {
            Ok(child) => Running::new(child, shown, self.timeout, input, output, errors),
            Err(error) => panic!("cannot start {shown}: {error}"),
        }
    }
}

/// Cuts the command off from the terminal that the tests were started on.
#[allow(unsafe_code)]
fn in_new_session(command: &mut Command, on_terminal: bool) {
    let enter = move || {
        rustix::process::setsid()?;
        // Tests that were started in the background, or by nohup, ignore these.
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT] {
            // SAFETY: the default action is no handler, and so runs no code.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        if on_terminal {
            rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?;
        }
        Ok(())
    };
    // SAFETY: `enter` only makes system calls, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(enter) };
}
