//! Spreads the blocks of a launch over host threads.
//!
//! Blocks start in the order of their indices. A block whose threads poll memory is set aside, so that the blocks that
//! it may be waiting for can run or start, up to as many as an H100 would hold at once.

mod block;
mod geometry;
mod job;
mod lead;
mod pool;
mod report;
mod stall;
mod worker;
mod workspace;

use std::panic::resume_unwind;
use std::sync::Arc;

use self::job::{End, Job};
use self::lead::Lead;
pub use self::pool::Pool;
use crate::observe::LaunchObserver;
use crate::{Fault, Kernel, Launch, Watcher};

pub fn launch(
    pool: &Pool,
    kernel: &Kernel,
    launch: &Launch,
    number: u32,
    watcher: &mut dyn Watcher,
) -> Result<(), Box<Fault>> {
    let job = Arc::new(Job::new(kernel, launch, number, pool.helpers() + 1));
    let mut lead = Lead::new(&job, pool, watcher);
    worker::work(&job, Some(&mut lead));
    lead.wait_for_helpers();
    lead.hand_over_output();
    let fault = |kind, threads| Box::new(Fault { kind, kernel: kernel.name().into(), threads });
    let mut ending = match job.take_end() {
        None => None,
        Some(End::Fault(kind, threads)) => Some(fault(kind, threads)),
        Some(End::Panic(payload)) => resume_unwind(payload),
    };
    if let Some(LaunchObserver::Check(check)) = &job.observer {
        if let Some((block, strip, deferred)) = check.take_deferred() {
            ending = Some(fault(deferred.0, report::threads(&job, block, [(strip, deferred.1)])));
        }
        check.finish(ending.as_deref());
    }
    ending.map_or(Ok(()), Err)
}
