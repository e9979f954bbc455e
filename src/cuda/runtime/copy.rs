//! The Runtime API's descriptions of copies and memsets.

use super::memory::symbol;
use crate::cuda::abi::In;
use crate::cuda::code::{Code, Result, ensure};
use crate::cuda::driver::copy::{Side, Transfer};
use crate::cuda::driver::fill::Fill;
use crate::cuda::driver::{Handle, device};
use crate::cuda::texture::array;

/// The `cudaMemcpyKind`s after host to host.
pub const TO_DEVICE: u32 = 1;
pub const TO_HOST: u32 = 2;
pub const WITHIN_DEVICE: u32 = 3;
const INFERRED: u32 = 4;

/// `cudaExtent` and `cudaPos`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Extent(pub [u64; 3]);

/// `cudaPitchedPtr`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Pitched {
    pub address: u64,
    pub pitch: u64,
    pub width: u64,
    pub height: u64,
}

impl Pitched {
    fn side(self) -> Side {
        Side::pitched(self.address, self.pitch, self.height)
    }
}

/// Applies a `cudaMemcpyKind`.
pub fn directed(transfer: Transfer, kind: u32) -> Result<Transfer> {
    ensure(kind <= INFERRED || transfer.extent.contains(&0), Code::InvalidMemcpyDirection)?;
    Ok(transfer.between(matches!(kind, TO_DEVICE | WITHIN_DEVICE), matches!(kind, TO_HOST | WITHIN_DEVICE)))
}

pub fn linear(to: u64, from: u64, size: u64, kind: u32) -> Result<Transfer> {
    directed(Transfer::linear(to, from, size), kind)
}

/// Each side is an address and its device.
pub fn peer([to, from]: [(u64, i32); 2], size: u64) -> Result<Transfer> {
    device::check(to.1).and(device::check(from.1))?;
    linear(to.0, from.0, size, WITHIN_DEVICE)
}

pub fn rows(to: [u64; 2], from: [u64; 2], width: u64, height: u64, kind: u32) -> Result<Transfer> {
    let [to, from] = [to, from].map(|[address, pitch]| Side::pitched(address, pitch, height));
    let too_narrow = if height > 1 { Code::InvalidPitchValue } else { Code::InvalidValue };
    ensure([to, from].iter().all(|side| width <= side.pitch || (height <= 1 && side.pitch == 0)), too_narrow)?;
    directed(Transfer { to, from, extent: [width, height, 1] }, kind)
}

/// The address of some bytes of a symbol. `kind` is `direction` or one that has no direction.
fn within_symbol(host_variable: Handle, size: u64, offset: u64, kind: u32, direction: u32) -> Result<u64> {
    let (address, available) = symbol(host_variable)?;
    ensure(size == 0 || offset.saturating_add(size) <= available, Code::InvalidValue)?;
    ensure([direction, WITHIN_DEVICE, INFERRED].contains(&kind), Code::InvalidMemcpyDirection)?;
    Ok(address.saturating_add(offset))
}

pub fn to_symbol(symbol: Handle, from: u64, size: u64, offset: u64, kind: u32) -> Result<Transfer> {
    linear(within_symbol(symbol, size, offset, kind, TO_DEVICE)?, from, size, kind)
}

pub fn from_symbol(to: u64, symbol: Handle, size: u64, offset: u64, kind: u32) -> Result<Transfer> {
    linear(to, within_symbol(symbol, size, offset, kind, TO_HOST)?, size, kind)
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Place {
    array: Handle,
    position: [u64; 3],
    pointer: Pitched,
}

/// `cudaMemcpy3DParms`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Copy3d {
    from: Place,
    to: Place,
    extent: [u64; 3],
    kind: u32,
}

/// `cudaMemcpy3DPeerParms`, which has a device after each place.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PeerCopy3d {
    from: Place,
    from_device: i32,
    to: Place,
    to_device: i32,
    extent: [u64; 3],
}

impl Copy3d {
    /// An array counts its position in elements, and makes the extent do so.
    fn transfer(self) -> Result<Transfer> {
        if self.extent.contains(&0) {
            return Ok(Transfer::linear(0, 0, 0));
        }
        let element = |Place { array, pointer, .. }| {
            ensure(
                array != Handle::NULL || self.extent[2] == 1 || self.extent[1] <= pointer.height,
                Code::InvalidPitchValue,
            )?;
            ensure((array == Handle::NULL) != (pointer.address == 0), Code::InvalidValue)?;
            if array == Handle::NULL { Ok(1) } else { array::element_bytes(array) }
        };
        let in_bytes = |[x, y, z]: [u64; 3], element: u64| [x.saturating_mul(element), y, z];
        let extent = in_bytes(self.extent, element(self.to)?.max(element(self.from)?));
        let is_one_row = extent[1] <= 1 && extent[2] <= 1;
        let side = |place @ Place { array, position, pointer }| {
            if array != Handle::NULL {
                return array::side(array, in_bytes(position, element(place)?), extent);
            }
            ensure(is_one_row || extent[0] <= pointer.pitch, Code::InvalidPitchValue)?;
            pointer.side().window(position, extent)
        };
        let (to, from) = (side(self.to)?, side(self.from)?);
        directed(Transfer { to, from, extent }, self.kind)
    }
}

pub fn boxed(params: In<Copy3d>) -> Result<Transfer> {
    params.get(0)?.transfer()
}

pub fn peer_boxed(params: In<PeerCopy3d>) -> Result<Transfer> {
    let PeerCopy3d { from, to, extent, .. } = params.get(0)?;
    Copy3d { from, to, extent, kind: WITHIN_DEVICE }.transfer()
}

impl From<Transfer> for Copy3d {
    fn from(Transfer { to, from, extent }: Transfer) -> Self {
        let place = |Side { address, pitch, rows, .. }| Place {
            array: Handle::NULL,
            position: [0; 3],
            pointer: Pitched { address, pitch, width: extent[0], height: rows },
        };
        let kind =
            [[INFERRED, TO_HOST], [TO_DEVICE, WITHIN_DEVICE]][usize::from(to.on_device)][usize::from(from.on_device)];
        Self { from: place(from), to: place(to), extent, kind }
    }
}

pub fn fill_box(to: Pitched, value: i32, extent: Extent) -> Fill {
    Fill::boxed(to.side(), value as u8, extent.0)
}
