//! The mechanisms of macOS, and how each is had.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::Finding;
use crate::launch::sandbox::macos::SANDBOX_EXEC;

pub const LAUNCHERS: [&str; 1] = ["sandbox"];

const MACFUSE: &str = "/Library/Filesystems/macfuse.fs";

pub fn mechanisms() -> Vec<Finding> {
    let installed = Path::new(MACFUSE).exists().then(|| format!("in {MACFUSE}"));
    vec![
        Finding::new("macFUSE", installed.context("not installed"))
            .or_fix(|| [vec!["brew install --cask macfuse".into()], last_resorts()].concat()),
        Finding::new("sandbox-exec", try_seatbelt())
            .or_fix(|| vec!["start fusejail outside any other sandbox; they do not nest".into()]),
    ]
}

/// What a run can do without.
pub fn extras(_launcher: &str) -> Vec<Finding> {
    vec![Finding::new("guarded network", Err(anyhow::anyhow!("it needs Linux")))]
}

/// For a launcher that fails though each mechanism is there.
pub fn last_resorts() -> Vec<String> {
    vec![
        "turn macFUSE on in System Settings > General > Login Items & Extensions > File System Extensions".into(),
        "use macFUSE 5.5 or later on macOS 27 or later, as the logged-in user and without sudo".into(),
    ]
}

fn try_seatbelt() -> Result<String> {
    let lists = |profile: &str| {
        let listing =
            Command::new(SANDBOX_EXEC).args(["-p", profile, "/bin/ls", "/Users"]).output();
        listing.map(|it| it.status.success()).with_context(|| format!("cannot run {SANDBOX_EXEC}"))
    };
    ensure!(lists("(version 1) (allow default)")?, "a profile cannot be applied");
    let refusing = r#"(version 1) (allow default) (deny file-read-data (literal "/Users"))"#;
    ensure!(!lists(refusing)?, "a profile refuses nothing");
    Ok("a profile refuses a folder".into())
}
