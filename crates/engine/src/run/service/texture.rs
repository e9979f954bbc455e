//! Lookups in textures, and the addresses and sizes of surfaces.

use std::sync::Arc;

use ptxlab_ir::{Boundary, Geometry, Lookup};
use ptxlab_ptx::Space;

use super::{Served, ServiceOp, each_lane};
use crate::memory::Region;
use crate::run::{Context, Strip};
use crate::texture::{Image, Request, Unit};
use crate::{AccessKind, BadAccess, FaultKind, Memory};

/// The object that the previous lane used, as the next one mostly does.
#[derive(Default)]
struct Latest(Option<(u64, Arc<Unit>, Region)>);

impl Latest {
    #[inline(always)]
    fn find(&mut self, memory: &Memory, handle: u64) -> Result<(&Unit, &Region), Box<FaultKind>> {
        if self.0.as_ref().is_none_or(|latest| latest.0 != handle) {
            let unit = memory.texture(handle).ok_or(FaultKind::InvalidTexture(handle))?;
            let region = memory.region(unit.texture.image.address).unwrap_or_default();
            self.0 = Some((handle, unit, region));
        }
        Ok(self.0.as_ref().map(|(_, unit, region)| (&**unit, region)).expect("set above"))
    }
}

#[inline(never)]
pub fn look_up(strip: &mut Strip, op: &ServiceOp, geometry: Geometry, lookup: Lookup, context: &Context) -> Served {
    let mut latest = Latest::default();
    each_lane::<14, 4>(strip, op, |_, _, [handle, layer, x, y, z, dx, dy, dz, detail @ ..]| {
        // An H100 reads the null handle as zeros.
        if handle == 0 {
            return Ok([0; 4]);
        }
        let (unit, region) = latest.find(context.memory, handle)?;
        if !unit.answers(geometry, lookup).map_err(FaultKind::UnsupportedLookup)? {
            return Ok([0; 4]);
        }
        let request = Request {
            layer: layer as u32,
            coordinates: [x, y, z].map(|bits| bits as u32),
            offsets: [dx, dy, dz].map(|bits| bits as i32),
            detail: detail.map(|bits| bits as u32),
        };
        let texel = unit.look_up(region, lookup, &request).map_err(|address| {
            let (size, nearest) = (unit.texture.image.texel_bytes() as u32, context.memory.nearest(address));
            FaultKind::IllegalAddress(BadAccess {
                kind: AccessKind::Read,
                space: Space::Global,
                address,
                size,
                nearest,
            })
        })?;
        Ok(texel.map(u64::from))
    })
}

pub fn size(strip: &mut Strip, op: &ServiceOp, context: &Context, size: fn(&Image, u32) -> [u32; 3]) -> Served {
    let mut latest = Latest::default();
    each_lane(strip, op, |_, _, [handle, level]| {
        Ok(size(&latest.find(context.memory, handle)?.0.texture.image, level as u32).map(u64::from))
    })
}

#[inline(never)]
pub fn surface_address(
    strip: &mut Strip,
    op: &ServiceOp,
    (geometry, bytes, boundary): (Geometry, u8, Boundary),
    context: &Context,
) -> Served {
    let mut latest = Latest::default();
    each_lane(strip, op, |_, _, [handle, layer, x, y, z]| {
        let image = &latest.find(context.memory, handle)?.0.texture.image;
        let [x, y, z] = [x, y, z].map(|bits| i64::from(bits as i32));
        let at = [x, y, if geometry.layered { (layer as u32).into() } else { z }];
        match image.surface_address(at, bytes.into(), boundary) {
            None if boundary == Boundary::Trap => {
                Err(FaultKind::OutsideSurface { at, size: [image.row_bytes() as u32, image.size[1], image.size[2]] }
                    .into())
            }
            address => Ok([address.unwrap_or(0)]),
        }
    })
}
