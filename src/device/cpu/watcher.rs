//! Answers the engine's questions during a launch: whether to stop, and whether a wait can still end.

use std::time::{Duration, Instant};

use ptxlab_engine::Watcher;

use super::{Mark, Scheduler};
use crate::device::options::Supervision;
use crate::device::{Error, Progress, StopReason};

/// With several streams, another host thread may be about to queue the write that a kernel waits for.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct LaunchWatcher<'a> {
    scheduler: &'a Scheduler,
    mark: Mark,
    supervision: Supervision<'a>,
    /// Whether the launch was stopped only because the device had failed or was dropped.
    abandoned: bool,
    /// Since when nothing else could run, and how much work had finished by then.
    alone_since: Option<(Instant, u64)>,
}

impl<'a> LaunchWatcher<'a> {
    pub fn new(scheduler: &'a Scheduler, mark: Mark) -> Self {
        Self { scheduler, mark, supervision: Supervision::new(&scheduler.options), abandoned: false, alone_since: None }
    }

    pub fn failed(&self, error: &Error) {
        self.scheduler.output.flush(&self.scheduler.options);
        if !self.abandoned {
            self.supervision.failed(error);
        }
    }
}

impl Watcher for LaunchWatcher<'_> {
    fn poll(&mut self, progress: Progress) -> Option<StopReason> {
        self.supervision.poll(progress).or_else(|| {
            self.abandoned = self.scheduler.is_halted();
            self.abandoned.then_some(StopReason::Interrupted)
        })
    }

    fn print(&mut self, text: &[u8]) {
        self.scheduler.output.add(text, &self.scheduler.options);
    }

    fn others_may_write(&mut self) -> bool {
        let queues = &self.scheduler.lock().queues;
        let host_may_write = !queues.is_awaited(self.mark) || self.scheduler.engine.memory().has_host_visible();
        if host_may_write || !queues.runs_alone(self.mark) {
            self.alone_since = None;
            return true;
        }
        match self.alone_since {
            Some((since, finished)) if finished == queues.finished => {
                self.scheduler.has_several_streams() && since.elapsed() < PATIENCE
            }
            // The write may have come after the kernel last looked, so it must look once more.
            _ => {
                self.alone_since = Some((Instant::now(), queues.finished));
                true
            }
        }
    }
}
