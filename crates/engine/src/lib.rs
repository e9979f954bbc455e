//! Runs kernels on the CPU, up to 256 threads of a block at a time: a register is an array with a lane for each thread,
//! and one dispatch runs one operation over all of them with vector instructions.
//!
//! - `code` turns the IR into a list of operations on registers.
//! - `run` executes them for one strip of threads, and keeps track of where its threads are.
//! - `native` compiles straight runs of them, once a kernel has proved hot.
//! - `schedule` puts strips together into blocks, and spreads blocks over host threads.
//! - `texture` samples images as the texture unit does.
//! - `observe` checks or counts what kernels do, on a device that asks for it.
//! - `memory` owns what kernels can address; `simd` is what differs between hosts.

#![allow(clippy::needless_range_loop, reason = "loops over lanes and vectors are plain counts, which unroll best")]

mod code;
mod fault;
mod memory;
mod module;
mod native;
mod observe;
mod run;
mod schedule;
mod simd;
pub mod texture;

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

pub use fault::{AccessKind, BadAccess, Fault, FaultKind, StopReason, Threads, Waiting};
pub use memory::{AllocationInfo, Memory, MemoryError, MemoryKind};
pub use module::{Kernel, LoadError, Module};
pub use native::NativeMode;
pub use observe::check::{Finding, FindingKind};
pub use observe::profile::{Count, Counter, KernelCounts};
pub use observe::{Location, Observe};
use ptxlab_ptx as ptx;
pub use simd::{SimdError, SimdLevel};

/// The bytes of stack that each thread has at least for calls and `alloca`, beyond the kernel's own local variables.
pub const STACK_BYTES: u32 = 64 << 10;

/// How an [`Engine`] runs kernels. Results do not depend on it, except where threads race.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The most host threads that one launch uses.
    pub threads: NonZeroUsize,
    /// The vector instructions to use.
    pub simd: SimdLevel,
    /// Whether to run the optional passes.
    pub optimize: bool,
    /// When to compile kernels to native code.
    pub native: NativeMode,
}

impl Default for Options {
    fn default() -> Self {
        let threads = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        Self { threads, simd: SimdLevel::available()[0], optimize: true, native: NativeMode::Auto }
    }
}

/// The shape and arguments of a launch. The caller has checked them against the device's limits and the kernel.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// The number of blocks along x, y and z; none is 0.
    pub grid: [u32; 3],
    /// The number of threads in a block along x, y and z; 1 to 1024 in all.
    pub block: [u32; 3],
    /// The bytes of shared memory beyond the kernel's variables.
    pub dynamic_shared_bytes: u32,
    /// The parameters, laid out as [`ptx::Function::param_layout`] says.
    pub params: &'a [u8],
    /// The bytes of stack that a thread asks for. It gets at least [`STACK_BYTES`] and at most 512 KiB.
    pub stack_bytes: u32,
    /// Whether the grid can synchronise. Its blocks must fit on an H100 at once.
    pub cooperative: bool,
}

/// How far a launch has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// The time since it started.
    pub elapsed: Duration,
    /// The blocks that are known to have finished.
    pub blocks_done: u64,
    /// The blocks of the grid.
    pub blocks: u64,
}

/// Follows a launch and can stop it. It is called on the launching thread only.
pub trait Watcher {
    /// Called about once a millisecond. A reason ends the launch with [`FaultKind::Stopped`].
    fn poll(&mut self, _progress: Progress) -> Option<StopReason> {
        None
    }

    /// Asked when every thread polls memory that no thread of the launch will change: could the host or another
    /// stream still write it? If not, the launch ends with [`FaultKind::Deadlock`].
    fn others_may_write(&mut self) -> bool {
        false
    }

    /// Gets what threads have printed, in whole calls of `printf`: before each poll, and before the launch returns.
    fn print(&mut self, _text: &[u8]) {}
}

impl Watcher for () {}

/// A device: its memory and the host threads that run its kernels. It starts no thread until a launch needs one.
pub struct Engine {
    options: Options,
    memory: Arc<Memory>,
    pool: schedule::Pool,
    launches: AtomicU32,
}

impl Engine {
    /// Fails if the host lacks the SIMD level.
    pub fn new(options: Options) -> Result<Self, SimdError> {
        options.simd.check()?;
        let pool = schedule::Pool::new(options.threads.get() - 1);
        Ok(Self { options, memory: Arc::default(), pool, launches: AtomicU32::new(0) })
    }

    /// A device that checks or counts what its kernels do.
    pub fn observed(options: Options, observe: Observe) -> Result<Self, SimdError> {
        let native = if matches!(observe, Observe::Check(_)) { NativeMode::Never } else { options.native };
        Ok(Self { memory: Arc::new(Memory::observed(observe)), ..Self::new(Options { native, ..options })? })
    }

    /// With [`Observe::Profile`], the counts of the launches that have ended. A kernel may come more than once.
    pub fn counts(&self) -> Vec<KernelCounts> {
        match &self.memory.observer {
            observe::DeviceObserver::Profile(profiler) => profiler.counts(),
            _ => Vec::new(),
        }
    }

    /// The device's memory.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// Allocates and initialises the module's variables. No function is read yet.
    pub fn load(&self, ptx: Arc<ptx::Module>) -> Result<Module, LoadError> {
        Module::load(ptx, self.memory.clone(), self.options)
    }

    /// Runs `kernel` to its end on the calling thread, helped by others. Several threads may launch at once.
    pub fn launch(&self, kernel: &Kernel, launch: &Launch, watcher: &mut dyn Watcher) -> Result<(), Box<Fault>> {
        let number = self.launches.fetch_add(1, Ordering::Relaxed);
        schedule::launch(&self.pool, kernel, launch, number, watcher)
    }
}
