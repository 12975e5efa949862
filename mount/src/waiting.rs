//! Requests that wait for the user's answer, without holding up any thread.

use std::sync::Arc;

use foldhash::HashMap;
use fusejail_policy::engine::Question;
use fuser::{Errno, RequestId};
use parking_lot::Mutex;

use crate::callers::{Caller, is_dying};

/// Puts questions to the user.
pub trait Asker: Send + Sync {
    /// Returns at once. When the answer is in the session's policy, calls `answered`, which blocks
    /// while the request is tried again.
    fn ask(&self, question: Question, answered: Box<dyn FnOnce() + Send>);
}

/// Tries a request again or, given an error, fails it.
pub(crate) type Resume = Box<dyn FnOnce(Option<Errno>) + Send>;

#[derive(Clone, Default)]
pub(crate) struct Waiting(Arc<Mutex<HashMap<RequestId, (u32, Resume)>>>);

impl Waiting {
    pub fn defer(
        &self,
        asker: &dyn Asker,
        question: Question,
        id: RequestId,
        caller: &Caller,
        resume: Resume,
    ) {
        self.0.lock().insert(id, (caller.pid, resume));
        let waiting = self.clone();
        asker.ask(question, Box::new(move || waiting.resume(id, None)));
    }

    fn resume(&self, id: RequestId, error: Option<Errno>) {
        let waiter = self.0.lock().remove(&id);
        if let Some((_, resume)) = waiter {
            resume(error);
        }
    }

    /// Lets a killed process go. One that handles the signal keeps waiting, as it would on a disk:
    /// few programs expect `EINTR` from `open`. `EAGAIN` has fuser call this again later.
    pub fn interrupt(&self, id: RequestId) -> Result<(), Errno> {
        let pid = self.0.lock().get(&id).map(|(pid, _)| *pid);
        if !pid.is_some_and(is_dying) {
            return Err(Errno::EAGAIN);
        }
        self.resume(id, Some(Errno::EINTR));
        Ok(())
    }
}
