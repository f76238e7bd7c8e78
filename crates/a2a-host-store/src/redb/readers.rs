//! A fixed few threads for reads. tokio's own pool grows to hundreds under load, each with its share of memory.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, mpsc},
};

use parking_lot::Mutex;
use tokio::sync::oneshot;

type Job = Box<dyn FnOnce() + Send>;

/// The threads end when this is dropped.
pub(super) struct Readers(mpsc::Sender<Job>);

impl Readers {
    pub(super) fn start() -> std::io::Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job>();
        let queue = Arc::new(Mutex::new(queue));
        // Two at least, so that one large task does not hold up every read.
        for _ in 0..std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 8) {
            let queue = queue.clone();
            let jobs = std::iter::from_fn(move || queue.lock().recv().ok());
            let serve = move || jobs.for_each(|job| drop(catch_unwind(AssertUnwindSafe(job))));
            std::thread::Builder::new().name("redb-reader".into()).spawn(serve)?;
        }
        Ok(Self(jobs))
    }

    /// Fails if `work` panics. It is skipped if nobody waits for it any more.
    pub(super) fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> oneshot::Receiver<T> {
        let (done, result) = oneshot::channel();
        let _ = self.0.send(Box::new(move || drop((!done.is_closed()).then(|| done.send(work())))));
        result
    }
}
