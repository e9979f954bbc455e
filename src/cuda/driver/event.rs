//! Events.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::{Handle, healthy, stream, working};
use crate::cuda::abi::Out;
use crate::cuda::code::{Code, Result, ensure};
use crate::device::cpu::Mark;

const DISABLE_TIMING: u32 = 2;
const INTERPROCESS: u32 = 4;

#[derive(Clone)]
pub struct Event {
    timed: bool,
    /// Where it was last recorded, unless it was reached at once.
    mark: Option<Mark>,
    /// When that recording was reached; `None` until there is one.
    time: Option<Arc<OnceLock<Instant>>>,
}

fn find(event: Handle) -> Result<Event> {
    healthy()?.objects().events.get(event).cloned()
}

pub fn create(event: Out<Handle>, flags: u32) -> Result {
    let (driver, context) = working()?;
    let timed = flags & DISABLE_TIMING == 0;
    ensure(flags <= 7 && !(timed && flags & INTERPROCESS != 0), Code::InvalidValue)?;
    event.set_with(|| Ok(driver.objects().events.insert(context, Event { timed, mark: None, time: None })))
}

pub fn destroy(event: Handle) -> Result {
    healthy()?.objects().events.remove(event).map(drop)
}

pub fn record(event: Handle, stream: Handle) -> Result {
    let (driver, stream) = stream::resolve(stream)?;
    let timed = find(event)?.timed;
    let time = Arc::new(OnceLock::new());
    let stamp = time.clone();
    let mark = driver.cpu.scheduler.perform(stream, move |_| {
        stamp.get_or_init(Instant::now);
        Ok(())
    })?;
    *driver.objects().events.get(event)? = Event { timed, mark, time: Some(time) };
    Ok(())
}

/// The one flag matters only during a capture.
pub fn record_with_flags(event: Handle, stream: Handle, flags: u32) -> Result {
    ensure(flags <= 1, Code::InvalidValue)?;
    record(event, stream)
}

pub fn query(event: Handle) -> Result {
    ensure(healthy()?.cpu.scheduler.query(find(event)?.mark.as_slice())?, Code::NotReady)
}

pub fn synchronize(event: Handle) -> Result {
    Ok(healthy()?.cpu.scheduler.wait(find(event)?.mark.as_slice())?)
}

pub fn hold_stream(stream: Handle, event: Handle, flags: u32) -> Result {
    let (driver, stream) = stream::resolve(stream)?;
    ensure(flags <= 1, Code::InvalidValue)?;
    Ok(find(event)?.mark.map_or(Ok(()), |mark| driver.cpu.scheduler.hold(stream, mark))?)
}

pub fn elapsed(milliseconds: Out<f32>, start: Handle, end: Handle) -> Result {
    let recording = |event| find(event).and_then(|e| Ok(e.time.filter(|_| e.timed).ok_or(Code::InvalidHandle)?));
    let (start, end) = (recording(start)?, recording(end)?);
    let (&start, &end) = start.get().zip(end.get()).ok_or(Code::NotReady)?;
    // One of the two is zero, since `Instant` saturates.
    milliseconds.set(((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1e3)
}
