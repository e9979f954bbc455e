//! One host thread's part in a launch.

use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;

use ptxlab_ir::Polling;

use super::block::{Block, Pause};
use super::job::{End, Job};
use super::lead::Lead;
use super::report;
use super::stall::CycleFinder;
use crate::run::Context;
use crate::simd::DefaultFloatMode;
use crate::{FaultKind, Waiting};

/// The batches between looks at the clock, once that is no longer about recruiting.
const BATCHES_PER_TICK: u64 = 16;
/// The turns that waiting blocks get, in all, before more blocks are started for them to wait for.
const TURNS_BEFORE_ADMITTING: usize = 64;
/// Looking for a deadlock costs many turns, so only one turn in this many does, on average.
const TURNS_PER_LOOK: usize = 64;

/// Runs batches of `job` until none is left or the launch ends.
pub fn work(job: &Job, lead: Option<&mut Lead>) {
    let _mode = DefaultFloatMode::enter();
    let is_helper = lead.is_none();
    job.join();
    let mut worker = Worker {
        job,
        context: job.context(),
        lead,
        claimed: 0..0,
        finished: 0,
        resident: Vec::new(),
        spare: Vec::new(),
    };
    if let Err(payload) = catch_unwind(AssertUnwindSafe(|| worker.run())) {
        job.end(End::Panic(payload));
    }
    // Observers hand over their results as their blocks go.
    drop(worker);
    job.leave(is_helper);
}

struct Worker<'w, 'l> {
    job: &'w Job,
    context: Context<'w>,
    lead: Option<&'w mut Lead<'l>>,
    claimed: Range<u64>,
    /// The finished batches that the job has not been told of.
    finished: u64,
    /// Blocks that were set aside, in the order that they started.
    resident: Vec<Block>,
    spare: Vec<Block>,
}

/// Says whether the launch goes on.
fn tick(job: &Job, lead: &mut Option<&mut Lead>) -> bool {
    if let Some(lead) = lead {
        lead.tick();
    }
    !job.is_ending()
}

impl Worker<'_, '_> {
    fn run(&mut self) {
        while !self.job.is_ending() && self.start_next() {
            if !self.resident.is_empty() {
                self.nurse();
            }
        }
        if let Some(block) = self.resident.first() {
            self.job.show(|waiting| report::whole_block(self.job, block, waiting));
        }
    }

    /// Starts a batch and runs it until it ends or yields. Says whether there was one.
    fn start_next(&mut self) -> bool {
        if self.claimed.is_empty() {
            self.job.count_finished(std::mem::take(&mut self.finished));
            self.claimed = self.job.claim();
        }
        let Some(batch) = self.claimed.next() else { return false };
        let mut block = self.spare.pop().unwrap_or_else(|| Block::new(self.job, &self.context));
        if batch == 0 {
            let ops_per_batch = (self.context.program.ops.len() * block.strips.len()) as u64;
            self.job.warm(self.job.geometry.batches.saturating_mul(ops_per_batch), &block.strips[0]);
        }
        block.start(self.job, &self.context, batch);
        let due = batch % BATCHES_PER_TICK == BATCHES_PER_TICK - 1
            || batch > 0 && self.lead.as_ref().is_some_and(|lead| !lead.recruited);
        let finished = (!due || tick(self.job, &mut self.lead)) && self.turn(&mut block).is_none();
        if finished {
            self.spare.push(block);
        } else {
            self.job.resident().fetch_add(1, Relaxed);
            self.resident.push(block);
        }
        true
    }

    /// Runs a block for a while. Unless it finishes, gives the kind of loop that it is in.
    fn turn(&mut self, block: &mut Block) -> Option<Polling> {
        let pause = block.run(self.job, &self.context, || {
            // Slow blocks would otherwise show no progress until the next claim.
            self.job.count_finished(std::mem::take(&mut self.finished));
            tick(self.job, &mut self.lead)
        });
        match pause {
            Pause::Finished => {
                self.finished += 1;
                return None;
            }
            Pause::Yielded(polling) => return Some(polling),
            Pause::Interrupted => {}
            Pause::Deadlocked => {
                self.job.end(End::Fault(FaultKind::Deadlock, report::whole_block(self.job, block, Waiting::No)))
            }
            Pause::Faulted(strip, fault) => {
                let (kind, position) = *fault;
                self.job.end(End::Fault(kind, report::threads(self.job, block.index, [(strip, position)])));
            }
        }
        Some(Polling::Never)
    }

    /// Gives the resident blocks turns, and starts more if that gets them nowhere, until all have finished.
    fn nurse(&mut self) {
        let (mut fruitless_rounds, mut cycles) = (0usize, CycleFinder::default());
        let (mut changed_world, mut stalled_at) = (true, None);
        while !self.resident.is_empty() && tick(self.job, &mut self.lead) {
            let count = self.resident.len();
            for mut block in std::mem::take(&mut self.resident) {
                let polling = if self.job.is_ending() { Some(Polling::Never) } else { self.turn(&mut block) };
                // A loop that polls nothing is busy, however pointlessly.
                changed_world |= block.take_changed_world() || polling.is_none_or(|polling| polling == Polling::Never);
                (if polling.is_some() { &mut self.resident } else { &mut self.spare }).push(block);
            }
            if self.resident.len() < count {
                self.job.resident().fetch_sub(count - self.resident.len(), Relaxed);
                self.job.count_finished(std::mem::take(&mut self.finished));
                fruitless_rounds = 0;
                continue;
            }
            fruitless_rounds += 1;
            if fruitless_rounds < 2 || fruitless_rounds * count < TURNS_BEFORE_ADMITTING {
                continue;
            }
            // While another thread is busy, it most likely runs the block that these wait for.
            if self.job.all_stalled(&mut stalled_at) && self.admit(count) {
                (fruitless_rounds, changed_world) = (0, true);
            } else if fruitless_rounds.is_multiple_of(TURNS_PER_LOOK.div_ceil(count.isqrt())) {
                self.look_for_standstill(&mut cycles, std::mem::take(&mut changed_world));
            }
        }
    }

    /// Starts up to `count` more batches, if there is room. Says whether it started any.
    fn admit(&mut self, count: usize) -> bool {
        let mut started = 0;
        while started < count
            && !self.job.is_ending()
            && self.job.resident().load(Relaxed) < self.job.geometry.max_resident()
            && (self.job.unclaimed() > 0 || !self.claimed.is_empty())
            && self.start_next()
        {
            started += 1;
        }
        started > 0
    }

    fn look_for_standstill(&mut self, cycles: &mut CycleFinder, changed_world: bool) {
        if changed_world {
            return self.job.state().standstill.break_up();
        }
        let mut hasher = DefaultHasher::new();
        self.resident.iter_mut().for_each(|block| block.hash(&self.context, &mut hasher));
        cycles.observe(&mut self.job.state().standstill, hasher.finish());
        // What it waits for may need this core.
        std::thread::yield_now();
    }
}
