//! The ways in which macOS's FUSE differs from Linux's.
//!
//! `FUSEJAIL_FUSE_DIALECT=macos` switches them on under Linux, so that they can be tested there.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Linux,
    Macos,
}

impl Default for Dialect {
    fn default() -> Self {
        let is_forced = std::env::var_os("FUSEJAIL_FUSE_DIALECT").is_some_and(|it| it == "macos");
        if is_forced || !cfg!(target_os = "linux") { Self::Macos } else { Self::Linux }
    }
}

impl Dialect {
    /// Whether the kernel can be told to forget something. If not, no folder is watched, and no
    /// content or listing is kept from one opening to the next.
    pub fn takes_notifications(self) -> bool {
        self == Self::Linux
    }

    /// Whether a file may be opened for reading and writing whatever the program asked for. It is
    /// then opened for reading, and writing is judged at the first write.
    pub fn opens_say_little(self) -> bool {
        self == Self::Macos
    }

    /// Whether `ESTALE` makes the kernel look a path up again and repeat the call. If not, it may
    /// keep no name, and a file that goes in the middle of a call is missing.
    pub fn retries_stale(self) -> bool {
        self == Self::Linux
    }

    /// Whether a lookup may give node 0 for a missing name, so that the kernel remembers it.
    pub fn remembers_missing(self) -> bool {
        self == Self::Linux
    }

    /// Whether the kernel asks for the attributes of a listed number that it has not looked up.
    pub fn skips_lookups(self) -> bool {
        self == Self::Macos
    }
}
