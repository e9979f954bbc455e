//! Stream capture: work becomes nodes of a graph, and events become its edges.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use super::graph::EdgeData;
use super::objects::Objects;
use super::stream::{self, Found};
use super::task::Task;
use super::{Handle, driver};
use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Failure, Result, ensure};
use crate::device::StreamId;

/// The `CUstreamCaptureMode`s. 1 is local to the thread.
const GLOBAL: u32 = 0;
const RELAXED: u32 = 2;

thread_local! {
    static THREADS_MODE: Cell<u32> = const { Cell::new(GLOBAL) };
}

/// Tells the live threads apart, even while they end.
fn this_thread() -> usize {
    THREADS_MODE.with(|mode| mode.as_ptr() as usize)
}

/// A place in a capture.
#[derive(Clone)]
pub struct Point {
    capture: Handle,
    /// The nodes that the next one depends on.
    tips: Vec<Handle>,
}

struct Capture {
    graph: Handle,
    /// Whether the graph was made for this capture, and so goes if that fails.
    owns_graph: bool,
    origin: StreamId,
    mode: u32,
    thread: usize,
    spoiled: bool,
}

#[derive(Default)]
pub struct Captures {
    running: BTreeMap<Handle, Capture>,
    /// By the stream's number.
    streams: BTreeMap<u64, (StreamId, Point)>,
}

impl Captures {
    /// Spoils the captures that `is_hit` picks, and then fails with `code`.
    fn refuse(&mut self, code: Code, is_hit: impl Fn(Handle, &Capture) -> bool) -> Result {
        let hit = self.running.iter_mut().filter(|(id, capture)| is_hit(**id, capture));
        ensure(hit.map(|(_, capture)| capture.spoiled = true).count() == 0, code)
    }

    /// The captures that the legacy stream would have to wait for.
    fn blocking(&self) -> Vec<Handle> {
        self.streams.values().filter(|(stream, _)| stream.blocking).map(|(_, point)| point.capture).collect()
    }

    fn of(&mut self, stream: StreamId) -> Result<(&mut Capture, &mut Point)> {
        let (_, point) = self.streams.get_mut(&stream.number).ok_or(Code::IllegalState)?;
        Ok((self.running.get_mut(&point.capture).ok_or(Code::IllegalState)?, point))
    }

    fn unspoiled(&mut self, stream: StreamId) -> Result<(&mut Capture, &mut Point)> {
        self.of(stream).and_then(|found| ensure(!found.0.spoiled, Code::CaptureInvalidated).map(|()| found))
    }

    fn finish(&mut self, id: Handle) -> Option<Capture> {
        self.streams.retain(|_, (_, point)| point.capture != id);
        self.running.remove(&id)
    }
}

impl Objects {
    pub fn forget_captured_stream(&mut self, stream: StreamId) {
        let Some((_, point)) = self.captures.streams.remove(&stream.number) else { return };
        if self.captures.running.get(&point.capture).is_some_and(|capture| capture.origin == stream) {
            self.abandon_capture(point.capture);
        }
    }

    fn abandon_capture(&mut self, id: Handle) {
        if let Some(Capture { graph, owns_graph: true, .. }) = self.captures.finish(id) {
            _ = self.graphs.destroy(graph);
        }
    }
}

impl Found {
    /// For a stream that is about to be used. The legacy stream cannot be while a blocking one is captured.
    pub fn is_captured(self) -> Result<bool> {
        let captures = &mut self.driver.objects().captures;
        if self.id == StreamId::DEFAULT {
            let blocking = captures.blocking();
            captures.refuse(Code::CaptureImplicit, |id, _| blocking.contains(&id))?;
        }
        Ok(captures.streams.contains_key(&self.id.number))
    }

    /// For what cannot be captured.
    pub fn refuse_capture(self) -> Result {
        if self.is_captured()? { Err(spoil(self, Code::CaptureUnsupported)) } else { Ok(()) }
    }
}

pub fn spoil(stream: Found, code: Code) -> Failure {
    _ = stream.driver.objects().captures.of(stream.id).map(|(capture, _)| capture.spoiled = true);
    code.into()
}

/// For calls such as `cudaMalloc`, whose effect a graph would not repeat.
pub fn refuse_unsafe_call() -> Result {
    let (own_mode, thread) = (THREADS_MODE.get(), this_thread());
    driver()?.objects().captures.refuse(Code::CaptureUnsupported, |_, capture| {
        let is_own = capture.thread == thread && capture.mode != RELAXED;
        own_mode != RELAXED && (is_own || (own_mode, capture.mode) == (GLOBAL, GLOBAL))
    })
}

pub fn refuse_device_wait() -> Result {
    driver()?.objects().captures.refuse(Code::CaptureUnsupported, |_, _| true)
}

pub fn refuse_event(point: &Point) -> Result {
    driver()?.objects().captures.refuse(Code::CapturedEvent, |id, _| id == point.capture)?;
    Err(Code::InvalidValue.into())
}

pub fn add(stream: Found, task: Task) -> Result {
    let objects = &mut *stream.driver.objects();
    let (capture, point) = objects.captures.unspoiled(stream.id)?;
    let node = objects.graphs.add(capture.graph, &point.tips, task)?;
    point.tips = vec![node];
    Ok(())
}

pub fn point(stream: Found) -> Result<Point> {
    Ok(stream.driver.objects().captures.unspoiled(stream.id)?.1.clone())
}

fn extend(tips: &mut Vec<Handle>, more: Vec<Handle>) {
    tips.extend(more);
    tips.sort();
    tips.dedup();
}

/// Makes a stream wait for a place in a capture, and so part of it.
pub fn join(stream: Found, point: Point) -> Result {
    let captures = &mut stream.driver.objects().captures;
    let capture = captures.running.get(&point.capture).ok_or(Code::InvalidValue)?;
    ensure(!capture.spoiled, Code::CaptureInvalidated)?;
    captures.refuse(Code::CaptureImplicit, |id, _| stream.id == StreamId::DEFAULT && id == point.capture)?;
    let start = Point { capture: point.capture, tips: Vec::new() };
    let (_, own) = captures.streams.entry(stream.id.number).or_insert((stream.id, start));
    let both = [own.capture, point.capture];
    extend(&mut own.tips, point.tips);
    captures.refuse(Code::CaptureMerge, |id, _| both[0] != both[1] && both.contains(&id))
}

pub fn begin(stream: Handle, mode: u32) -> Result {
    start(stream, None, Vec::new(), mode)
}

pub fn begin_into(stream: Handle, graph: Handle, tips: In<Handle>, count: usize, mode: u32) -> Result {
    start(stream, Some(graph), tips.list(count)?, mode)
}

fn start(stream: Handle, given: Option<Handle>, tips: Vec<Handle>, mode: u32) -> Result {
    let Found { driver, id: origin, .. } = stream::find(stream)?;
    ensure(mode <= RELAXED, Code::InvalidValue)?;
    ensure(origin != StreamId::DEFAULT, Code::CaptureUnsupported)?;
    let objects = &mut *driver.objects();
    ensure(!objects.captures.streams.contains_key(&origin.number), Code::IllegalState)?;
    let graph = given.unwrap_or_else(|| objects.graphs.create());
    objects.graphs.check_nodes(graph, &tips)?;
    let (id, owns_graph) = (Handle::unused(), given.is_none());
    objects
        .captures
        .running
        .insert(id, Capture { graph, owns_graph, origin, mode, thread: this_thread(), spoiled: false });
    objects.captures.streams.insert(origin.number, (origin, Point { capture: id, tips }));
    Ok(())
}

pub fn end(stream: Handle, out: Out<Handle>) -> Result {
    let stream = stream::find(stream)?;
    let objects = &mut *stream.driver.objects();
    out.set_optional(Handle::NULL);
    let (capture, point) = objects.captures.of(stream.id)?;
    if capture.origin != stream.id {
        capture.spoiled = true;
        return Err(Code::CaptureUnmatched.into());
    }
    let (id, graph) = (point.capture, capture.graph);
    let joined: BTreeSet<Handle> = objects.graphs.with_ancestors(&point.tips);
    let result = ensure(capture.mode == RELAXED || capture.thread == this_thread(), Code::CaptureWrongThread)
        .and(ensure(!capture.spoiled, Code::CaptureInvalidated))
        .and_then(|()| {
            let others = objects.captures.streams.values().filter(|(_, point)| point.capture == id);
            ensure(others.flat_map(|(_, point)| &point.tips).all(|tip| joined.contains(tip)), Code::CaptureUnjoined)
        });
    if result.is_ok() {
        objects.captures.finish(id);
        out.set_optional(graph);
    }
    objects.abandon_capture(id);
    result
}

pub fn status(stream: Handle, status: Out<u32>) -> Result {
    info(stream, status, Out::NULL, Out::NULL, Out::NULL, Out::NULL, Out::NULL)
}

pub fn info(
    stream: Handle,
    status: Out<u32>,
    id: Out<u64>,
    graph: Out<Handle>,
    tips: Out<*const Handle>,
    data: Out<*const EdgeData>,
    count: Out<usize>,
) -> Result {
    static ORDINARY_EDGES: [EdgeData; 4096] = [0; _];
    let stream = stream::find(stream)?;
    let captures = &mut stream.driver.objects().captures;
    ensure(stream.id != StreamId::DEFAULT || captures.blocking().is_empty(), Code::CaptureImplicit)?;
    let Ok((capture, point)) = captures.of(stream.id) else { return status.set(0) };
    ensure(data.is_null() || point.tips.len() <= ORDINARY_EDGES.len(), Code::OutOfMemory)?;
    id.set_optional(point.capture.0 as u64);
    graph.set_optional(capture.graph);
    tips.set_optional(point.tips.as_ptr());
    data.set_optional(ORDINARY_EDGES.as_ptr());
    count.set_optional(point.tips.len());
    status.set(1 + u32::from(capture.spoiled))
}

pub fn update_tips(stream: Handle, nodes: In<Handle>, count: usize, flags: u32) -> Result {
    const REPLACE: u32 = 1;
    ensure(flags <= REPLACE, Code::InvalidValue)?;
    let (stream, nodes) = (stream::find(stream)?, nodes.list(count)?);
    let objects = &mut *stream.driver.objects();
    let (capture, point) = objects.captures.unspoiled(stream.id)?;
    objects.graphs.check_nodes(capture.graph, &nodes)?;
    point.tips.retain(|_| flags != REPLACE);
    extend(&mut point.tips, nodes);
    Ok(())
}

pub fn exchange_mode(mode: Out<u32>) -> Result {
    let new = mode.as_input().get(0)?;
    ensure(new <= RELAXED, Code::InvalidValue)?;
    mode.set(THREADS_MODE.replace(new))
}
