//! The Driver API. `table` lists the entry points, and the other modules implement a family each.
//!
//! All contexts share one device, as they share one address space and one fate on a GPU: a kernel fault is returned by
//! every later call of the process. A context only owns what was made in it.

mod attributes;
mod context;
mod copy;
mod device;
mod errors;
mod event;
mod function;
mod lookup;
mod memory;
mod missing;
mod module;
mod objects;
mod process;
mod stream;
mod table;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use objects::{Handle, Objects};

use super::code::{Code, Result, ensure};
use super::report::Reporter;
use super::settings::Settings;
use crate::Options;
use crate::device::cpu::Cpu;

/// CUDA 13.0.
const VERSION: i32 = 13000;

static DRIVER: OnceLock<Result<Driver>> = OnceLock::new();

struct Driver {
    cpu: Arc<Cpu>,
    objects: Mutex<Objects>,
}

impl Driver {
    /// Never held while waiting for work.
    fn objects(&self) -> MutexGuard<'_, Objects> {
        self.objects.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn synchronize(&self) -> Result {
        Ok(self.cpu.scheduler.wait(&self.cpu.scheduler.all_pending())?)
    }
}

fn init(flags: u32) -> Result {
    ensure(flags == 0, Code::InvalidValue)?;
    let start = || {
        let Settings { threads, timeout, .. } = Settings::from_environment();
        let cpu = Cpu::new(Options { threads, timeout, monitor: Some(Arc::new(Reporter)) })?;
        process::watch_for_forks();
        Ok(Driver { cpu, objects: Mutex::new(Objects::new()) })
    };
    DRIVER.get_or_init(start).as_ref().map_err(Clone::clone)?;
    driver().map(drop)
}

fn driver() -> Result<&'static Driver> {
    match DRIVER.get() {
        Some(Ok(driver)) if !process::is_forked() => Ok(driver),
        _ => Err(Code::NotInitialized.into()),
    }
}

/// The driver, unless a kernel has faulted.
fn healthy() -> Result<&'static Driver> {
    let driver = driver()?;
    driver.cpu.scheduler.health()?;
    Ok(driver)
}

/// The driver and the calling thread's context, if that can do work.
fn working() -> Result<(&'static Driver, Handle)> {
    let context = context::resolve(Handle::NULL)?;
    Ok((healthy()?, context))
}
