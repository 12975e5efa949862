//! Writing a file whose content decides whether it may be written, such as a repository's config.
//!
//! Its handle cannot write. Each change is made to a copy of the whole content, which is then
//! judged, and only then stored.

use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use fusejail_policy::content::SCAN_LIMIT;
use fusejail_policy::disk::Attributes;
use fusejail_policy::engine::{Intent, Proposal, Vetting};
use fusejail_store::read_at;
use parking_lot::Mutex;
use rustix::fs::OFlags;
use rustix::io::Errno;

use crate::call::{Call, Named};
use crate::error::{Error, Result, known, permit};
use crate::filesystem::Core;
use crate::handles::Handle;

pub(crate) struct Draft {
    /// Whether the handle's own descriptor can write, as that of a new file can.
    can_write: bool,
    /// Whether to wait while the content is the start of what the file holds. A file that is
    /// written again as it was is then not changed, and one whose new content is refused is whole.
    waits: bool,
    state: Mutex<State>,
}

#[derive(Default)]
enum State {
    #[default]
    Stored,
    Waiting(Vec<u8>),
    /// The user is being asked about a change to this.
    Asking(Option<Vec<u8>>),
    Refused,
}

pub enum Edit<'a> {
    /// At an offset or, without one, at the end.
    Write(Option<u64>, &'a [u8]),
    Truncate(u64),
}

/// The draft for a file that is about to be opened or made, if it needs one.
pub fn needed(call: &Call, path: &Path, flags: OFlags, is_new: bool) -> Result<Option<Draft>> {
    let policy = call.session.policy();
    let vetting = policy.vetting(path, &call.facts())?.filter(|vetting| {
        !policy.setup().audit_only
            && (*vetting != Vetting::Unchanged || flags.contains(OFlags::TRUNC) && !is_new)
            // An edit in place is refused at once, unless the user could agree to it.
            && (*vetting != Vetting::Old || is_new || flags.contains(OFlags::TRUNC) || policy.setup().asks)
            && !policy.setup().approves_hook(path)
    });
    let reading = || policy.decide(path, Intent::Read, &call.facts()).try_permit();
    if vetting.is_some() && !is_new && reading()?.is_none() {
        return Ok(None);
    }
    let draft =
        |it| Draft { can_write: is_new, waits: it != Vetting::New, state: Mutex::default() };
    Ok(vetting.map(draft))
}

/// Whether this only gives a file that is judged by its content the mode that it has.
pub fn keeps_mode(call: &Call, node: &Named, change: &Attributes) -> Result<bool> {
    let Some(mode) = change.mode.filter(|mode| *change == Attributes::mode(*mode)) else {
        return Ok(false);
    };
    Ok(call.session.policy().vetting(&node.path, &call.facts())? == Some(Vetting::Unchanged)
        && call.judge_node(node, Intent::Lookup)?.1.mode == mode)
}

/// Whether that handle has a draft, so that a write may have to wait for the user.
pub fn is_on(core: &Core, number: u64) -> bool {
    core.handles.lock().get(number).is_some_and(|handle| handle.draft.is_some())
}

pub fn edit(call: &Call, handle: &Handle, draft: &Draft, edit: Edit) -> Result<()> {
    // The guard comes before any other lock.
    call.guard();
    let mut state = draft.state.lock();
    let shown = shown(handle)?;
    let waiting = match std::mem::replace(&mut *state, State::Refused) {
        State::Refused => return Err(Errno::ACCESS.into()),
        State::Stored => None,
        State::Waiting(content) => Some(content),
        State::Asking(content) => content,
    };
    let mut content = waiting.clone().unwrap_or_else(|| shown.clone());
    let (start, data, length) = match edit {
        Edit::Truncate(length) => (length, &[][..], length),
        Edit::Write(offset, data) => {
            let start = offset.unwrap_or(content.len() as u64);
            (start, data, start.saturating_add(data.len() as u64).max(content.len() as u64))
        }
    };
    if length > SCAN_LIMIT as u64 || shown.len() > SCAN_LIMIT {
        return Err(Errno::FBIG.into());
    }
    content.resize(length as usize, 0);
    content[start as usize..][..data.len()].copy_from_slice(data);
    if draft.waits && shown.starts_with(&content) {
        *state = if shown == content { State::Stored } else { State::Waiting(content) };
        return Ok(());
    }
    let stored = store(call, handle, draft, &content);
    match stored {
        Ok(()) => *state = State::Stored,
        Err(Error::Ask(_)) => *state = State::Asking(waiting),
        Err(_) => {}
    }
    stored
}

pub fn flush(call: &Call, number: u64) -> Result<()> {
    let handle = call.handles.lock().get(number);
    // A shell closes one copy of a descriptor before it writes to another.
    let has_begun =
        |draft: &Draft| !matches!(&*draft.state.lock(), State::Waiting(it) if it.is_empty());
    handle
        .filter(|it| it.draft.as_ref().is_some_and(has_begun))
        .map_or(Ok(()), |it| finish(call, &it))
}

/// Stores content that was shorter than the file, now that no more is coming.
pub fn finish(call: &Call, handle: &Handle) -> Result<()> {
    let Some(draft) = &handle.draft else { return Ok(()) };
    call.guard();
    let mut state = draft.state.lock();
    let State::Waiting(content) = &*state else { return Ok(()) };
    let stored = store(call, handle, draft, content);
    match stored {
        Ok(()) => *state = State::Stored,
        Err(Error::Ask(_)) => {}
        Err(_) => *state = State::Refused,
    }
    stored
}

fn shown(handle: &Handle) -> Result<Vec<u8>> {
    if let Some(masked) = &handle.masked {
        masked.lock().load(&handle.file.file())?;
    }
    Ok(handle.read(0, SCAN_LIMIT + 1)?)
}

fn store(call: &Call, handle: &Handle, draft: &Draft, content: &[u8]) -> Result<()> {
    let node = call.named(handle.node)?;
    let proposal = Proposal { facts: &call.facts(), path: &node.path, content };
    let permit = permit(call.verdict(&proposal, &node.path, Intent::Write))?;
    let store = call.stores.of(&permit);
    let (file, stat) = match draft.can_write {
        true => (Arc::clone(&handle.file), known(store.stat(&permit))?),
        false => known(store.open(&permit, OFlags::RDWR))?,
    };
    node.confirm(stat)?;
    let whole = match permit.filter() {
        Some(filter) => filter.restore(&read_at(&file.file(), 0, SCAN_LIMIT)?, content),
        None => Some(content.to_vec()),
    };
    let whole = whole.ok_or(Errno::ACCESS)?;
    file.change(whole.len() as u64, |file| {
        file.write_all_at(&whole, 0).and_then(|()| file.set_len(whole.len() as u64))
    })?;
    call.session.changes().edited(&permit, &stat, false);
    Ok(())
}
