//! The audit log: what each run touched, in a form that shows later changes.
//!
//! Every run has a folder with a log, whose lines form a keyed hash chain. One ledger lists the
//! runs. `docs/audit.md` describes both formats.

mod chain;
mod command;
mod event;
mod json;
mod key;
mod ledger;
mod prune;
mod reader;
mod record;
mod repeats;
mod runs;
mod suggest;
#[cfg(test)]
mod tests;
mod verify;
mod writer;

pub use event::{Event, Op, Outcome, RunKind, Start, Subject};
pub use json::write_json;
pub use prune::{Pruned, Retention, Spared, prune};
pub use reader::Records;
pub use record::{Header, LoggedRule, Record, Time};
pub use runs::{Run, RunState, folder as runs_folder, list, named, pick};
pub use suggest::Suggestion;
pub use verify::{Evidence, Fault, Integrity, LedgerIntegrity};
pub use writer::Log;

/// The version of the log's and the ledger's format.
const VERSION: u32 = 1;

fn check_version(version: u32, file: &std::path::Path) -> crate::Result<()> {
    if version == VERSION {
        return Ok(());
    }
    Err(crate::Error::invalid(format!(
        "{} has format version {version}, and this fusejail reads version {VERSION}; use a newer one",
        crate::text::printable(file)
    )))
}
