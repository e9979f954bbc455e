//! Device, pinned, registered and managed memory.

use std::sync::Arc;

use ptxlab_engine::{Memory, MemoryError, MemoryKind};

use super::hints::Hint;
use super::objects::Objects;
use super::{Handle, capture, context, driver, healthy, working};
use crate::cuda::abi::Out;
use crate::cuda::code::{Code, Result, ensure};

const DEVICE_MAP: u32 = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Device,
    Pinned { flags: u32 },
    Registered { flags: u32 },
    Managed,
}

/// Memory that a graph keeps at one address, however often the program frees it.
pub struct Reserved(pub u64);

impl Drop for Reserved {
    fn drop(&mut self) {
        _ = driver().map(|driver| driver.cpu.memory().free(self.0));
    }
}

#[derive(Clone)]
pub struct Allocation {
    pub address: u64,
    pub size: u64,
    pub kind: Kind,
    pub context: Handle,
    pub device: i32,
    pub id: u64,
    /// Null unless it is stream-ordered.
    pub pool: Handle,
    pub reserved: Option<Arc<Reserved>>,
    pub hints: Vec<Hint>,
}

impl Allocation {
    /// Describes memory as belonging to the current context.
    pub fn describe(address: u64, size: u64, kind: Kind) -> Self {
        let context = context::resolve(Handle::NULL).unwrap_or(Handle::primary(0));
        let (device, id) = (context::device_number(context).unwrap_or(0), Handle::unused().0 as u64);
        Self { address, size, kind, context, device, id, pool: Handle::NULL, reserved: None, hints: Vec::new() }
    }

    /// Allocates memory that is not yet among the objects.
    pub fn new(size: u64, kind: Kind) -> Result<Self> {
        let (driver, _) = working()?;
        let mut allocation = Self::describe(0, size, kind);
        let free = driver.model.memory_bytes.saturating_sub(driver.objects().devices[allocation.device as usize].used);
        ensure(allocation.device_bytes() <= free, Code::OutOfMemory)?;
        let visibility = if kind == Kind::Device { MemoryKind::Device } else { MemoryKind::HostVisible };
        allocation.address = driver.cpu.memory().allocate(size, visibility)?;
        Ok(allocation)
    }

    fn device_bytes(&self) -> u64 {
        if self.kind == Kind::Device { self.size } else { 0 }
    }

    /// Gives the memory back, once no work can use it.
    pub fn release(self, memory: &Memory) -> std::result::Result<(), MemoryError> {
        match self.kind {
            _ if self.reserved.is_some() => Ok(()),
            Kind::Registered { .. } => memory.unregister(self.address),
            _ => memory.free(self.address),
        }
    }
}

impl Objects {
    pub fn insert_allocation(&mut self, allocation: Allocation) -> u64 {
        let address = allocation.address;
        self.remove_allocation(address);
        self.devices[allocation.device as usize].used += allocation.device_bytes();
        _ = self.pools.get(allocation.pool).map(|pool| pool.take(allocation.size));
        self.allocations.insert(address, allocation);
        address
    }

    pub fn remove_allocation(&mut self, address: u64) -> Option<Allocation> {
        let allocation = self.allocations.remove(&address)?;
        self.devices[allocation.device as usize].used -= allocation.device_bytes();
        _ = self.pools.get(allocation.pool).map(|pool| pool.give_back(allocation.size));
        Some(allocation)
    }
}

fn allocate_kind(address: Out<u64>, size: u64, kind: Kind) -> Result {
    let (driver, _) = working()?;
    capture::refuse_unsafe_call()?;
    address.set_with(|| {
        if size == 0 {
            return ensure(matches!(kind, Kind::Pinned { .. }), Code::InvalidValue).map(|()| 0);
        }
        let allocation = Allocation::new(size, kind)?;
        Ok(driver.objects().insert_allocation(allocation))
    })
}

pub fn allocate(address: Out<u64>, size: u64) -> Result {
    allocate_kind(address, size, Kind::Device)
}

/// The pitch of rows of `width` bytes.
pub fn pitch(width: u64) -> Result<u64> {
    Ok(width.checked_next_multiple_of(512).ok_or(Code::OutOfMemory)?)
}

pub fn allocate_pitched(address: Out<u64>, row: Out<u64>, width: u64, height: u64, element: u32) -> Result {
    ensure(matches!(element, 4 | 8 | 16), Code::InvalidValue)?;
    row.set(pitch(width)?)?;
    allocate(address, pitch(width)?.saturating_mul(height))
}

pub fn allocate_pinned(address: Out<u64>, size: u64, flags: u32) -> Result {
    ensure(flags <= 7, Code::InvalidValue)?;
    allocate_kind(address, size, Kind::Pinned { flags: flags | DEVICE_MAP })
}

pub fn allocate_managed(address: Out<u64>, size: u64, attach: u32) -> Result {
    ensure(matches!(attach, 1 | 2), Code::InvalidValue)?;
    allocate_kind(address, size, Kind::Managed)
}

#[allow(unsafe_code, reason = "lets kernels use the program's own memory")]
pub fn register(address: u64, size: u64, flags: u32) -> Result {
    let (driver, _) = working()?;
    ensure(address != 0 && size != 0 && address.checked_add(size).is_some() && flags <= 15, Code::InvalidValue)?;
    let is_allocated = driver.cpu.memory().find(address).is_some_and(|range| range.kind != MemoryKind::Registered);
    ensure(!is_allocated, Code::InvalidValue)?;
    // SAFETY: CUDA's contract obliges the program to keep the range valid until it unregisters it.
    unsafe { driver.cpu.memory().register(address, size) }.map_err(|_| Code::HostMemoryAlreadyRegistered)?;
    let allocation = Allocation::describe(address, size, Kind::Registered { flags: flags | DEVICE_MAP });
    driver.objects().insert_allocation(allocation);
    Ok(())
}

/// Waits for all work, and releases the allocation at `address` if its kind is the right one.
fn release(address: u64, is_right: fn(Kind) -> bool, otherwise: Code) -> Result {
    let driver = healthy()?;
    capture::refuse_unsafe_call()?;
    if address == 0 {
        return Ok(());
    }
    driver.synchronize()?;
    let mut objects = driver.objects();
    let is_known = objects.allocations.get(&address).is_some_and(|allocation| is_right(allocation.kind));
    ensure(is_known, otherwise).inspect_err(|_| driver.cpu.memory().refused_free(address))?;
    let allocation = objects.remove_allocation(address).ok_or(otherwise)?;
    drop(objects);
    Ok(allocation.release(driver.cpu.memory())?)
}

pub fn free(address: u64) -> Result {
    release(address, |kind| matches!(kind, Kind::Device | Kind::Managed), Code::InvalidValue)
}

pub fn free_pinned(address: u64) -> Result {
    release(address, |kind| matches!(kind, Kind::Pinned { .. }), Code::InvalidValue)
}

pub fn unregister(address: u64) -> Result {
    ensure(address != 0, Code::InvalidValue)?;
    let otherwise =
        if driver()?.cpu.memory().find(address).is_some() { Code::InvalidValue } else { Code::HostMemoryNotRegistered };
    release(address, |kind| matches!(kind, Kind::Registered { .. }), otherwise)
}

pub fn info(free: Out<u64>, total: Out<u64>) -> Result {
    let (driver, context) = working()?;
    let device = context::device_number(context)?;
    free.set_optional(driver.model.memory_bytes.saturating_sub(driver.objects().devices[device as usize].used));
    total.set_optional(driver.model.memory_bytes);
    Ok(())
}
