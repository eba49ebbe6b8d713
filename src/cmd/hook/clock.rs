//! The hook's time: how long it may wait, and what happens when judging takes too long.
//!
//! A host that has stopped waiting may run the call, so the hook always answers first.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::Arrival;
use crate::model::event::EventKind;
use crate::model::session::Link;
use crate::model::world::Timekeeper;
use crate::store::Store;

/// A tool gate that is still judging this long after it began escalates. The hosts wait 15 seconds.
const JUDGING: Duration = Duration::from_secs(7);
/// No wait for the store's lock goes on past this, and none is longer than the second.
const LAST_WAIT: Duration = Duration::from_secs(11);
const ONE_WAIT: Duration = Duration::from_secs(4);
/// All the waiting that there is time for when a session ends, for which the hosts allow 3 seconds, or once judging is overdue.
const BRIEF_WAIT: Duration = Duration::from_secs(1);

pub struct Clock {
    arrival: Arc<Arrival>,
    waits_end: Instant,
    /// Whoever takes it from true to false gives the answer.
    is_judging: Arc<AtomicBool>,
    needs_watchdog: Cell<bool>,
}

impl Clock {
    pub fn new(arrival: Arc<Arrival>, is_overdue: bool) -> Clock {
        let kind = &arrival.event.kind;
        let waits_end = match kind {
            _ if is_overdue => Instant::now() + BRIEF_WAIT,
            EventKind::SessionEnd => arrival.began + BRIEF_WAIT,
            _ => arrival.began + LAST_WAIT,
        };
        let needs_watchdog = Cell::new(kind.is_gate() && !is_overdue);
        Clock { arrival, waits_end, is_judging: Arc::default(), needs_watchdog }
    }

    /// How long the next wait for the store may take.
    pub fn patience(&self) -> Duration {
        self.waits_end.saturating_duration_since(Instant::now()).min(ONE_WAIT)
    }

    /// Runs `judge`. If the watchdog answers meanwhile, this never returns.
    pub fn watch<T>(&self, judge: impl FnOnce() -> T) -> T {
        self.is_judging.store(true, Ordering::SeqCst);
        let judged = judge();
        while !self.is_judging.swap(false, Ordering::SeqCst) {
            std::thread::park();
        }
        judged
    }

    /// A thread costs a twentieth of a quick call, so only a slow one gets it.
    fn start_watchdog(&self) {
        let (arrival, is_judging) = (self.arrival.clone(), self.is_judging.clone());
        let watch = move || {
            std::thread::sleep(JUDGING.saturating_sub(arrival.began.elapsed()));
            while !is_judging.swap(false, Ordering::SeqCst) {
                std::thread::sleep(Duration::from_millis(10));
            }
            super::answer_overdue(arrival);
        };
        // Without a thread, the limits on size still bound the work.
        std::thread::Builder::new().spawn(watch).ok();
    }
}

/// Answers the classifier's questions about time.
pub struct SessionClock<'a> {
    pub clock: &'a Clock,
    pub store: Option<&'a Store>,
    /// The session's newest record.
    pub newest: Link,
}

impl Timekeeper for SessionClock<'_> {
    fn calls_since(&self, since: Timestamp) -> Vec<Range<Timestamp>> {
        self.store.and_then(|store| store.shell_calls_since(&self.newest, since).ok()).unwrap_or_default()
    }

    fn long_work_ahead(&self) {
        if self.clock.needs_watchdog.take() {
            self.clock.start_watchdog();
        }
    }
}
