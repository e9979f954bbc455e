//! Advice on managed memory, and prefetches. Nothing has to move, so they are only kept for programs that ask.

use std::ops::Range;

use super::memory::Kind;
use super::{Handle, device, healthy, pointer, stream};
use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Failure, Result, ensure};

/// Stands for the CPU among devices.
const HOST: i32 = -1;
const NO_DEVICE: i32 = -2;

/// `CUmemLocation` and `cudaMemLocation`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Location {
    pub kind: u32,
    pub id: i32,
}

impl Location {
    pub const DEVICE: u32 = 1;

    /// The device, as the older functions take it.
    pub fn device(self) -> Result<i32> {
        match self.kind {
            Self::DEVICE => device::check(self.id).map(|_| self.id),
            2..=4 => Ok(HOST),
            _ => Err(Code::InvalidValue.into()),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Topic {
    ReadMostly,
    PreferredLocation,
    AccessedBy(i32),
    LastPrefetch,
}

#[derive(Clone)]
pub struct Hint {
    range: Range<u64>,
    topic: Topic,
    /// `None` takes earlier advice back.
    value: Option<i32>,
}

/// Works on the hints of the managed allocation that holds a range.
fn with_hints<T>(address: u64, size: u64, action: impl FnOnce(&mut Vec<Hint>, Range<u64>) -> T) -> Result<T> {
    let found = pointer::find(address)?.filter(|allocation| allocation.kind == Kind::Managed);
    let mut found = found.ok_or(Code::InvalidValue)?;
    ensure(size > 0 && size <= found.address + found.size - address, Code::InvalidValue)?;
    let mut objects = healthy()?.objects();
    // A `__managed__` variable has no entry, and keeps no hints.
    let allocation = objects.allocations.get_mut(&found.address).unwrap_or(&mut found);
    Ok(action(&mut allocation.hints, address..address + size))
}

fn covers(outer: &Range<u64>, inner: &Range<u64>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

fn keep(address: u64, size: u64, topic: Topic, value: Option<i32>) -> Result {
    const KEPT: usize = 64;
    with_hints(address, size, |hints, range| {
        hints.retain(|hint| hint.topic != topic || !covers(&range, &hint.range));
        hints.drain(..hints.len().saturating_sub(KEPT));
        hints.push(Hint { range, topic, value });
    })
}

fn check_place(place: i32) -> Result<i32> {
    if place == HOST { Ok(place) } else { device::check(place).map(|_| place) }
}

/// `place` is read only by the advice that needs it.
pub fn advise(address: u64, size: u64, advice: u32, place: Result<i32>) -> Result {
    let place = || check_place(place?);
    let (topic, value) = match advice {
        1 => (Topic::ReadMostly, Some(1)),
        2 => (Topic::ReadMostly, None),
        3 => (Topic::PreferredLocation, Some(place()?)),
        4 => (Topic::PreferredLocation, None),
        5 | 6 => (Topic::AccessedBy(place()?), (advice == 5).then_some(1)),
        _ => return Err(Code::InvalidValue.into()),
    };
    keep(address, size, topic, value)
}

pub fn prefetch(address: u64, size: u64, place: i32, stream: Handle) -> Result {
    stream::find(stream)?;
    keep(address, size, Topic::LastPrefetch, Some(check_place(place)?))
}

pub fn prefetch_to(address: u64, size: u64, location: Location, flags: u32, stream: Handle) -> Result {
    ensure(flags == 0, Code::InvalidValue)?;
    prefetch(address, size, location.device()?, stream)
}

/// The host may use managed memory at any time, whichever stream it is attached to.
pub fn attach(stream: Handle, address: u64, flags: u32) -> Result {
    stream::find(stream)?;
    ensure(matches!(flags, 1 | 2 | 4), Code::InvalidValue)?;
    with_hints(address, 1, |_, _| ())
}

/// Gives a `CUmem_range_attribute`.
pub fn attribute(out: Out<i32>, capacity: usize, attribute: u32, address: u64, size: u64) -> Result {
    ensure(capacity == 4 || (attribute == 3 && capacity > 0 && capacity.is_multiple_of(4)), Code::InvalidValue)?;
    let (hints, range) = with_hints(address, size, |hints, range| (hints.clone(), range))?;
    let latest = |topic| {
        let overlaps =
            |hint: &&Hint| hint.topic == topic && hint.range.start < range.end && range.start < hint.range.end;
        hints.iter().rfind(overlaps).filter(|hint| covers(&hint.range, &range))?.value
    };
    let place = latest(if matches!(attribute, 2 | 5 | 6) { Topic::PreferredLocation } else { Topic::LastPrefetch });
    match attribute {
        1 => out.set(latest(Topic::ReadMostly).unwrap_or(0)),
        2 | 4 | 6 | 8 => out.set(place.unwrap_or(NO_DEVICE)),
        5 | 7 => out.set(place.map_or(0, |place| if place == HOST { 2 } else { 1 })),
        3 => {
            let users = (HOST..healthy()?.device_count).filter(|&place| latest(Topic::AccessedBy(place)).is_some());
            out.set_all(users.chain(std::iter::repeat(NO_DEVICE)).take(capacity / 4))
        }
        _ => Err(Failure::from(Code::InvalidValue)),
    }
}

pub fn attributes(
    outs: In<Out<i32>>,
    sizes: In<usize>,
    which: In<u32>,
    count: usize,
    address: u64,
    size: u64,
) -> Result {
    (0..count).try_for_each(|index| attribute(outs.get(index)?, sizes.get(index)?, which.get(index)?, address, size))
}
