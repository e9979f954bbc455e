//! Events.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::capture::{self, Point};
use super::task::Task;
use super::{Handle, healthy, stream, working};
use crate::cuda::abi::Out;
use crate::cuda::code::{Code, Result, ensure};
use crate::device::StreamId;
use crate::device::cpu::Mark;

const DISABLE_TIMING: u32 = 2;
const INTERPROCESS: u32 = 4;
/// During a capture, makes a recording or a wait a node of the graph rather than an edge.
const EXTERNAL: u32 = 1;

#[derive(Clone, Default)]
pub struct Event {
    timed: bool,
    /// Where it was last recorded, unless it was reached at once.
    mark: Option<Mark>,
    /// When that recording was reached; `None` until there is one.
    time: Option<Arc<OnceLock<Instant>>>,
    /// Where it was last recorded, if that was in a capture.
    captured: Option<Point>,
}

fn find(event: Handle) -> Result<Event> {
    healthy()?.objects().events.get(event).cloned()
}

/// The handle, if it is that of an event.
pub fn check(event: Handle) -> Result<Handle> {
    find(event).map(|_| event)
}

/// For the questions that the host asks, which a captured recording cannot answer.
fn find_real(event: Handle) -> Result<Event> {
    let event = find(event)?;
    event.captured.as_ref().map_or(Ok(()), capture::refuse_event)?;
    Ok(event)
}

pub fn create(event: Out<Handle>, flags: u32) -> Result {
    let (driver, context) = working()?;
    let timed = flags & DISABLE_TIMING == 0;
    ensure(flags <= 7 && !(timed && flags & INTERPROCESS != 0), Code::InvalidValue)?;
    event.set_with(|| Ok(driver.objects().events.insert(context, Event { timed, ..Event::default() })))
}

pub fn destroy(event: Handle) -> Result {
    healthy()?.objects().events.remove(event).map(drop)
}

pub fn record_on(event: Handle, stream: StreamId) -> Result {
    let (driver, timed) = (healthy()?, find(event)?.timed);
    let time = Arc::new(OnceLock::new());
    let stamp = time.clone();
    let mark = driver.cpu.scheduler.perform(stream, move |_| {
        stamp.get_or_init(Instant::now);
        Ok(())
    })?;
    *driver.objects().events.get(event)? = Event { timed, mark, time: Some(time), captured: None };
    Ok(())
}

pub fn record(event: Handle, stream: Handle) -> Result {
    record_with_flags(event, stream, 0)
}

pub fn record_with_flags(event: Handle, stream: Handle, flags: u32) -> Result {
    let stream = stream::find(stream)?;
    ensure(flags <= EXTERNAL, Code::InvalidValue)?;
    let is_captured = stream.is_captured()?;
    ensure(is_captured || flags != EXTERNAL, Code::IllegalState)?;
    if flags == EXTERNAL || !is_captured {
        return stream.enqueue(Task::Record(check(event)?));
    }
    let point = capture::point(stream)?;
    stream.driver.objects().events.get(event)?.captured = Some(point);
    Ok(())
}

/// What the host would wait for.
fn awaited(event: Handle) -> Result<Option<Mark>> {
    let mark = find_real(event)?.mark;
    capture::refuse_unsafe_call().map(|()| mark)
}

pub fn query(event: Handle) -> Result {
    ensure(healthy()?.cpu.scheduler.query(awaited(event)?.as_slice())?, Code::NotReady)
}

pub fn synchronize(event: Handle) -> Result {
    Ok(healthy()?.cpu.scheduler.wait(awaited(event)?.as_slice())?)
}

pub fn hold(event: Handle, stream: StreamId) -> Result {
    let scheduler = &healthy()?.cpu.scheduler;
    Ok(find(event)?.mark.map_or(Ok(()), |mark| scheduler.hold(stream, mark))?)
}

pub fn hold_stream(stream: Handle, handle: Handle, flags: u32) -> Result {
    let stream = stream::find(stream)?;
    ensure(flags <= EXTERNAL, Code::InvalidValue)?;
    let event = find(handle)?;
    match event.captured {
        _ if flags == EXTERNAL => stream.enqueue(Task::Wait(handle)),
        Some(point) => capture::join(stream, point),
        None if !stream.is_captured()? => hold(handle, stream.id),
        None if event.time.is_none() => Ok(()),
        None => Err(capture::spoil(stream, Code::CaptureIsolation)),
    }
}

pub fn elapsed(milliseconds: Out<f32>, start: Handle, end: Handle) -> Result {
    let recording = |event| find_real(event).and_then(|e| Ok(e.time.filter(|_| e.timed).ok_or(Code::InvalidHandle)?));
    let (start, end) = (recording(start)?, recording(end)?);
    let (&start, &end) = start.get().zip(end.get()).ok_or(Code::NotReady)?;
    // One of the two is zero, since `Instant` saturates.
    milliseconds.set(((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1e3)
}
