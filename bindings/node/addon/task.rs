//! Running the policy's futures without a runtime.

use std::future::Future;
use std::task::{Context, Poll, Waker};
use std::thread;

use napi::Env;
use napi::bindgen_prelude::{Either, Object, ToNapiValue};

use crate::convert::thrown;

/// A value, or a promise of it.
pub type Eventually<'env, T> = Either<T, Object<'env>>;

/// Gives the result at once, unless `work` has to wait for an answer.
///
/// It then waits on a thread of its own: in libuv's small pool, a few open questions would starve
/// the file operations of the very function that is to answer them.
pub fn start<T: ToNapiValue + Send + 'static>(
    env: &Env,
    work: impl Future<Output = fusejail_policy::Result<T>> + Send + 'static,
) -> napi::Result<Eventually<'_, T>> {
    let mut work = Box::pin(work);
    if let Poll::Ready(result) = work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        return result.map(Either::A).map_err(thrown);
    }
    let (deferred, promise) = env.create_deferred()?;
    thread::Builder::new().name("fusejail".into()).spawn(move || {
        let result = futures::executor::block_on(work);
        deferred.resolve(move |_| result.map_err(thrown));
    })?;
    Ok(Either::B(promise))
}
