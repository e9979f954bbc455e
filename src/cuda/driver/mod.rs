//! The Driver API. `table` lists the entry points, and the other modules implement a family each.
//!
//! All contexts and devices share one engine, as they share one address space and one fate on GPUs: a kernel fault is
//! returned by every later call of the process. A context only owns what was made in it.

pub mod attributes;
pub mod capture;
pub mod context;
pub mod copy;
pub mod device;
pub mod errors;
pub mod event;
pub mod fill;
pub mod function;
pub mod graph;
pub mod hints;
pub mod image;
pub mod launch;
pub mod library;
pub mod link;
pub mod lookup;
pub mod memory;
mod missing;
pub mod module;
mod objects;
pub mod occupancy;
pub mod pitched;
pub mod pointer;
pub mod pool;
pub mod stream;
mod table;
pub mod task;
pub mod twins;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

pub use objects::Handle;
use objects::Objects;

use super::code::{Code, Result, ensure};
use super::model::Model;
use super::process;
use super::report::Reporter;
use super::settings::Settings;
use super::table::Table;
use crate::Options;
use crate::device::cpu::Cpu;

/// CUDA 13.0.
pub const VERSION: i32 = 13000;

pub const TABLES: &[Table] = &[
    table::ENTRY_POINTS,
    twins::DRIVER,
    graph::table::ENTRY_POINTS,
    graph::table::DRIVER,
    super::texture::table::DRIVER,
];
pub const MISSING: Table = missing::ENTRY_POINTS;

static DRIVER: OnceLock<Result<Driver>> = OnceLock::new();

pub struct Driver {
    pub cpu: Arc<Cpu>,
    pub model: &'static Model,
    pub device_count: i32,
    objects: Mutex<Objects>,
}

impl Driver {
    /// Never held while waiting for work.
    pub fn objects(&self) -> MutexGuard<'_, Objects> {
        self.objects.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn synchronize(&self) -> Result {
        Ok(self.cpu.scheduler.wait(&self.cpu.scheduler.all_pending())?)
    }
}

pub fn init(flags: u32) -> Result {
    ensure(flags == 0, Code::InvalidValue)?;
    let start = || {
        let Settings { threads, timeout, model, devices, .. } = Settings::from_environment();
        let device_count = device::visible(devices);
        ensure(device_count > 0, Code::NoDevice)?;
        let cpu = Cpu::new(Options {
            threads,
            timeout,
            monitor: Some(Arc::new(Reporter)),
            observe: super::observations::begin(),
        })?;
        process::watch_for_forks();
        Ok(Driver { cpu, model, device_count, objects: Mutex::default() })
    };
    DRIVER.get_or_init(start).as_ref().map_err(Clone::clone)?;
    driver().map(drop)
}

pub fn driver() -> Result<&'static Driver> {
    match DRIVER.get() {
        Some(Ok(driver)) if !process::is_forked() => Ok(driver),
        _ => Err(Code::NotInitialized.into()),
    }
}

/// The driver, unless a kernel has faulted or the caller is a stream's host function.
pub fn healthy() -> Result<&'static Driver> {
    let driver = driver()?;
    driver.cpu.scheduler.health()?;
    ensure(!task::is_in_host_function(), Code::NotPermitted)?;
    Ok(driver)
}

/// The driver and the calling thread's context, if that can do work.
pub fn working() -> Result<(&'static Driver, Handle)> {
    let context = context::resolve(Handle::NULL)?;
    Ok((healthy()?, context))
}
