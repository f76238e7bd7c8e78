//! Work that must finish even if whoever asked for it goes away.

use std::task::{Context, Poll, Waker};

use tokio::task::JoinHandle;

/// Runs `work` here until it first waits, and the rest as a task of its own. Work that never waits, which is most
/// work on the memory store, then costs no task and no wake-up.
pub(crate) fn start<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> Result<T, JoinHandle<T>> {
    let mut work = Box::pin(work);
    // A new task is always polled once, which replaces this waker.
    match work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(done) => Ok(done),
        Poll::Pending => Err(tokio::spawn(work)),
    }
}

/// Starts `work` and waits for it. Dropping the returned future does not stop it.
pub(crate) fn finish<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> impl Future<Output = T> {
    let started = start(work);
    async {
        match started {
            Ok(done) => done,
            Err(task) => task.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())),
        }
    }
}
