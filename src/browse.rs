//! What the file commands and the MCP server share: their access, and how they word what they find.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use fusejail_policy::audit::RunKind;
use fusejail_policy::dirs::Dirs;
use fusejail_policy::text::{counted, printable};
use fusejail_policy::{
    AccessControl, Builder, DirEntry, Error, ErrorKind, FileKind, Files, Metadata, Searched,
};

use crate::{OWN_FAILURE, say};

pub const NO_ROOTS: &str =
    "no root has been saved; only `fusejail grant PATH`, without --for, opens one to this command";

/// The settings under which only the roots that are saved for every run can be reached.
pub fn saved_roots(kind: RunKind) -> Builder {
    AccessControl::builder().command(kind)
}

pub fn has_no_roots(control: &AccessControl) -> bool {
    control.saved_grants().is_ok_and(|grants| grants.iter().all(|it| it.generator.is_some()))
}

/// The path that was meant, even if the shell left its `~` alone.
pub fn expanded(written: &Path) -> fusejail_policy::Result<PathBuf> {
    Ok(Dirs::from_env()?.expand(written, Path::new("")))
}

/// Runs a file command as one run in the audit log. Its status is 1 if it is refused or says no.
pub fn run(
    settings: Builder,
    command: impl FnOnce(&Files) -> anyhow::Result<bool>,
) -> anyhow::Result<ExitCode> {
    let control = settings.build()?;
    let is_refusal = |error: &anyhow::Error| {
        error.downcast_ref::<Error>().is_some_and(|error| error.kind() == ErrorKind::Denied)
    };
    let outcome = match command(&control.files()) {
        Ok(yes) => Ok(u8::from(!yes)),
        Err(error) if is_refusal(&error) => {
            say(format_args!("fusejail: {error}"));
            if has_no_roots(&control) {
                say(format_args!("  {NO_ROOTS}"));
            }
            Ok(1)
        }
        Err(error) => Err(error),
    };
    control.close_with(Some((*outcome.as_ref().unwrap_or(&OWN_FAILURE)).into()))?;
    outcome.map(ExitCode::from)
}

/// A line of a file as text that a terminal will not act on. Tabs stay.
pub fn printable_line(line: &[u8]) -> String {
    let cells = line.split(|byte| *byte == b'\t').map(|cell| printable(OsStr::from_bytes(cell)));
    cells.collect::<Vec<_>>().join("\t")
}

/// The name, with `/` after a folder's and `@` after a link's.
pub fn describe_entry(entry: &DirEntry) -> String {
    let mark = match entry.metadata.kind {
        FileKind::Folder => "/",
        FileKind::Link => "@",
        _ => "",
    };
    printable(&entry.name) + mark
}

pub fn describe_metadata(metadata: &Metadata) -> String {
    let Metadata { kind, size, mode, modified, .. } = *metadata;
    let time = jiff::Timestamp::try_from(modified);
    let time = time.map_or("out of range".into(), |time| format!("{time:.0}"));
    format!("kind      {}\nsize      {size}\nmode      {mode:04o}\nmodified  {time}", kind.as_str())
}

/// What a search passed over, if anything.
pub fn describe_skipped(searched: Searched) -> Option<String> {
    let parts = [
        (searched.withheld, "secret, protected or denied"),
        (searched.unreadable, "unreadable or over 16 MiB"),
    ];
    let parts = parts.into_iter().filter(|(count, _)| *count > 0);
    let parts: Vec<_> =
        parts.map(|(count, why)| format!("{} ({why})", counted(count, "path"))).collect();
    (!parts.is_empty()).then(|| format!("not searched: {}", parts.join(", ")))
}
