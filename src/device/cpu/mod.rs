//! The CPU as a device: the engine behind a scheduler of streams.

mod output;
mod queues;
mod scheduler;
mod watcher;

use std::env;
use std::sync::{Arc, Mutex};

use ptxlab_engine::{self as engine, LoadError, Memory, MemoryKind};

pub(crate) use queues::Mark;
pub(crate) use scheduler::Scheduler;

use super::backend::{Backend, Code, Entry};
use super::{Device, Error, Launch, Observe, Options, Resources, Result, StreamId, observe};
use crate::check::{Finding, Findings};
use crate::profile::Profile;

/// Dropping it stops what still runs, since nobody could see the result.
pub(crate) struct Cpu {
    pub scheduler: Arc<Scheduler>,
    observe: Option<Observe>,
    findings: Arc<Mutex<Findings>>,
}

impl Cpu {
    pub fn new(options: Options) -> Result<Arc<Self>> {
        let mut settings = engine::Options::default();
        settings.threads = options.threads.unwrap_or(settings.threads);
        if let Some(level) = env::var_os("PTXLAB_SIMD") {
            settings.simd = level.to_string_lossy().parse().map_err(Error::Simd)?;
        }
        if let Some(mode) = env::var_os("PTXLAB_NATIVE") {
            settings.native = mode.to_string_lossy().parse().map_err(Error::NativeMode)?;
        }
        let (observe, findings) = (options.observe, Arc::default());
        let engine = observe::engine(settings, &options, &findings).map_err(Error::Simd)?;
        Ok(Arc::new(Self { scheduler: Scheduler::new(engine, options), observe, findings }))
    }

    pub fn device(self: Arc<Self>) -> Device {
        Device(self)
    }

    pub fn memory(&self) -> &Memory {
        self.scheduler.engine.memory()
    }
}

impl Drop for Cpu {
    fn drop(&mut self) {
        self.scheduler.halt();
    }
}

impl Backend for Cpu {
    fn name(&self) -> &str {
        "ptxlab H100 (CPU)"
    }

    fn load(self: Arc<Self>, ptx: Arc<ptxlab_ptx::Module>) -> Result<Box<dyn Code>> {
        self.scheduler.health()?;
        match self.scheduler.engine.load(ptx) {
            Ok(module) => Ok(Box::new(CpuCode { module, scheduler: self.scheduler.clone() })),
            Err(LoadError::Ptx(error)) => Err(error.into()),
            Err(LoadError::Memory(error)) => Err(error.into()),
        }
    }

    fn allocate(&self, size: u64) -> Result<u64> {
        self.scheduler.health()?;
        Ok(self
            .memory()
            .allocate(size, MemoryKind::Device)
            .inspect(|&address| self.memory().mark_set(address, size))?)
    }

    fn free(&self, address: u64) {
        // This fails only after a fault, when no kernel needs the memory any more.
        if self.scheduler.perform(StreamId::DEFAULT, move |memory| memory.free(address)).is_err() {
            _ = self.memory().free(address);
        }
    }

    fn read(&self, address: u64, into: &mut [u8]) -> Result<()> {
        self.synchronize(StreamId::DEFAULT)?;
        Ok(self.memory().read(address, into)?)
    }

    fn write(&self, address: u64, from: &[u8]) -> Result<()> {
        self.synchronize(StreamId::DEFAULT)?;
        Ok(self.memory().write(address, from)?)
    }

    fn create_stream(&self) -> Result<StreamId> {
        Ok(self.scheduler.create_stream(true))
    }

    fn destroy_stream(&self, _: StreamId) {}

    fn findings(&self) -> Option<Vec<Finding>> {
        (self.observe == Some(Observe::Check)).then(|| self.findings.lock().unwrap().as_slice().into())
    }

    fn profile(&self) -> Option<Profile> {
        (self.observe == Some(Observe::Profile)).then(|| observe::profile(&self.scheduler.engine))
    }

    fn synchronize(&self, stream: StreamId) -> Result<()> {
        self.scheduler.wait(&self.scheduler.pending(stream))
    }
}

struct CpuCode {
    module: engine::Module,
    scheduler: Arc<Scheduler>,
}

impl Code for CpuCode {
    fn kernel(&self, index: usize) -> Result<Arc<dyn Entry>> {
        Ok(Arc::new(CpuEntry { kernel: self.module.kernel(index)?, scheduler: self.scheduler.clone() }))
    }

    fn variable(&self, name: &str) -> Result<Option<(u64, u64)>> {
        Ok(self.module.variable(name))
    }
}

struct CpuEntry {
    kernel: engine::Kernel,
    scheduler: Arc<Scheduler>,
}

impl Entry for CpuEntry {
    fn resources(&self) -> Resources {
        Resources {
            shared_bytes: self.kernel.static_shared_bytes(),
            local_bytes: self.kernel.local_bytes(),
            const_bytes: self.kernel.const_bytes(),
        }
    }

    fn launch(self: Arc<Self>, stream: StreamId, launch: Launch, params: Vec<u8>) -> Result<()> {
        self.scheduler.submit(stream, queues::Work::Launch(self.kernel.clone(), launch, params)).map(drop)
    }
}
