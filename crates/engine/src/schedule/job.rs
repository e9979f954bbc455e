//! What the host threads of one launch share.

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock};

use ptxlab_ir::{Special, limits};

use super::geometry::Geometry;
use super::stall::Standstill;
use super::workspace::Workspace;
use crate::code::{Input, Program};
use crate::memory::GRANULE;
use crate::native::Compiled;
use crate::observe::LaunchObserver;
use crate::run::{Context, Strip};
use crate::{FaultKind, Kernel, Launch, STACK_BYTES, Threads, Waiting};

/// The most batches that a thread claims at once.
const MAX_CLAIM: u64 = 1024;

/// Why a launch ends early.
pub enum End {
    Fault(FaultKind, Vec<Threads>),
    Panic(Box<dyn Any + Send>),
}

#[derive(Default)]
pub struct State {
    end: Option<End>,
    pub standstill: Standstill,
    /// A number of finished batches, and how many host threads have found themselves stalled at it.
    stalled: (u64, usize),
}

/// Keeps what threads write often away from what they only read.
#[derive(Default)]
#[repr(align(128))]
struct Counters {
    claimed: AtomicU64,
    finished: AtomicU64,
    /// The batches that are set aside.
    resident: AtomicUsize,
    workers: AtomicUsize,
}

pub struct Job {
    pub kernel: Kernel,
    pub geometry: Geometry,
    pub dynamic_shared_bytes: u32,
    pub observer: Option<LaunchObserver>,
    pub workspace: Option<Workspace>,
    pub output: Mutex<Vec<u8>>,
    stack_bytes: u32,
    params: Vec<u8>,
    number: u32,
    threads: u64,
    native: OnceLock<Compiled>,
    ending: AtomicBool,
    counters: Counters,
    state: Mutex<State>,
    pub worker_left: Condvar,
}

impl Job {
    pub fn new(kernel: &Kernel, launch: &Launch, number: u32, threads: usize) -> Self {
        let geometry = Geometry::new(kernel, launch);
        // The gaps between the frames of a checked kernel must not make it overflow.
        let stretch = if kernel.memory().observer.checker().is_some() { 8 } else { 1 };
        Self {
            kernel: kernel.clone(),
            geometry,
            observer: LaunchObserver::new(kernel, kernel.program(geometry.variant), launch),
            dynamic_shared_bytes: launch.dynamic_shared_bytes,
            workspace: launch.cooperative.then(|| Workspace::new(kernel)).flatten(),
            output: Mutex::default(),
            stack_bytes: stretch * launch.stack_bytes.clamp(STACK_BYTES, limits::LOCAL_BYTES as u32),
            params: launch.params.into(),
            number,
            threads: threads as u64,
            native: OnceLock::new(),
            ending: AtomicBool::new(false),
            counters: Counters::default(),
            state: Mutex::default(),
            worker_left: Condvar::new(),
        }
    }

    pub fn program(&self) -> &Program {
        self.kernel.program(self.geometry.variant)
    }

    pub fn context(&self) -> Context<'_> {
        let program = self.program();
        let stack = if program.facts.uses_stack { self.stack_bytes } else { 0 };
        let local_bytes = (program.facts.frame_bytes + stack).next_multiple_of(GRANULE as u32);
        Context {
            program,
            native: &self.native,
            memory: self.kernel.memory(),
            constants: self.kernel.constants(),
            params: &self.params,
            local_bytes,
            output: &self.output,
        }
    }

    #[inline]
    pub fn input(&self, context: &Context, input: Input, strip: usize, lane: usize) -> u64 {
        let special = match input {
            Input::Special(special) => special,
            Input::Param { offset, size } => {
                // The last word may reach past the last parameter.
                let bytes = self.params.iter().skip(offset as usize).take(size as usize);
                return bytes.rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            }
        };
        let geometry = &self.geometry;
        u64::from(match special {
            Special::Thread(axis) => geometry.coordinate(geometry.thread(strip, lane).1, axis),
            Special::LinearThread => geometry.thread(strip, lane).1,
            Special::BlockInBatch => geometry.thread(strip, lane).0,
            Special::BlockSize(axis) => geometry.block[usize::from(axis)],
            Special::GridSize(axis) => geometry.grid[usize::from(axis)],
            Special::DynamicSharedStart => context.program.facts.dynamic_shared_start,
            Special::DynamicSharedSize => self.dynamic_shared_bytes,
            Special::StackEnd => context.local_bytes,
            Special::LaunchNumber => self.number,
            Special::Workspace(word) => self.workspace.as_ref().map_or(0, |it| (it.address >> (32 * word)) as u32),
            // Set as each batch starts.
            Special::Block(_) => 0,
        })
    }

    /// Notes that the launch runs this many more operations, and goes native if the kernel is hot. `strip` is the first
    /// of a block.
    pub fn warm(&self, ops: u64, strip: &Strip) {
        let (program, options) = (self.program(), self.kernel.options());
        if self.native.get().is_none() && program.native.warm(program, options.native, ops) {
            self.native.get_or_init(|| program.native.get(program, options.simd, self.geometry.block, strip));
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn unclaimed(&self) -> u64 {
        self.geometry.batches.saturating_sub(self.counters.claimed.load(Relaxed))
    }

    /// Takes the next batches.
    pub fn claim(&self) -> Range<u64> {
        // Runs of batches keep a thread on neighbouring memory, but blocks that wait for earlier ones must go in turn.
        let count = if self.program().polls { 1 } else { (self.unclaimed() / (4 * self.threads)).clamp(1, MAX_CLAIM) };

        let start = self.counters.claimed.fetch_add(count, Relaxed);
        start..(start + count).min(self.geometry.batches)
    }

    pub fn count_finished(&self, batches: u64) {
        if batches > 0 {
            self.counters.finished.fetch_add(batches, Relaxed);
        }
    }

    pub fn blocks_done(&self) -> u64 {
        let share = self.counters.finished.load(Relaxed) as f64 / self.geometry.batches as f64;
        (share * self.geometry.blocks() as f64) as u64
    }

    /// Notes that the caller's blocks get nowhere, and says whether that has been so for every host thread since a batch
    /// last finished. `noted_at` is the caller's own.
    pub fn all_stalled(&self, noted_at: &mut Option<u64>) -> bool {
        let mut state = self.state();
        let finished = self.counters.finished.load(Relaxed);
        if state.stalled.0 != finished {
            state.stalled = (finished, 0);
        }
        state.stalled.1 += usize::from(noted_at.replace(finished) != Some(finished));
        state.stalled.1 >= self.workers()
    }

    pub fn resident(&self) -> &AtomicUsize {
        &self.counters.resident
    }

    pub fn workers(&self) -> usize {
        self.counters.workers.load(Acquire)
    }

    pub fn join(&self) {
        let _state = self.state();
        self.counters.workers.fetch_add(1, Relaxed);
    }

    pub fn leave(&self, is_helper: bool) {
        let mut state = self.state();
        state.standstill.break_up();
        self.counters.workers.fetch_sub(1, Release);
        if is_helper {
            self.worker_left.notify_all();
        }
    }

    pub fn is_ending(&self) -> bool {
        self.ending.load(Relaxed)
    }

    /// Ends the launch. The first reason stands.
    pub fn end(&self, end: End) {
        self.state().end.get_or_insert(end);
        self.ending.store(true, Relaxed);
    }

    /// The epoch, if every host thread is stuck.
    pub fn standstill(&self) -> Option<u64> {
        let state = self.state();
        state.standstill.all_stuck(self.workers())
    }

    /// Tells a stop or a standstill where the threads of a block are, given what to say of those that can run.
    /// The earliest block stands.
    pub fn show(&self, threads: impl FnOnce(Waiting) -> Vec<Threads>) {
        let mut state = self.state();
        let (threads, shown) = match &mut state.end {
            Some(End::Fault(FaultKind::Stopped(_), shown)) => (threads(Waiting::No), shown),
            Some(End::Fault(FaultKind::Deadlock, shown))
                if shown.is_empty() || shown.iter().any(|some| some.waiting == Waiting::Polling) =>
            {
                (threads(Waiting::Polling), shown)
            }
            _ => return,
        };
        let order = |threads: &[Threads]| {
            threads.first().map_or([u32::MAX; 3], |first| [first.block[2], first.block[1], first.block[0]])
        };
        if order(&threads) < order(shown) {
            *shown = threads;
        }
    }

    pub fn take_end(&self) -> Option<End> {
        self.is_ending().then(|| self.state().end.take()).flatten()
    }
}
