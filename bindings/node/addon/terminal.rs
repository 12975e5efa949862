//! Asking on the terminal, for one key.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};
use std::{env, thread};

use fusejail_policy::{Answer, Question};
use futures::channel::oneshot;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::termios::{
    LocalModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcsetattr,
};

/// Silence for this long is a no.
const PATIENCE: Duration = Duration::from_secs(60);

/// Whether someone may be there to answer.
pub fn is_attended() -> bool {
    io::stdin().is_terminal()
        && io::stderr().is_terminal()
        && env::var_os("CI").is_none_or(|value| value.is_empty())
}

pub async fn ask(question: Question) -> Answer {
    let (sender, answer) = oneshot::channel();
    // If the thread does not start the sender is dropped, which is a no.
    let _ = thread::Builder::new().spawn(move || sender.send(converse(&question)));
    answer.await.ok().and_then(Result::ok).unwrap_or(Answer::No)
}

fn converse(question: &Question) -> io::Result<Answer> {
    let mut keyboard = Keyboard::take()?;
    let keys = match question.can_save {
        true => "[y] this run  [a] always  [n] no  [d] never  [q] no to all the rest",
        false => "[y] this run  [n] no  [q] no to all the rest",
    };
    write!(io::stderr(), "\nfusejail: {question}\n  {keys} ")?;
    let deadline = Instant::now() + PATIENCE;
    let (answer, words) = loop {
        break match keyboard.key(deadline)?.map(|key| key.to_ascii_lowercase()) {
            Some(b'y') => (Answer::Once, "this run"),
            Some(b'a') if question.can_save => (Answer::Always, "always"),
            Some(b'n') => (Answer::No, "no"),
            Some(b'd') if question.can_save => (Answer::Never, "never"),
            Some(b'q') => (Answer::NoToAll, "no to all the rest"),
            Some(_) => continue,
            None => (Answer::No, "no answer, so no"),
        };
    };
    writeln!(io::stderr(), "\n  {words}")?;
    Ok(answer)
}

/// The terminal, giving single keys without echo until this is dropped.
struct Keyboard {
    input: File,
    before: Termios,
}

impl Keyboard {
    fn take() -> io::Result<Self> {
        let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let before = tcgetattr(&input)?;
        let mut mode = before.clone();
        mode.local_modes.remove(LocalModes::ICANON | LocalModes::ECHO);
        mode.local_modes.insert(LocalModes::ISIG);
        mode.special_codes[SpecialCodeIndex::VMIN] = 1;
        mode.special_codes[SpecialCodeIndex::VTIME] = 0;
        // Flushing drops what was typed before the question.
        tcsetattr(&input, OptionalActions::Flush, &mode)?;
        Ok(Self { input, before })
    }

    /// The next key that is pressed by itself. An arrow key, or a paste, is several bytes at once.
    fn key(&mut self, deadline: Instant) -> io::Result<Option<u8>> {
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            let left = Timespec::try_from(left).map_err(io::Error::other)?;
            match poll(&mut [PollFd::new(&self.input, PollFlags::IN)], Some(&left)) {
                Ok(0) => return Ok(None),
                Err(Errno::INTR) => continue,
                ready => ready?,
            };
            let mut bytes = [0; 4096];
            match self.input.read(&mut bytes).map(|count| &bytes[..count]) {
                Ok([]) => return Ok(None),
                Ok([key] | [key, b'\n' | b'\r']) => return Ok(Some(*key)),
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
                _ => {}
            }
        }
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        let _ = tcsetattr(&self.input, OptionalActions::Flush, &self.before);
    }
}
