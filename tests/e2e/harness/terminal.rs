//! A command on a real pseudo-terminal.

use std::fs::File;
use std::ops::{Deref, DerefMut};
use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags, open};
use rustix::pty::{grantpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};

use super::transcript::Transcript;
use super::{Outcome, Running};

/// A [`Running`] command whose `send` types keys and whose `expect` watches the screen.
pub struct Terminal {
    running: Running,
    controller: OwnedFd,
}

impl Terminal {
    /// `start` gets the keyboard, the device to give the command, and the screen.
    pub(super) fn open(start: impl FnOnce(OwnedFd, OwnedFd, Transcript) -> Running) -> Self {
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let controller = open("/dev/ptmx", flags, Mode::empty()).unwrap();
        grantpt(&controller).unwrap();
        unlockpt(&controller).unwrap();
        let device = open(ptsname(&controller, Vec::new()).unwrap(), flags, Mode::empty()).unwrap();
        set_size(&controller, 24, 80);
        let screen = Transcript::of(File::from(controller.try_clone().unwrap()));
        Self { running: start(controller.try_clone().unwrap(), device, screen), controller }
    }

    pub fn resize(&mut self, rows: u16, columns: u16) -> &mut Self {
        set_size(&self.controller, rows, columns);
        self
    }

    /// Whether it echoes and edits lines, as a shell expects to find it.
    pub fn is_cooked(&self) -> bool {
        let modes = tcgetattr(&self.controller).unwrap().local_modes;
        modes.contains(LocalModes::ECHO | LocalModes::ICANON)
    }

    /// Waits for the command's end. The outcome has all that was shown as both stdout and stderr.
    #[track_caller]
    pub fn wait(self) -> Outcome {
        self.running.wait()
    }
}

fn set_size(controller: &OwnedFd, ws_row: u16, ws_col: u16) {
    tcsetwinsize(controller, Winsize { ws_row, ws_col, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
}

impl Deref for Terminal {
    type Target = Running;

    fn deref(&self) -> &Running {
        &self.running
    }
}

impl DerefMut for Terminal {
    fn deref_mut(&mut self) -> &mut Running {
        &mut self.running
    }
}
