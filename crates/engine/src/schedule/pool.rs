//! Host threads that help with launches. A launch never depends on them: they join in if they are free.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use super::job::Job;
use super::worker;

/// How long a helper stays awake for the next launch, which often follows at once.
const SPIN: Duration = Duration::from_micros(100);

#[derive(Default)]
struct Queue {
    /// A job for each helper that is wanted.
    calls: VecDeque<Arc<Job>>,
    started: usize,
    asleep: usize,
    /// Threads do not survive a fork, so the counts hold for this process only.
    process: u32,
    closed: bool,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    called: Condvar,
    /// Whether `calls` has any, for spinning without the lock.
    has_calls: AtomicBool,
}

pub struct Pool {
    shared: Arc<Shared>,
    helpers: usize,
}

impl Pool {
    pub fn new(helpers: usize) -> Self {
        Self { shared: Arc::default(), helpers }
    }

    pub fn helpers(&self) -> usize {
        self.helpers
    }

    /// Asks up to `wanted` helpers to join `job`.
    pub(super) fn recruit(&self, job: &Arc<Job>, wanted: u64) {
        let wanted = wanted.min(self.helpers as u64) as usize;
        if wanted == 0 {
            return;
        }
        let mut queue = self.shared.queue.lock().unwrap();
        if queue.process != std::process::id() {
            *queue = Queue { process: std::process::id(), ..Queue::default() };
        }
        queue.calls.extend(std::iter::repeat_n(job, wanted).cloned());
        self.shared.has_calls.store(true, Relaxed);
        while queue.started < wanted {
            let shared = self.shared.clone();
            if std::thread::Builder::new().name("ptxlab".into()).spawn(move || help(&shared)).is_err() {
                break;
            }
            queue.started += 1;
        }
        let sleepers = queue.asleep.min(wanted);
        drop(queue);
        (0..sleepers).for_each(|_| self.shared.called.notify_one());
    }

    /// Takes back the calls for `job` that no helper has answered.
    pub(super) fn dismiss(&self, job: &Arc<Job>) {
        let mut queue = self.shared.queue.lock().unwrap();
        queue.calls.retain(|call| !Arc::ptr_eq(call, job));
        self.shared.has_calls.store(!queue.calls.is_empty(), Relaxed);
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.queue.lock().unwrap().closed = true;
        self.shared.called.notify_all();
    }
}

fn help(shared: &Shared) {
    loop {
        let idle_since = Instant::now();
        while !shared.has_calls.load(Relaxed) && idle_since.elapsed() < SPIN {
            std::hint::spin_loop();
        }
        let mut queue = shared.queue.lock().unwrap();
        queue.asleep += 1;
        queue = shared.called.wait_while(queue, |queue| queue.calls.is_empty() && !queue.closed).unwrap();
        queue.asleep -= 1;
        let Some(job) = queue.calls.pop_front() else { return };
        shared.has_calls.store(!queue.calls.is_empty(), Relaxed);
        drop(queue);
        worker::work(&job, None);
    }
}
