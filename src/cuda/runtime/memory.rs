//! Allocations, symbols and pointers.

use super::copy::{Extent, Pitched};
use crate::cuda::abi::Out;
use crate::cuda::code::{Code, Result};
use crate::cuda::driver::memory::{self, Kind};
use crate::cuda::driver::{Handle, healthy, library, pointer};

/// Unlike the driver, the runtime gives null for no bytes.
pub fn or_null(out: Out<u64>, size: u64, allocate: impl FnOnce(Out<u64>, u64) -> Result) -> Result {
    healthy()?;
    if size == 0 { out.set(0) } else { allocate(out, size) }
}

pub fn allocate_rows(out: Out<u64>, pitch: Out<u64>, width: u64, rows: u64) -> Result {
    pitch.set(memory::pitch(width)?)?;
    or_null(out, memory::pitch(width)?.saturating_mul(rows), memory::allocate)
}

pub fn allocate_box(out: Out<Pitched>, Extent([width, height, depth]): Extent) -> Result {
    out.set(Pitched { address: 0, pitch: 0, width, height })?;
    allocate_rows(out.cast(), out.cast().at(1), width, height.saturating_mul(depth))
}

/// The address and size of the device variable that the host names by its own copy.
pub fn symbol(symbol: Handle) -> Result<(u64, u64)> {
    library::registered_variable(symbol).unwrap_or_else(|| {
        // For a `__managed__` variable the host has only the device's.
        let found = pointer::find(symbol.0 as u64)?;
        let variable = found.filter(|found| found.kind == Kind::Managed && found.id == symbol.0 as u64);
        Ok(variable.map(|variable| (variable.address, variable.size)).ok_or(Code::InvalidSymbol)?)
    })
}

/// `cudaPointerAttributes`, as far as CUDA 12 has it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PointerAttributes {
    kind: u32,
    device: i32,
    on_device: u64,
    on_host: u64,
}

pub fn pointer_attributes(out: Out<PointerAttributes>, address: u64) -> Result {
    let found = pointer::find(address)?;
    let (kind, on_device, on_host) = match found.as_ref().map(|allocation| allocation.kind) {
        None => (0, 0, address),
        Some(Kind::Pinned { .. } | Kind::Registered { .. }) => (1, address, address),
        Some(Kind::Device) => (2, address, 0),
        Some(Kind::Managed) => (3, address, address),
    };
    out.set(PointerAttributes { kind, device: found.map_or(-2, |allocation| allocation.device), on_device, on_host })
}
