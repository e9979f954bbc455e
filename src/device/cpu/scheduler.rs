//! Decides which thread runs the streams' work.
//!
//! A thread that waits for work runs it, so a launch and its wait cost no system call. A timer thread looks for work
//! that nobody has come for, and starts a runner thread on it. Both end when they have nothing to do.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::Duration;

use ptxlab_engine::{self as engine, Engine, Memory, MemoryError};

use super::output::Output;
use super::queues::{Mark, Queues, Work};
use super::watcher::LaunchWatcher;
use crate::device::{Error, Options, Result, StreamId};

/// Work gets a runner when it has been ready for one to two ticks.
const TICK: Duration = Duration::from_millis(1);
/// The timer ends after this many ticks without new or waiting work.
const IDLE_TICKS: u32 = 50;
/// Whoever makes a queue longer than this waits for it, which bounds the memory. A GPU's driver does so sooner.
const LONGEST_QUEUE: usize = 16384;
/// CUDA's default.
const DEFAULT_STACK_BYTES: u32 = 1024;

pub(crate) struct Scheduler {
    pub(super) engine: Engine,
    pub(super) options: Options,
    pub(super) output: Output,
    /// The stack that launches ask for each thread.
    pub stack_bytes: AtomicU32,
    state: Mutex<State>,
    progressed: Condvar,
    /// The first failure, which ends the device's life.
    fault: OnceLock<Error>,
    halted: AtomicBool,
    streams_created: AtomicU64,
}

#[derive(Default)]
pub(super) struct State {
    pub queues: Queues,
    /// Threads waiting on `progressed`. Notifying costs a system call even when there are none.
    sleepers: usize,
    timer_runs: bool,
    runner_starting: bool,
}

type Guard<'a> = MutexGuard<'a, State>;

impl Scheduler {
    pub(super) fn new(engine: Engine, options: Options) -> Arc<Self> {
        Arc::new(Self {
            engine,
            options,
            output: Output::default(),
            stack_bytes: AtomicU32::new(DEFAULT_STACK_BYTES),
            state: Mutex::default(),
            progressed: Condvar::new(),
            fault: OnceLock::new(),
            halted: AtomicBool::new(false),
            streams_created: AtomicU64::new(0),
        })
    }

    pub fn create_stream(&self, blocking: bool) -> StreamId {
        StreamId { number: self.streams_created.fetch_add(1, Relaxed) + 1, blocking }
    }

    /// The fault, once there has been one.
    pub fn health(&self) -> Result<()> {
        self.fault.get().cloned().map_or(Ok(()), Err)
    }

    /// What new work on `stream` would wait for.
    pub fn pending(&self, stream: StreamId) -> Vec<Mark> {
        self.lock().queues.pending(stream).collect()
    }

    /// The ends of all streams.
    pub fn all_pending(&self) -> Vec<Mark> {
        self.lock().queues.all_pending().collect()
    }

    /// Does something in its turn on a stream: at once if nothing is pending, and otherwise at the mark it gives.
    pub fn perform(
        self: &Arc<Self>,
        stream: StreamId,
        operation: impl FnOnce(&Memory) -> Result<(), MemoryError> + Send + 'static,
    ) -> Result<Option<Mark>> {
        if !self.pending(stream).is_empty() {
            return self.submit(stream, Work::Operation(Box::new(operation))).map(Some);
        }
        self.health()?;
        operation(self.engine.memory())?;
        Ok(None)
    }

    /// Calls the program in its turn on a stream. That is never at once, since it may wait for the caller.
    pub fn call(self: &Arc<Self>, stream: StreamId, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        let operation = |_: &Memory| {
            callback();
            Ok(())
        };
        self.submit(stream, Work::Operation(Box::new(operation))).map(drop)
    }

    /// Holds a stream up until `mark` is reached.
    pub fn hold(self: &Arc<Self>, stream: StreamId, mark: Mark) -> Result<()> {
        self.submit(stream, Work::Await(mark)).map(drop)
    }

    pub(super) fn submit(self: &Arc<Self>, stream: StreamId, work: Work) -> Result<Mark> {
        let mut state = self.lock();
        self.health()?;
        let (mark, length) = state.queues.push(stream, work);
        if !state.timer_runs {
            state.timer_runs = self.spawn("ptxlab timer", Self::tick);
        }
        drop(state);
        if length > LONGEST_QUEUE {
            self.wait(&[mark])?;
        }
        Ok(mark)
    }

    /// Returns when all the marks are reached.
    pub fn wait(&self, marks: &[Mark]) -> Result<()> {
        let mut state = self.lock();
        for &mark in marks {
            while !state.queues.is_reached(mark) {
                let next = state.queues.demand(mark);
                if let Some(work) = state.queues.start(next) {
                    state = self.run(state, next, work);
                } else {
                    state.sleepers += 1;
                    state = self.progressed.wait(state).unwrap_or_else(PoisonError::into_inner);
                    state.sleepers -= 1;
                }
            }
        }
        drop(state);
        self.output.flush(&self.options);
        self.health()
    }

    /// Whether all the marks are reached. The asker runs nothing, because a kernel may be waiting for it.
    pub fn query(self: &Arc<Self>, marks: &[Mark]) -> Result<bool> {
        let mut state = self.lock();
        self.health()?;
        let reached = marks.iter().all(|&mark| state.queues.is_reached(mark));
        if !reached && state.queues.ready().next().is_some() {
            self.start_runner(&mut state);
        }
        drop(state);
        if reached {
            self.output.flush(&self.options);
        }
        Ok(reached)
    }

    /// Drops the queued work and stops the running launches.
    pub(super) fn halt(&self) {
        self.halted.store(true, Relaxed);
        self.lock().queues.clear();
    }

    pub(super) fn is_halted(&self) -> bool {
        self.halted.load(Relaxed)
    }

    pub(super) fn has_several_streams(&self) -> bool {
        self.streams_created.load(Relaxed) > 0
    }

    pub(super) fn lock(&self) -> Guard<'_> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs started work, with the lock released meanwhile.
    fn run(&self, state: Guard<'_>, mark: Mark, work: Work) -> Guard<'_> {
        drop(state);
        // After a panic the work must still finish, or its waiters would sleep for ever.
        if let Err(error) = catch_unwind(AssertUnwindSafe(|| self.execute(mark, work))).unwrap_or(Err(Error::Internal))
        {
            self.fault.get_or_init(|| error);
            self.halt();
        }
        let mut state = self.lock();
        state.queues.finish(mark);
        if state.sleepers > 0 {
            self.progressed.notify_all();
        }
        state
    }

    fn execute(&self, mark: Mark, work: Work) -> Result<()> {
        match work {
            Work::Await(_) => Ok(()),
            Work::Operation(operation) => Ok(operation(self.engine.memory())?),
            Work::Launch(kernel, shape, params) => {
                let (grid, block) = (shape.grid.0, shape.block.0);
                let launch = engine::Launch {
                    grid,
                    block,
                    dynamic_shared_bytes: shape.shared,
                    params: &params,
                    stack_bytes: self.stack_bytes.load(Relaxed),
                    cooperative: shape.cooperative,
                };
                let mut watcher = LaunchWatcher::new(self, mark);
                let result = self.engine.launch(&kernel, &launch, &mut watcher);
                result.map_err(|fault| Error::Fault(fault.into())).inspect_err(|error| watcher.failed(error))
            }
        }
    }

    /// The timer thread.
    fn tick(self: Arc<Self>) {
        let (mut issued, mut idle_ticks) = (0, 0);
        loop {
            let mut state = self.lock();
            if state.queues.has_ready_from(issued) {
                self.start_runner(&mut state);
            }
            let active = state.queues.issued != issued || state.queues.has_unstarted();
            idle_ticks = if active { 0 } else { idle_ticks + 1 };
            if idle_ticks > IDLE_TICKS || self.is_halted() {
                state.timer_runs = false;
                return;
            }
            issued = state.queues.issued;
            drop(state);
            thread::sleep(TICK);
        }
    }

    fn start_runner(self: &Arc<Self>, state: &mut State) {
        if !state.runner_starting {
            state.runner_starting = self.spawn("ptxlab stream", Self::drain);
        }
    }

    /// A runner thread. Past its first piece of work, it leaves to a waiting thread what that waits for.
    fn drain(self: Arc<Self>) {
        let mut state = self.lock();
        state.runner_starting = false;
        let mut next = state.queues.ready().next();
        while let Some((mark, work)) = next.and_then(|mark| Some((mark, state.queues.start(mark)?))) {
            state = self.run(state, mark, work);
            next = state.queues.ready().find(|&mark| !state.queues.is_awaited(mark));
        }
    }

    /// Without the thread, work still runs when somebody waits for it.
    fn spawn(self: &Arc<Self>, name: &str, body: fn(Arc<Self>)) -> bool {
        let scheduler = self.clone();
        thread::Builder::new().name(name.to_owned()).spawn(move || body(scheduler)).is_ok()
    }
}
