//! A batch in progress: its strips, shared memory and barriers. It is set up once and then runs batch after batch.

use std::hash::{Hash, Hasher};

use ptxlab_ir::{Polling, address_space};
use ptxlab_ptx::Space;

use super::job::Job;
use crate::FaultKind;
use crate::memory::{GRANULE, Region};
use crate::run::barrier::Barriers;
use crate::run::{Context, Outcome, Position, Strip};

/// About what a strip does between two ticks.
const OPS_PER_TICK: u64 = 3000;

/// Why a block stopped running.
pub enum Pause {
    Finished,
    /// Its threads went round loops for long enough; the least polling of those was of this kind.
    Yielded(Polling),
    /// `tick` said to stop.
    Interrupted,
    /// All its threads wait for each other.
    Deadlocked,
    /// A lane of this strip faulted.
    Faulted(usize, Box<(FaultKind, Position)>),
}

pub struct Block {
    /// The index of the batch's first block.
    pub index: [u32; 3],
    pub strips: Vec<Strip>,
    barriers: Box<Barriers>,
    shared: Region,
}

impl Block {
    pub fn new(job: &Job, context: &Context) -> Self {
        let facts = &context.program.facts;
        let size =
            (u64::from(facts.dynamic_shared_start) + u64::from(job.dynamic_shared_bytes)).next_multiple_of(GRANULE);
        let shared = facts.block_cooperates.then(|| Region::allocate(size, 64).expect("memory for a block"));
        let shared = shared.unwrap_or_default().seen_at(address_space::SHARED, Space::Shared);
        let count = job.geometry.strips();
        let strip = |strip| {
            Strip::new(context, job.geometry.lanes(strip), count == 1, shared.clone(), |input, lane| {
                job.input(context, input, strip, lane)
            })
        };
        let mut strips: Vec<_> = (0..count).map(strip).collect();
        job.observer.iter().for_each(|observer| observer.attach(&mut strips, &shared, context));
        Self { index: [0; 3], strips, barriers: Box::default(), shared }
    }

    pub fn start(&mut self, job: &Job, context: &Context, batch: u64) {
        let (index, lanes) = job.geometry.batch(batch);
        self.index = index;
        self.barriers.reset();
        self.strips.iter_mut().for_each(|strip| strip.start(context, index, lanes));
    }

    /// Runs each strip as far as it goes, in turn. `tick` is called now and then, and says whether to go on.
    pub fn run(&mut self, job: &Job, context: &Context, mut tick: impl FnMut() -> bool) -> Pause {
        loop {
            for (number, strip) in self.strips.iter_mut().enumerate() {
                loop {
                    match strip.run(context) {
                        Outcome::Idle => break,
                        Outcome::Tick if tick() => {
                            if number == 0 {
                                job.warm(OPS_PER_TICK, strip);
                            }
                        }
                        Outcome::Tick => return Pause::Interrupted,
                        Outcome::Fault(fault) => return Pause::Faulted(number, fault),
                    }
                }
            }
            if self.strips.iter().all(|strip| strip.live().is_empty()) {
                return Pause::Finished;
            }
            if !self.barriers.settle(&mut self.strips, context) {
                return self.strips.iter_mut().filter_map(Strip::wake).min().map_or(Pause::Deadlocked, Pause::Yielded);
            }
        }
    }

    /// Whether it may have changed global memory or read the clock since the last call.
    pub fn take_changed_world(&mut self) -> bool {
        self.strips.iter_mut().fold(false, |any, strip| std::mem::take(&mut strip.changed_world) | any)
    }

    /// Feeds all that decides what it does next to `hasher`, but for global memory.
    pub fn hash(&mut self, context: &Context, hasher: &mut impl Hasher) {
        self.barriers.hash(hasher);
        self.strips.iter_mut().for_each(|strip| strip.hash(context, hasher));
        if let Some(window) = self.shared.window(self.shared.start(), self.shared.size()) {
            (0..window.size()).step_by(8).for_each(|offset| hasher.write_u64(window.read(offset)));
        }
    }
}
