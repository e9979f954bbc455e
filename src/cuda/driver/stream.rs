//! Streams, and the three handles that stand for a default one.

use std::cell::Cell;
use std::ops::RangeInclusive;

use super::{Driver, Handle, healthy, working};
use crate::cuda::abi::Out;
use crate::cuda::code::{Code, Result, ensure};
use crate::device::StreamId;

/// The greatest first. They are hints, which we keep and do not act on.
pub const PRIORITIES: RangeInclusive<i32> = -5..=0;
const NON_BLOCKING: u32 = 1;
const LEGACY: Handle = Handle(1);
const PER_THREAD: Handle = Handle(2);

#[derive(Clone, Copy)]
pub struct Stream {
    id: StreamId,
    priority: i32,
}

thread_local! {
    /// What the null stream is in the entry point that is running.
    static NULL_MEANS: Cell<Handle> = const { Cell::new(LEGACY) };
    static THREADS_STREAM: Cell<Option<StreamId>> = const { Cell::new(None) };
}

/// Runs the `_ptds` or `_ptsz` form of an entry point.
pub fn per_thread(entry_point: impl FnOnce() -> u32) -> u32 {
    NULL_MEANS.set(PER_THREAD);
    let code = entry_point();
    NULL_MEANS.set(LEGACY);
    code
}

/// Gives the stream and its context.
fn find(handle: Handle) -> Result<(&'static Driver, Stream, Handle)> {
    let handle = if handle == Handle::NULL { NULL_MEANS.get() } else { handle };
    if handle > PER_THREAD {
        let driver = healthy()?;
        let streams = &mut driver.objects().streams;
        return Ok((driver, *streams.get(handle)?, streams.owner(handle)?));
    }
    let (driver, context) = working()?;
    let mut id = StreamId::DEFAULT;
    if handle == PER_THREAD {
        id = THREADS_STREAM.get().unwrap_or_else(|| driver.cpu.scheduler.create_stream(true));
        THREADS_STREAM.set(Some(id));
    }
    Ok((driver, Stream { id, priority: 0 }, context))
}

pub fn resolve(handle: Handle) -> Result<(&'static Driver, StreamId)> {
    find(handle).map(|(driver, stream, _)| (driver, stream.id))
}

pub fn create(stream: Out<Handle>, flags: u32) -> Result {
    create_with_priority(stream, flags, 0)
}

pub fn create_with_priority(stream: Out<Handle>, flags: u32, priority: i32) -> Result {
    let (driver, context) = working()?;
    ensure(flags <= NON_BLOCKING, Code::InvalidValue)?;
    let id = driver.cpu.scheduler.create_stream(flags != NON_BLOCKING);
    let priority = priority.clamp(*PRIORITIES.start(), *PRIORITIES.end());
    stream.set_with(|| Ok(driver.objects().streams.insert(context, Stream { id, priority })))
}

/// Its queued work still runs.
pub fn destroy(stream: Handle) -> Result {
    healthy()?.objects().streams.remove(stream).map(drop)
}

pub fn synchronize(stream: Handle) -> Result {
    let (driver, id) = resolve(stream)?;
    Ok(driver.cpu.scheduler.wait(&driver.cpu.scheduler.pending(id))?)
}

pub fn query(stream: Handle) -> Result {
    let (driver, id) = resolve(stream)?;
    ensure(driver.cpu.scheduler.query(&driver.cpu.scheduler.pending(id))?, Code::NotReady)
}

pub fn flags(stream: Handle, flags: Out<u32>) -> Result {
    flags.set(if resolve(stream)?.1.blocking { 0 } else { NON_BLOCKING })
}

pub fn priority(stream: Handle, priority: Out<i32>) -> Result {
    priority.set(find(stream)?.1.priority)
}

pub fn id(stream: Handle, id: Out<u64>) -> Result {
    id.set(resolve(stream)?.1.number + 1)
}

pub fn device(stream: Handle, device: Out<i32>) -> Result {
    resolve(stream)?;
    device.set(0)
}

pub fn context(stream: Handle, context: Out<Handle>) -> Result {
    context.set(find(stream)?.2)
}

pub fn contexts(stream: Handle, ordinary: Out<Handle>, green: Out<Handle>) -> Result {
    green.set_optional(Handle::NULL);
    context(stream, ordinary)
}

/// No capture can begin, so none is ever under way.
pub fn is_capturing(stream: Handle, status: Out<u32>) -> Result {
    resolve(stream)?;
    status.set(0)
}
