//! Stream-ordered memory. It is allocated at once and freed in its turn; a pool only keeps the accounts.

use std::sync::Arc;

use super::hints::Location;
use super::memory::{Allocation, Kind, Reserved};
use super::task::Task;
use super::{Driver, Handle, context, device, healthy, stream};
use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Failure, Result, ensure};
use crate::device::StreamId;

/// The `CUmemAllocationType`s.
const PINNED: u32 = 1;
const MANAGED: u32 = 2;

/// What a pool's memory is.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source {
    /// `None` for the host, or for managed memory that prefers no place.
    device: Option<i32>,
    is_managed: bool,
}

impl Source {
    pub fn device(device: i32) -> Result<Self> {
        device::check(device).map(|_| Self { device: Some(device), is_managed: false })
    }

    pub fn at(location: Location, allocation_type: u32) -> Result<Self> {
        ensure(matches!(allocation_type, PINNED | MANAGED), Code::InvalidValue)?;
        let is_managed = allocation_type == MANAGED;
        let place = if is_managed && location.kind == 0 { None } else { Some(location.device()?) };
        Ok(Self { device: place.filter(|&device| device >= 0), is_managed })
    }

    fn kind(self) -> Kind {
        if self.is_managed { Kind::Managed } else { self.device.map_or(Kind::Pinned { flags: 0 }, |_| Kind::Device) }
    }
}

/// The pools of a source that the program has asked about.
#[derive(Clone, Copy)]
pub struct Choice {
    default: Handle,
    current: Handle,
}

#[derive(Default)]
pub struct Pool {
    source: Source,
    /// 0 is no limit.
    max_size: u64,
    reuse_refused: [bool; 3],
    release_threshold: u64,
    reserved: u64,
    reserved_high: u64,
    used: u64,
    used_high: u64,
    /// The other devices that were given access, as bits.
    access: u32,
}

impl Pool {
    pub fn take(&mut self, bytes: u64) {
        self.used += bytes;
        self.used_high = self.used_high.max(self.used);
        self.reserved = self.reserved.max(self.used);
        self.reserved_high = self.reserved_high.max(self.reserved);
    }

    pub fn give_back(&mut self, bytes: u64) {
        self.used -= bytes;
        self.trim(self.release_threshold);
    }

    fn trim(&mut self, keep: u64) {
        self.reserved = self.reserved.min(keep).max(self.used);
    }
}

/// `CUmemPoolProps` and `cudaMemPoolProps`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Properties {
    allocation_type: u32,
    handle_types: u32,
    location: Location,
    security: u64,
    max_size: u64,
    reserved: [u8; 56],
}

impl Properties {
    pub fn of_device(device: i32) -> Self {
        let location = Location { kind: Location::DEVICE, id: device };
        Self { allocation_type: PINNED, handle_types: 0, location, security: 0, max_size: 0, reserved: [0; _] }
    }
}

/// `CUmemAccessDesc` and `cudaMemAccessDesc`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Access {
    location: Location,
    flags: u32,
}

fn with<T>(pool: Handle, action: impl FnOnce(&mut Pool) -> Result<T>) -> Result<T> {
    action(healthy()?.objects().pools.get(pool).map_err(|_| Code::InvalidValue)?)
}

fn with_choice<T>(source: Source, action: impl FnOnce(&mut Choice) -> T) -> Result<T> {
    let objects = &mut *healthy()?.objects();
    Ok(action(objects.pool_choices.entry(source).or_insert_with(|| {
        let default = objects.pools.insert(Handle::NULL, Pool { source, ..Pool::default() });
        Choice { default, current: default }
    })))
}

pub fn default_of(source: Source) -> Result<Handle> {
    with_choice(source, |choice| choice.default)
}

pub fn current_of(source: Source) -> Result<Handle> {
    with_choice(source, |choice| choice.current)
}

pub fn set_current(source: Source, pool: Handle) -> Result {
    with(pool, |pool| ensure(pool.source == source, Code::InvalidValue))?;
    with_choice(source, |choice| choice.current = pool)
}

pub fn create(pool: Out<Handle>, properties: In<Properties>) -> Result {
    let Properties { allocation_type, handle_types, location, max_size, .. } = properties.get(0)?;
    let new = Pool { source: Source::at(location, allocation_type)?, max_size, ..Pool::default() };
    if handle_types != 0 {
        return Err(Failure::unsupported("a memory pool that other processes can use"));
    }
    pool.set_with(|| Ok(healthy()?.objects().pools.insert(Handle::NULL, new)))
}

/// What was allocated from it stays until it is freed.
pub fn destroy(pool: Handle) -> Result {
    let mut objects = healthy()?.objects();
    for choice in objects.pool_choices.values_mut() {
        ensure(choice.default != pool, Code::InvalidValue)?;
        choice.current = if choice.current == pool { choice.default } else { choice.current };
    }
    Ok(objects.pools.remove(pool).map(drop).map_err(|_| Code::InvalidValue)?)
}

pub fn trim(pool: Handle, keep: u64) -> Result {
    with(pool, |pool| {
        pool.trim(keep);
        Ok(())
    })
}

/// Gives a `CUmemPool_attribute`.
pub fn attribute(pool: Handle, attribute: u32, value: Out<u64>) -> Result {
    with(pool, |pool| match attribute {
        1..=3 => value.cast().set(i32::from(!pool.reuse_refused[attribute as usize - 1])),
        4 => value.set(pool.release_threshold),
        5 => value.set(pool.reserved),
        6 => value.set(pool.reserved_high),
        7 => value.set(pool.used),
        8 => value.set(pool.used_high),
        _ => Err(Code::InvalidValue.into()),
    })
}

pub fn set_attribute(pool: Handle, attribute: u32, value: In<u64>) -> Result {
    with(pool, |pool| {
        match attribute {
            1..=3 => pool.reuse_refused[attribute as usize - 1] = value.cast::<i32>().get(0)? == 0,
            4 => pool.release_threshold = value.get(0)?,
            6 if value.get(0)? == 0 => pool.reserved_high = pool.reserved,
            8 if value.get(0)? == 0 => pool.used_high = pool.used,
            _ => return Err(Code::InvalidValue.into()),
        }
        Ok(())
    })
}

fn access_bit(location: Location) -> Result<u32> {
    Ok(1 << (location.device()? + 1))
}

pub fn set_access(pool: Handle, list: In<Access>, count: usize) -> Result {
    list.list(count)?.into_iter().try_for_each(|Access { location, flags }| {
        let bit = access_bit(location)?;
        with(pool, |pool| {
            pool.access = if flags == 0 { pool.access & !bit } else { pool.access | bit };
            Ok(())
        })
    })
}

pub fn access(flags: Out<u32>, pool: Handle, location: In<Location>) -> Result {
    const READ_WRITE: u32 = 3;
    let (device, bit) = (location.get(0)?.device()?, access_bit(location.get(0)?)?);
    with(pool, |pool| {
        flags.set(if pool.source.device.unwrap_or(-1) == device || pool.access & bit != 0 { READ_WRITE } else { 0 })
    })
}

/// The work of a graph's allocation node, and the address that it will give.
pub fn reserve(size: u64) -> Result<(Task, u64)> {
    let allocation = Allocation::new(size, Kind::Device)?;
    let address = allocation.address;
    Ok((Task::Allocate(Allocation { reserved: Some(Arc::new(Reserved(address))), ..allocation }), address))
}

pub fn allocate(address: Out<u64>, size: u64, stream: Handle) -> Result {
    let device = context::device_number(stream::find(stream)?.context)?;
    allocate_from(address, size, current_of(Source::device(device)?)?, stream)
}

pub fn allocate_from(address: Out<u64>, size: u64, pool: Handle, stream: Handle) -> Result {
    let stream = stream::find(stream)?;
    let source = with(pool, |pool| {
        ensure(pool.max_size == 0 || size <= pool.max_size.saturating_sub(pool.used), Code::OutOfMemory)?;
        Ok(pool.source)
    })?;
    address.set_with(|| {
        if size == 0 {
            return Ok(0);
        }
        if stream.is_captured()? {
            let (task, address) = reserve(size)?;
            return stream.enqueue(task).map(|()| address);
        }
        let allocation = Allocation::new(size, source.kind())?;
        let device = source.device.unwrap_or(allocation.device);
        Ok(stream.driver.objects().insert_allocation(Allocation { pool, device, ..allocation }))
    })
}

pub fn free(address: u64, stream: Handle) -> Result {
    let stream = stream::find(stream)?;
    if address == 0 { Ok(()) } else { stream.enqueue(Task::Free(address)) }
}

pub fn free_on(driver: &'static Driver, stream: StreamId, address: u64) -> Result {
    let mut objects = driver.objects();
    let found = objects.allocations.get(&address).ok_or(Code::InvalidValue);
    let found = found.inspect_err(|_| driver.cpu.memory().refused_free(address))?;
    let otherwise = if found.kind == Kind::Managed { Code::NotSupported } else { Code::InvalidValue };
    ensure(found.kind == Kind::Device || found.pool != Handle::NULL, otherwise)?;
    let allocation = objects.remove_allocation(address).ok_or(Code::InvalidValue)?;
    drop(objects);
    driver.cpu.scheduler.perform(stream, |memory| allocation.release(memory))?;
    Ok(())
}
