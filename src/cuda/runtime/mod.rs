//! The Runtime API of CUDA 12 and 13. It adds to the driver only an implicit context and each thread's last error.

pub mod copy;
mod device;
mod errors;
mod graph;
mod kernel;
mod memory;
mod missing;
mod properties;
mod table;
pub mod versions;

use std::cell::Cell;

use super::code::{Code, Result};
use super::driver::{self, Handle, context};
use super::report::boundary;
use super::table::Table;

pub const TABLES: &[Table] = &[
    table::REGISTRATION,
    table::PLAIN,
    table::TEXTS,
    table::BARE,
    table::INITIALISED,
    table::IN_CONTEXT,
    graph::ENTRY_POINTS,
    super::texture::table::RUNTIME,
    super::texture::table::FORMATS,
    driver::twins::RUNTIME,
    driver::graph::table::RUNTIME,
];
pub const MISSING: Table = missing::ENTRY_POINTS;

thread_local! {
    static LAST_ERROR: Cell<u32> = const { Cell::new(0) };
}

/// Runs the body of an entry point, and keeps its error for `cudaGetLastError`.
pub fn bare(entry_point: &str, body: impl FnOnce() -> Result) -> u32 {
    let code = boundary(&entry_point[entry_point.find("cuda").unwrap_or(0)..], body);
    // A host function may have borrowed one of the program's threads.
    if code != 0 && code != Code::NotReady as u32 && !driver::task::is_in_host_function() {
        LAST_ERROR.set(code);
    }
    code
}

/// The same with the driver started.
fn initialised(entry_point: &str, body: impl FnOnce() -> Result) -> u32 {
    bare(entry_point, || driver::init(0).and_then(|()| body()))
}

/// The same with a current context: the program's own, or else the primary one of the thread's device.
pub fn in_context(entry_point: &str, body: impl FnOnce() -> Result) -> u32 {
    initialised(entry_point, || activate().and_then(|()| body()))
}

fn activate() -> Result {
    let current = context::current_handle();
    match current.primary_of() {
        Some(device) => context::adopt_primary(device).map(drop),
        None if current == Handle::NULL => device::select(0),
        None => Ok(()),
    }
}

fn last_error(clear: bool) -> u32 {
    if clear { LAST_ERROR.take() } else { LAST_ERROR.get() }
}
