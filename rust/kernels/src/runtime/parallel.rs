//! Threads over a batch.
//!
//! Helpers live only as long as the call that starts them, so there is no pool for a forked
//! child to wait on, and callers on different threads never queue behind each other.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use crate::runtime::error::within;
use crate::{Error, Result};

/// A helper takes tens of microseconds to start, so each must have this much to do.
const NANOS_PER_THREAD: usize = 150_000;
const POLL_INTERVAL: Duration = Duration::from_millis(100);

static THREADS: AtomicUsize = AtomicUsize::new(0);
static INTERRUPT_HOOK: OnceLock<fn() -> bool> = OnceLock::new();

pub fn set_num_threads(count: usize) -> Result<()> {
    within("the number of threads", count, 1..=1024)?;
    THREADS.store(count, Relaxed);
    Ok(())
}

/// The count last set, else `OMP_NUM_THREADS`, else the usable cores.
pub fn num_threads() -> usize {
    if THREADS.load(Relaxed) == 0 {
        let asked = std::env::var("OMP_NUM_THREADS").ok();
        let asked = asked.and_then(|text| text.split(',').next()?.trim().parse().ok());
        let count = asked.or_else(|| thread::available_parallelism().ok());
        THREADS.store(count.map_or(1, usize::from), Relaxed);
    }
    THREADS.load(Relaxed)
}

/// Long calls ask `hook` on the calling thread, ten times a second, whether to stop.
pub fn set_interrupt_hook(hook: fn() -> bool) {
    INTERRUPT_HOOK.get_or_init(|| hook);
}

thread_local! {
    static POLLED: Cell<Instant> = Cell::new(Instant::now());
    /// Set on each thread of a running batch, and raised when one of them fails.
    static ABANDONED: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) };
    static IS_HELPER: Cell<bool> = const { Cell::new(false) };
}

/// Fails if the work in hand should stop. Long loops call this now and then.
pub(crate) fn checkpoint() -> Result<()> {
    let mut stop =
        ABANDONED.with_borrow(|flag| flag.as_ref().is_some_and(|flag| flag.load(Relaxed)));
    if !stop && !IS_HELPER.get() && POLLED.get().elapsed() >= POLL_INTERVAL {
        POLLED.set(Instant::now());
        stop = INTERRUPT_HOOK.get().is_some_and(|hook| hook());
    }
    if stop { Err(Error::Interrupted) } else { Ok(()) }
}

/// Runs `work` on every item, with one `scratch` per thread, and stops at the first error.
///
/// `item_nanos` is a rough cost, which only decides how many threads are worth starting.
/// A batch inside a threaded batch stays on its thread.
pub(crate) fn for_each<I, W>(
    items: I,
    item_nanos: usize,
    scratch: impl Fn() -> W + Sync,
    work: impl Fn(&mut W, I::Item) -> Result<()> + Sync,
) -> Result<()>
where
    I: ExactSizeIterator + Send,
{
    let worthwhile = items.len().saturating_mul(item_nanos) / NANOS_PER_THREAD;
    let threads = num_threads().min(items.len()).min(worthwhile);
    let queue = Mutex::new(items);
    let drain = || {
        let mut scratch = scratch();
        let mut items = std::iter::from_fn(|| queue.lock().ok()?.next());
        items.try_for_each(|item| work(&mut scratch, item).and_then(|()| checkpoint()))
    };
    if threads <= 1 || ABANDONED.with_borrow(Option::is_some) {
        return drain();
    }
    let (abandoned, failure) = (Arc::new(AtomicBool::new(false)), OnceLock::new());
    let share = |is_helper| {
        IS_HELPER.set(is_helper);
        ABANDONED.set(Some(abandoned.clone()));
        if let Err(error) = drain() {
            failure.get_or_init(|| error);
            abandoned.store(true, Relaxed);
        }
        ABANDONED.set(None);
    };
    thread::scope(|scope| {
        for _ in 1..threads {
            // If the system refuses a thread, the others take its share.
            let _ = thread::Builder::new().spawn_scoped(scope, || share(true));
        }
        share(false);
    });
    failure.into_inner().map_or(Ok(()), Err)
}
