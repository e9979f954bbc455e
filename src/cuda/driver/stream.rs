//! Streams, and the three handles that stand for a default one.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::launch::{AttributeValue, PRIORITY};
use super::task::{self, HostCall, Task};
use super::{Driver, Handle, capture, context, healthy, working};
use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Result, ensure};
use crate::device::StreamId;

/// The greatest first. They are hints, which we keep and do not act on.
pub const PRIORITIES: RangeInclusive<i32> = -5..=0;
const NON_BLOCKING: u32 = 1;
const LEGACY: Handle = Handle(1);
const PER_THREAD: Handle = Handle(2);

pub struct Stream {
    id: StreamId,
    attributes: Attributes,
}

/// Launch attributes, as streams and kernel nodes keep them. One that was never set is zero.
pub type Attributes = BTreeMap<u32, AttributeValue>;

/// A stream as an entry point works with it.
#[derive(Clone, Copy)]
pub struct Found {
    pub driver: &'static Driver,
    pub id: StreamId,
    pub context: Handle,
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

pub fn find(handle: Handle) -> Result<Found> {
    let handle = if handle == Handle::NULL { NULL_MEANS.get() } else { handle };
    if handle > PER_THREAD {
        let driver = healthy()?;
        let streams = &mut driver.objects().streams;
        return Ok(Found { driver, id: streams.get(handle)?.id, context: streams.owner(handle)? });
    }
    let (driver, context) = working()?;
    let mut id = StreamId::DEFAULT;
    if handle == PER_THREAD {
        id = THREADS_STREAM.get().unwrap_or_else(|| driver.cpu.scheduler.create_stream(true));
        THREADS_STREAM.set(Some(id));
    }
    Ok(Found { driver, id, context })
}

impl Found {
    pub fn enqueue(self, task: Task) -> Result {
        if self.is_captured()? { capture::add(self, task) } else { task.issue(self.driver, self.id) }
    }

    pub fn wait(self) -> Result {
        self.refuse_capture()?;
        Ok(self.driver.cpu.scheduler.wait(&self.driver.cpu.scheduler.pending(self.id))?)
    }
}

pub fn create(stream: Out<Handle>, flags: u32, priority: i32) -> Result {
    let (driver, context) = working()?;
    ensure(flags <= NON_BLOCKING, Code::InvalidValue)?;
    let id = driver.cpu.scheduler.create_stream(flags != NON_BLOCKING);
    let mut value = AttributeValue::default();
    value[0] = priority.clamp(*PRIORITIES.start(), *PRIORITIES.end()) as u32;
    stream.set_with(|| {
        Ok(driver.objects().streams.insert(context, Stream { id, attributes: [(PRIORITY, value)].into() }))
    })
}

/// Its queued work still runs.
pub fn destroy(stream: Handle) -> Result {
    let mut objects = healthy()?.objects();
    let id = objects.streams.remove(stream)?.id;
    objects.forget_captured_stream(id);
    Ok(())
}

pub fn synchronize(stream: Handle) -> Result {
    let stream = find(stream)?;
    capture::refuse_unsafe_call()?;
    stream.wait()
}

pub fn query(stream: Handle) -> Result {
    let stream = find(stream)?;
    capture::refuse_unsafe_call()?;
    stream.refuse_capture()?;
    let scheduler = &stream.driver.cpu.scheduler;
    ensure(scheduler.query(&scheduler.pending(stream.id))?, Code::NotReady)
}

pub fn call_host(stream: Handle, function: Option<extern "C" fn(usize)>, data: usize) -> Result {
    find(stream)?.enqueue(Task::host(HostCall { function, data })?)
}

/// It gets the stream, the status and the program's data.
pub type Callback = Option<extern "C" fn(Handle, u32, usize)>;

pub fn add_callback(handle: Handle, callback: Callback, data: usize, flags: u32) -> Result {
    /// Calls when it is dropped, so that a callback whose turn never comes hears of the fault.
    struct Pending(extern "C" fn(Handle, u32, usize), Handle, usize);
    impl Drop for Pending {
        fn drop(&mut self) {
            let status = healthy().err().map_or(0, |failure| failure.code() as u32);
            task::call_program(|| self.0(self.1, status, self.2));
        }
    }
    let stream = find(handle)?;
    let callback = callback.filter(|_| flags == 0).ok_or(Code::InvalidValue)?;
    stream.refuse_capture()?;
    let pending = Pending(callback, handle, data);
    Ok(stream.driver.cpu.scheduler.call(stream.id, move || drop(pending))?)
}

pub fn flags(stream: Handle, flags: Out<u32>) -> Result {
    flags.set(if find(stream)?.id.blocking { 0 } else { NON_BLOCKING })
}

/// The default streams keep no attributes, all of which are hints.
fn with_attributes<T>(stream: Handle, action: impl FnOnce(&mut Attributes) -> T) -> Result<T> {
    let mut objects = find(stream)?.driver.objects();
    Ok(action(objects.streams.get(stream).map_or(&mut Attributes::new(), |stream| &mut stream.attributes)))
}

fn attribute_value(stream: Handle, id: u32) -> Result<AttributeValue> {
    with_attributes(stream, |attributes| attributes.get(&id).copied().unwrap_or_default())
}

pub fn priority(stream: Handle, priority: Out<i32>) -> Result {
    priority.set(attribute_value(stream, PRIORITY)?[0] as i32)
}

fn check_attribute(id: u32) -> Result {
    ensure(matches!(id, 1 | 3 | PRIORITY | 9 | 10), Code::InvalidValue)
}

pub fn attribute(stream: Handle, id: u32, value: Out<AttributeValue>) -> Result {
    check_attribute(id)?;
    value.set(attribute_value(stream, id)?)
}

pub fn set_attribute(stream: Handle, id: u32, value: In<AttributeValue>) -> Result {
    check_attribute(id)?;
    let value = value.get(0)?;
    with_attributes(stream, |attributes| _ = attributes.insert(id, value))
}

pub fn copy_attributes(to: Handle, from: Handle) -> Result {
    let copied = with_attributes(from, |attributes| attributes.clone())?;
    with_attributes(to, |attributes| *attributes = copied)
}

pub fn id(stream: Handle, id: Out<u64>) -> Result {
    id.set(find(stream)?.id.number + 1)
}

pub fn device(stream: Handle, device: Out<i32>) -> Result {
    context::device_of(device, find(stream)?.context)
}

pub fn context(stream: Handle, context: Out<Handle>) -> Result {
    context.set(find(stream)?.context)
}

pub fn contexts(stream: Handle, ordinary: Out<Handle>, green: Out<Handle>) -> Result {
    green.set_optional(Handle::NULL);
    context(stream, ordinary)
}
