//! What the launching thread does beside running blocks: calling in helpers, and keeping the watcher informed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Pool;
use super::job::{End, Job};
use crate::{FaultKind, Progress, Watcher};

/// Waking helpers pays for a launch that runs this long, or that has this many operations even without loops.
const RECRUIT_AFTER: Duration = Duration::from_micros(20);
const RECRUIT_AT_OPS: u64 = 8_000;
const POLL_INTERVAL: Duration = Duration::from_millis(1);
/// How long the launching thread spins for the helpers' last blocks before it sleeps.
const SPIN: Duration = Duration::from_micros(200);

pub struct Lead<'l> {
    job: &'l Arc<Job>,
    pool: &'l Pool,
    watcher: &'l mut dyn Watcher,
    started: Instant,
    next_poll: Duration,
    pub recruited: bool,
    /// The epoch in which a standstill is a deadlock.
    doubted_epoch: Option<u64>,
}

impl<'l> Lead<'l> {
    pub fn new(job: &'l Arc<Job>, pool: &'l Pool, watcher: &'l mut dyn Watcher) -> Self {
        let mut lead = Self {
            job,
            pool,
            watcher,
            started: Instant::now(),
            next_poll: POLL_INTERVAL,
            recruited: false,
            doubted_epoch: None,
        };
        let ops_per_batch = (job.program().ops.len() * job.geometry.strips()) as u64;
        if job.geometry.batches.saturating_mul(ops_per_batch) >= RECRUIT_AT_OPS {
            lead.recruit(job.geometry.batches - 1);
        }
        lead
    }

    fn recruit(&mut self, batches: u64) {
        self.recruited = true;
        self.pool.recruit(self.job, batches);
    }

    pub fn tick(&mut self) {
        let elapsed = self.started.elapsed();
        if !self.recruited && elapsed >= RECRUIT_AFTER {
            self.recruit(self.job.unclaimed());
        }
        if elapsed >= self.next_poll {
            self.next_poll = elapsed + POLL_INTERVAL;
            self.hand_over_output();
            let progress =
                Progress { elapsed, blocks_done: self.job.blocks_done(), blocks: self.job.geometry.blocks() };
            if let Some(reason) = self.watcher.poll(progress) {
                self.job.end(End::Fault(FaultKind::Stopped(reason), Vec::new()));
            }
            self.check_for_deadlock();
        }
    }

    pub fn hand_over_output(&mut self) {
        let text = std::mem::take(&mut *self.job.output.lock().unwrap());
        if !text.is_empty() {
            self.watcher.print(&text);
        }
    }

    /// It takes two standstills in a row, since the host may have written just before it said that it will not.
    fn check_for_deadlock(&mut self) {
        let all_stuck = self.job.standstill();
        let Some(epoch) = all_stuck.filter(|_| !self.watcher.others_may_write()) else { return };
        if self.doubted_epoch == Some(epoch) {
            return self.job.end(End::Fault(FaultKind::Deadlock, Vec::new()));
        }
        self.job.state().standstill.break_up();
        self.doubted_epoch = Some(epoch + 1);
    }

    pub fn wait_for_helpers(&mut self) {
        if !self.recruited {
            return;
        }
        self.pool.dismiss(self.job);
        let waiting_since = Instant::now();
        while self.job.workers() > 0 {
            self.tick();
            if waiting_since.elapsed() > SPIN {
                drop(
                    self.job
                        .worker_left
                        .wait_timeout_while(self.job.state(), POLL_INTERVAL, |_| self.job.workers() > 0),
                );
            }
        }
    }
}
