//! Device, pinned and managed memory, and questions about pointers.

use ptxlab_engine::{AllocationInfo, Memory, MemoryKind};

use super::{Handle, context, driver, healthy, working};
use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Failure, Result, ensure};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Device,
    Pinned { flags: u32 },
    Managed,
}

#[derive(Clone, Copy)]
pub struct Allocation {
    pub context: Handle,
    kind: Kind,
    id: u64,
}

fn allocate_kind(address: Out<u64>, size: u64, kind: Kind) -> Result {
    let (driver, context) = working()?;
    address.set_with(|| {
        if size == 0 {
            return ensure(matches!(kind, Kind::Pinned { .. }), Code::InvalidValue).map(|()| 0);
        }
        let visibility = if kind == Kind::Device { MemoryKind::Device } else { MemoryKind::HostVisible };
        let address = driver.cpu.memory().allocate(size, visibility)?;
        driver.objects().allocations.insert(address, Allocation { context, kind, id: Handle::unused().0 as u64 });
        Ok(address)
    })
}

pub fn allocate(address: Out<u64>, size: u64) -> Result {
    allocate_kind(address, size, Kind::Device)
}

pub fn allocate_pinned(address: Out<u64>, size: u64) -> Result {
    allocate_pinned_with_flags(address, size, 0)
}

pub fn allocate_pinned_with_flags(address: Out<u64>, size: u64, flags: u32) -> Result {
    const DEVICE_MAP: u32 = 2;
    ensure(flags <= 7, Code::InvalidValue)?;
    allocate_kind(address, size, Kind::Pinned { flags: flags | DEVICE_MAP })
}

pub fn allocate_managed(address: Out<u64>, size: u64, attach: u32) -> Result {
    ensure(matches!(attach, 1 | 2), Code::InvalidValue)?;
    allocate_kind(address, size, Kind::Managed)
}

fn free_kind(address: u64, pinned: bool) -> Result {
    let driver = healthy()?;
    if address == 0 {
        return Ok(());
    }
    driver.synchronize()?;
    let mut objects = driver.objects();
    let kind = objects.allocations.get(&address).map(|allocation| allocation.kind);
    ensure(kind.is_some_and(|kind| matches!(kind, Kind::Pinned { .. }) == pinned), Code::InvalidValue)?;
    objects.allocations.remove(&address);
    drop(objects);
    Ok(driver.cpu.memory().free(address)?)
}

pub fn free(address: u64) -> Result {
    free_kind(address, false)
}

pub fn free_pinned(address: u64) -> Result {
    free_kind(address, true)
}

pub fn info(free: Out<u64>, total: Out<u64>) -> Result {
    free.set_optional(Memory::CAPACITY.saturating_sub(working()?.0.cpu.memory().used()));
    total.set_optional(Memory::CAPACITY);
    Ok(())
}

/// The allocation or module variable that holds an address.
fn find(address: u64) -> Result<Option<(AllocationInfo, Allocation)>> {
    let driver = driver()?;
    Ok(driver.cpu.memory().find(address).map(|range| {
        let allocated = driver.objects().allocations.get(&range.address).copied();
        let variable = || Allocation {
            context: context::resolve(Handle::NULL).unwrap_or(Handle::PRIMARY),
            kind: if range.kind == MemoryKind::Device { Kind::Device } else { Kind::Managed },
            id: range.address,
        };
        (range, allocated.unwrap_or_else(variable))
    }))
}

pub fn range(base: Out<u64>, size: Out<u64>, address: u64) -> Result {
    let (range, _) = find(address)?.ok_or(Code::NotFound)?;
    base.set_optional(range.address);
    size.set_optional(range.size);
    Ok(())
}

pub fn device_pointer(pointer: Out<u64>, address: u64, flags: u32) -> Result {
    let host_visible = find(address)?.is_some_and(|(range, _)| range.kind == MemoryKind::HostVisible);
    ensure(host_visible && flags == 0, Code::InvalidValue)?;
    pointer.set(address)
}

pub fn pinned_flags(out: Out<u32>, address: u64) -> Result {
    match find(address)? {
        Some((_, Allocation { kind: Kind::Pinned { flags }, .. })) => out.set(flags),
        _ => Err(Code::InvalidValue.into()),
    }
}

const HOST_POINTER: u32 = 4;

pub fn pointer_attribute(value: Out<u8>, attribute: u32, address: u64) -> Result {
    let (_, allocation) = find(address)?.ok_or(Code::InvalidValue)?;
    ensure(attribute != HOST_POINTER || allocation.kind != Kind::Device, Code::InvalidValue)?;
    describe(value, attribute, address)
}

pub fn pointer_attributes(count: u32, attributes: In<u32>, values: In<Out<u8>>, address: u64) -> Result {
    (0..count as usize).try_for_each(|index| describe(values.get(index)?, attributes.get(index)?, address))
}

/// Writes a `CUpointer_attribute`, or its default where it does not apply.
fn describe(value: Out<u8>, attribute: u32, address: u64) -> Result {
    let found = find(address)?;
    let (range, allocation) = found.unzip();
    let kind = allocation.map(|allocation| allocation.kind);
    let narrow = |number: i32| value.cast().set(number);
    let wide = |number: Option<u64>| value.cast().set(number.unwrap_or(0));
    match attribute {
        1 => wide(allocation.map(|allocation| allocation.context.0 as u64)),
        // The memory type: host or device.
        2 => narrow(kind.map_or(0, |kind| if matches!(kind, Kind::Pinned { .. }) { 1 } else { 2 })),
        // The device pointer.
        3 => wide(found.and(Some(address))),
        HOST_POINTER => wide((kind != Some(Kind::Device)).then_some(address)),
        7 => wide(allocation.map(|allocation| allocation.id)),
        8 => narrow((kind == Some(Kind::Managed)).into()),
        // The device's ordinal.
        9 => narrow(found.map_or(-2, |_| 0)),
        11 => wide(range.map(|range| range.address)),
        12 => wide(range.map(|range| range.size)),
        // Whether it is mapped.
        13 => narrow(found.is_some().into()),
        0 | 22.. => Err(Code::InvalidValue.into()),
        _ => Err(Failure::unsupported(&format!("pointer attribute {attribute}"))),
    }
}
