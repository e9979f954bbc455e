//! Questions about pointers.

use ptxlab_engine::MemoryKind;

use super::driver;
use super::memory::{Allocation, Kind};
use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Failure, Result, ensure};

const HOST_POINTER: u32 = 4;
const SYNC_MEMOPS: u32 = 6;

/// The allocation or module variable that holds an address.
pub fn find(address: u64) -> Result<Option<Allocation>> {
    let driver = driver()?;
    Ok(driver.cpu.memory().find(address).map(|range| {
        let allocated = driver.objects().allocations.get(&range.address).cloned();
        allocated.unwrap_or_else(|| {
            let kind = if range.kind == MemoryKind::HostVisible { Kind::Managed } else { Kind::Device };
            Allocation { id: range.address, ..Allocation::describe(range.address, range.size, kind) }
        })
    }))
}

pub fn range(base: Out<u64>, size: Out<u64>, address: u64) -> Result {
    let allocation = find(address)?.ok_or(Code::NotFound)?;
    base.set_optional(allocation.address);
    size.set_optional(allocation.size);
    Ok(())
}

pub fn device_pointer(pointer: Out<u64>, address: u64, flags: u32) -> Result {
    let host_visible = find(address)?.is_some_and(|allocation| allocation.kind != Kind::Device);
    ensure(host_visible && flags == 0, Code::InvalidValue)?;
    pointer.set(address)
}

pub fn pinned_flags(out: Out<u32>, address: u64) -> Result {
    match find(address)?.map(|allocation| allocation.kind) {
        Some(Kind::Pinned { flags } | Kind::Registered { flags }) => out.set(flags),
        _ => Err(Code::InvalidValue.into()),
    }
}

pub fn attribute(value: Out<u8>, attribute: u32, address: u64) -> Result {
    let allocation = find(address)?.ok_or(Code::InvalidValue)?;
    ensure(attribute != HOST_POINTER || allocation.kind != Kind::Device, Code::InvalidValue)?;
    describe(value, attribute, address)
}

pub fn attributes(count: u32, attributes: In<u32>, values: In<Out<u8>>, address: u64) -> Result {
    (0..count as usize).try_for_each(|index| describe(values.get(index)?, attributes.get(index)?, address))
}

/// The one attribute that can be set concerns other devices on the bus, of which there are none.
pub fn set_attribute(value: In<u8>, attribute: u32, address: u64) -> Result {
    ensure(attribute == SYNC_MEMOPS && !value.is_null() && find(address)?.is_some(), Code::InvalidValue)
}

/// Writes a `CUpointer_attribute`, or its default where it does not apply.
fn describe(value: Out<u8>, attribute: u32, address: u64) -> Result {
    let found = find(address)?;
    let found = found.as_ref();
    let kind = found.map(|allocation| allocation.kind);
    let narrow = |number: i32| value.cast().set(number);
    let wide = |number: Option<u64>| value.cast().set(number.unwrap_or(0));
    match attribute {
        1 => wide(found.map(|allocation| allocation.context.0 as u64)),
        // The memory type: host or device.
        2 => narrow(kind.map_or(0, |kind| if matches!(kind, Kind::Device | Kind::Managed) { 2 } else { 1 })),
        // The device pointer.
        3 => wide(found.and(Some(address))),
        HOST_POINTER => wide((kind != Some(Kind::Device)).then_some(address)),
        7 | 20 => wide(found.map(|allocation| allocation.id)),
        8 => narrow((kind == Some(Kind::Managed)).into()),
        9 => narrow(found.map_or(-2, |allocation| allocation.device)),
        11 | 19 => wide(found.map(|allocation| allocation.address)),
        12 | 18 => wide(found.map(|allocation| allocation.size)),
        // Whether it is mapped.
        13 => narrow(found.is_some().into()),
        // It cannot be shared with other processes or devices on the bus, or decompressed into.
        SYNC_MEMOPS | 10 | 14 | 15 | 21 => narrow(0),
        // It can be read and written.
        16 => narrow(found.map_or(0, |_| 3)),
        17 => wide(found.map(|allocation| allocation.pool.0 as u64)),
        0 | 22.. => Err(Code::InvalidValue.into()),
        _ => Err(Failure::unsupported(&format!("pointer attribute {attribute}"))),
    }
}
