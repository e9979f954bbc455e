//! The Driver API's descriptions of two- and three-dimensional copies.

use super::Handle;
use super::copy::{Extent, Side, Transfer};
use crate::cuda::abi::In;
use crate::cuda::code::{Code, Result, ensure};
use crate::cuda::texture::array;

/// What each side has, from its `CUmemorytype` on.
#[repr(C)]
#[derive(Clone, Copy)]
struct Place {
    kind: u32,
    host: u64,
    device: u64,
    array: Handle,
}

const UNIFIED: u32 = 4;

impl Place {
    fn side(self, pitch: u64, rows: u64, position: Extent, extent: Extent) -> Result<Side> {
        let side = match self.kind {
            1 => Side::pitched(self.host, pitch, rows),
            2 => Side::pitched(self.device, pitch, rows).on_device(),
            3 => return array::side(self.array, position, extent),
            UNIFIED => Side::pitched(self.device, pitch, rows),
            _ => return Err(Code::InvalidValue.into()),
        };
        side.window(position, extent)
    }
}

impl Side {
    /// The box at `position`, if it stays within the rows and slices.
    pub fn window(self, position: Extent, extent: Extent) -> Result<Self> {
        let within = |axis: usize, size: u64| position[axis].saturating_add(extent[axis]) <= size;
        let (one_slice, one_row) = (extent[2] <= 1, extent[1] <= 1 && extent[2] <= 1);
        ensure((one_row || within(0, self.pitch)) && (one_slice || within(1, self.rows)), Code::InvalidValue)?;
        Ok(self.at(position))
    }
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Side2d {
    position: [u64; 2],
    place: Place,
    pitch: u64,
}

/// `CUDA_MEMCPY2D`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Copy2d {
    from: Side2d,
    to: Side2d,
    extent: [u64; 2],
}

pub fn copy_2d(params: In<Copy2d>) -> Result<Transfer> {
    let Copy2d { from, to, extent: [width, height] } = params.get(0)?;
    let extent = [width, height, 1];
    let side = |Side2d { position: [x, y], place, pitch }| place.side(pitch, height, [x, y, 0], extent);
    Ok(Transfer { to: side(to)?, from: side(from)?, extent })
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Side3d {
    position: Extent,
    level: u64,
    place: Place,
    context: Handle,
    pitch: u64,
    rows: u64,
}

/// `CUDA_MEMCPY3D` and `CUDA_MEMCPY3D_PEER`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Copy3d {
    from: Side3d,
    to: Side3d,
    extent: Extent,
}

pub fn copy_3d(params: In<Copy3d>) -> Result<Transfer> {
    let Copy3d { from, to, extent } = params.get(0)?;
    let side = |side: Side3d| side.place.side(side.pitch, side.rows, side.position, extent);
    Ok(Transfer { to: side(to)?, from: side(from)?, extent })
}

impl From<Transfer> for Copy3d {
    fn from(Transfer { to, from, extent }: Transfer) -> Self {
        let side = |Side { address, pitch, rows, .. }| {
            let place = Place { kind: UNIFIED, host: 0, device: address, array: Handle::NULL };
            Side3d { position: [0; 3], level: 0, place, context: Handle::NULL, pitch, rows }
        };
        Self { from: side(from), to: side(to), extent }
    }
}
