//! Bodies on their way through. None is ever held whole.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};

use crate::mask::Mask;
use crate::seats::Busy;

/// Told the length of each piece before it is passed on. Gives whether it may be.
pub type Meter = Box<dyn FnMut(u64) -> bool + Send>;

#[derive(Default)]
pub struct Relayed {
    source: Option<Incoming>,
    /// What follows the source, or stands in for it.
    last: Bytes,
    mask: Mask,
    meter: Option<Meter>,
    _busy: Option<Busy>,
}

impl Relayed {
    pub fn text(text: String) -> Self {
        Self { last: text.into(), ..Self::default() }
    }

    pub fn masked(source: Incoming, mask: Mask, busy: Busy) -> Self {
        Self { source: Some(source), mask, _busy: Some(busy), ..Self::default() }
    }

    pub fn metered(source: Incoming, meter: Option<Meter>) -> Self {
        Self { source: Some(source), meter, ..Self::default() }
    }
}

impl Body for Relayed {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        while let Some(source) = &mut self.source {
            let Some(frame) = ready!(Pin::new(source).poll_frame(cx)) else {
                (self.source, self.last) = (None, self.mask.finish().into());
                break;
            };
            // Trailers would pass unjudged and unmasked, so they are dropped.
            let Ok(mut data) = frame.map_err(io::Error::other)?.into_data() else { continue };
            if self.meter.as_mut().is_some_and(|meter| !meter(data.len() as u64)) {
                return Poll::Ready(Some(Err(io::ErrorKind::PermissionDenied.into())));
            }
            if !self.mask.is_empty() {
                data = self.mask.feed(&data).into();
            }
            if !data.is_empty() {
                return Poll::Ready(Some(Ok(Frame::data(data))));
            }
        }
        let last = std::mem::take(&mut self.last);
        Poll::Ready((!last.is_empty()).then(|| Ok(Frame::data(last))))
    }

    fn is_end_stream(&self) -> bool {
        let is_drained = |source: &Incoming| source.is_end_stream() && self.mask.is_empty();
        self.last.is_empty() && self.source.as_ref().is_none_or(is_drained)
    }

    fn size_hint(&self) -> SizeHint {
        // Masking keeps the length, and this is asked before anything is held back.
        self.source.as_ref().map_or(SizeHint::with_exact(self.last.len() as u64), Body::size_hint)
    }
}
