//! Requests that wait for the user's answer, without holding up any thread.

use std::sync::Arc;

use foldhash::HashMap;
use fusejail_policy::asking::{Asker, Topic};
use fuser::{Errno, RequestId};
use parking_lot::Mutex;

use crate::callers::is_dying;

/// Tries a request again or, given an error, fails it.
pub(crate) type Resume = Box<dyn FnOnce(Option<Errno>) + Send>;

#[derive(Clone, Default)]
pub(crate) struct Waiting(Arc<Mutex<HashMap<RequestId, (u32, Resume)>>>);

impl Waiting {
    pub fn defer(
        &self,
        asker: &dyn Asker,
        topic: Box<dyn Topic>,
        id: RequestId,
        pid: u32,
        resume: Resume,
    ) {
        self.0.lock().insert(id, (pid, resume));
        let waiting = self.clone();
        asker.ask(topic, Box::new(move |_| waiting.resume(id, None)));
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
