//! CUDA arrays, which are ordinary device memory here.

use ptxlab_engine::texture::{Channel, Geometry, Image};

use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Failure, Result, ensure};
use crate::cuda::driver::copy::{Extent, Side};
use crate::cuda::driver::memory::{self, Allocation, Kind};
use crate::cuda::driver::{Handle, healthy, working};

const LAYERED: u32 = 1;
pub(super) const SURFACE: u32 = 2;
const CUBEMAP: u32 = 4;
pub(super) const GATHER: u32 = 8;
/// It only matters to graphics.
const COLOR_ATTACHMENT: u32 = 0x20;
const KNOWN_FLAGS: u32 = 0x1ff;

/// The `CUarray_format`s that we have.
pub(super) const CHANNELS: [(u32, Channel); 8] = [
    (0x01, Channel::U8),
    (0x02, Channel::U16),
    (0x03, Channel::U32),
    (0x08, Channel::S8),
    (0x09, Channel::S16),
    (0x0a, Channel::S32),
    (0x10, Channel::F16),
    (0x20, Channel::F32),
];
/// Where the normalised, compressed and video formats are.
const OTHER_FORMATS: std::ops::RangeInclusive<u32> = 0x50..=0xcb;

/// A `CUarray_format` and a number of channels.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Format {
    pub code: u32,
    pub channels: u32,
}

impl Format {
    /// One texel at address 0.
    pub(super) fn image(self) -> Result<Image> {
        if OTHER_FORMATS.contains(&self.code) {
            return Err(Self::unsupported());
        }
        let &(_, channel) = CHANNELS.iter().find(|known| known.0 == self.code).ok_or(Code::InvalidValue)?;
        ensure(matches!(self.channels, 1 | 2 | 4), Code::InvalidValue)?;
        Ok(Image { address: 0, channel, channels: self.channels, geometry: None, size: [1; 3], pitch: 0, levels: 1 })
    }

    pub(super) fn unsupported() -> Failure {
        Failure::unsupported("a normalised, block-compressed or video format of texels")
    }
}

/// `CUDA_ARRAY3D_DESCRIPTOR`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Descriptor {
    /// An axis that it does not have is 0.
    pub extent: Extent,
    pub format: Format,
    pub flags: u32,
}

/// `CUDA_ARRAY_DESCRIPTOR`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FlatDescriptor([u64; 2], Format);

impl Descriptor {
    fn geometry(&self) -> Result<Geometry> {
        let ([width, height, depth], has) = (self.extent, |flag| self.flags & flag != 0);
        let (layered, cube) = (has(LAYERED), has(CUBEMAP));
        let fits = |largest: Extent| self.extent.iter().zip(largest).all(|(&size, largest)| size <= largest);
        let valid = match (layered, cube) {
            (_, true) => {
                width == height
                    && depth > 0
                    && depth % 6 == 0
                    && fits([32768, 32768, if layered { 6 * 2046 } else { 6 }])
            }
            (true, _) => depth > 0 && fits([32768, 32768, 2048]),
            _ if depth > 0 => height > 0 && (fits([16384; 3]) || fits([8192, 8192, 32768])),
            _ if has(GATHER) => fits([32768, 32768, 0]),
            _ => fits([if height == 0 && has(SURFACE) { 32768 } else { 131072 }, 65536, 0]),
        };
        ensure(valid && width > 0 && (!has(GATHER) || height > 0 && depth == 0), Code::InvalidValue)?;
        Ok(Geometry { axes: 1 + u8::from(height > 0) + u8::from(depth > 0 && !layered && !cube), layered, cube })
    }

    /// With as many of the levels as it can have.
    fn image(&self, levels: u32) -> Result<Image> {
        ensure(self.flags & !KNOWN_FLAGS == 0, Code::InvalidValue)?;
        if self.flags & !(LAYERED | SURFACE | CUBEMAP | GATHER | COLOR_ATTACHMENT) != 0 {
            return Err(Failure::unsupported("a sparse, deferred, depth or video array"));
        }
        let (texel, geometry, size) =
            (self.format.image()?, self.geometry()?, self.extent.map(|size| size.max(1) as u32));
        let most = size[..geometry.axes.into()].iter().fold(1, |most, size| most.max(size.ilog2() + 1));
        Ok(Image { geometry: Some(geometry), size, levels: levels.clamp(1, most), ..texel }.packed())
    }
}

#[derive(Clone)]
pub enum Role {
    Plain,
    /// With the arrays of its levels.
    Mipmap(Vec<Handle>),
    Level,
}

#[derive(Clone)]
pub struct Array {
    pub descriptor: Descriptor,
    pub image: Image,
    role: Role,
}

/// A `CUarray`, or with `is_mipmap` a `CUmipmappedArray`.
pub(super) fn find(handle: Handle, is_mipmap: bool) -> Result<Array> {
    let array = healthy()?.objects().arrays.get(handle)?.clone();
    ensure(matches!(array.role, Role::Mipmap(_)) == is_mipmap, Code::InvalidHandle)?;
    Ok(array)
}

/// With `levels` it is a mipmapped array.
pub(super) fn create(handle: Out<Handle>, descriptor: Descriptor, levels: Option<u32>) -> Result {
    let (driver, context) = working()?;
    handle.set_with(|| {
        let mut image = descriptor.image(levels.unwrap_or(1))?;
        let allocation = Allocation::new(image.bytes(), Kind::Device)?;
        // The checker does not see what kernels store through surfaces.
        driver.cpu.memory().mark_set(allocation.address, allocation.size);
        image.address = driver.objects().insert_allocation(allocation);
        let arrays = &mut driver.objects().arrays;
        let add_level = |level| {
            let image = image.level(level);
            let extent = [0, 1, 2].map(|axis| descriptor.extent[axis].min(image.size[axis].into()));
            arrays.insert(context, Array { descriptor: Descriptor { extent, ..descriptor }, image, role: Role::Level })
        };
        let role =
            if levels.is_some() { Role::Mipmap((0..image.levels).map(add_level).collect()) } else { Role::Plain };
        Ok(arrays.insert(context, Array { descriptor, image, role }))
    })
}

pub(super) fn create_flat(handle: Out<Handle>, descriptor: In<FlatDescriptor>) -> Result {
    let FlatDescriptor([width, height], format) = descriptor.get(0)?;
    create(handle, Descriptor { extent: [width, height, 0], format, flags: 0 }, None)
}

pub(super) fn flat_descriptor(handle: Handle) -> Result<FlatDescriptor> {
    let Descriptor { extent: [width, height, depth], format, .. } = find(handle, false)?.descriptor;
    ensure(depth == 0, Code::InvalidValue).map(|()| FlatDescriptor([width, height], format))
}

/// A level lives as long as its mipmap.
pub(super) fn destroy(handle: Handle, is_mipmap: bool) -> Result {
    let Array { image, role, .. } = find(handle, is_mipmap)?;
    let levels = match role {
        Role::Level => return Ok(()),
        Role::Mipmap(levels) => levels,
        Role::Plain => Vec::new(),
    };
    memory::free(image.address)?;
    let arrays = &mut healthy()?.objects().arrays;
    levels.into_iter().chain([handle]).try_for_each(|handle| arrays.remove(handle).map(drop))
}

pub(super) fn level(mipmap: Handle, level: u32) -> Result<Handle> {
    let Role::Mipmap(levels) = find(mipmap, true)?.role else { unreachable!("`find` checked it") };
    Ok(*levels.get(level as usize).ok_or(Code::InvalidValue)?)
}

pub fn element_bytes(handle: Handle) -> Result<u64> {
    Ok(find(handle, false)?.image.texel_bytes())
}

/// A box of an array, as one side of a copy. The first of each triple counts bytes.
pub fn side(handle: Handle, position: Extent, extent: Extent) -> Result<Side> {
    let image = find(handle, false)?.image;
    let size = [image.row_bytes(), image.size[1].into(), image.size[2].into()];
    ensure((0..3).all(|axis| position[axis].saturating_add(extent[axis]) <= size[axis]), Code::InvalidValue)?;
    Ok(Side::pitched(image.address, image.pitch, size[1]).on_device().at(position))
}
