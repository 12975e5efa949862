//! Where the kernel takes no notifications, nothing is watched.

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;

pub(super) type Key = u64;

pub(super) struct Event {
    pub folder: Key,
    pub name: OsString,
    pub what: super::What,
}

pub(super) enum Group {}

impl Group {
    pub fn new() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn mark(&self, _: &OwnedFd) -> io::Result<Key> {
        match *self {}
    }

    pub fn wait(&self) {
        match *self {}
    }

    pub fn read(&self) -> Vec<Event> {
        match *self {}
    }
}
