//! The Runtime API's descriptions of formats and textures, to and from the Driver API's.

use ptxlab_engine::texture::Channel;

use super::array::{self, CHANNELS, Descriptor, Format, GATHER, SURFACE};
use super::object::{self, AS_INTEGER, Description, NO_TRILINEAR_OPTIMIZATION, NORMALIZED, Resource, SEAMLESS, SRGB};
use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Result, ensure};
use crate::cuda::driver::Handle;
use crate::cuda::runtime::copy::Extent;

/// The `cudaChannelFormatKind`s.
const SIGNED: i32 = 0;
const UNSIGNED: i32 = 1;
const FLOAT: i32 = 2;
const OTHER_KINDS: std::ops::RangeInclusive<i32> = 4..=31;

/// `cudaChannelFormatDesc`
#[repr(C)]
#[derive(Clone, Copy, Default, PartialEq)]
pub struct ChannelFormat {
    pub bits: [i32; 4],
    pub kind: i32,
}

impl ChannelFormat {
    fn of(format: Format) -> Self {
        let Ok(image) = format.image() else { return Self::default() };
        let kind = match image.channel {
            Channel::F16 | Channel::F32 => FLOAT,
            Channel::S8 | Channel::S16 | Channel::S32 => SIGNED,
            _ => UNSIGNED,
        };
        Self {
            bits: [0, 1, 2, 3].map(|index| if index < image.channels { image.channel.bits() as i32 } else { 0 }),
            kind,
        }
    }

    pub fn format(self) -> Result<Format> {
        if OTHER_KINDS.contains(&self.kind) {
            return Err(Format::unsupported());
        }
        let mut formats = CHANNELS.iter().flat_map(|&(code, _)| [1, 2, 4].map(|channels| Format { code, channels }));
        Ok(formats.find(|&format| Self::of(format) == self).ok_or(Code::InvalidChannelDescriptor)?)
    }
}

pub fn allocate(
    array: Out<Handle>,
    format: In<ChannelFormat>,
    extent: Extent,
    flags: u32,
    levels: Option<u32>,
) -> Result {
    array::create(array, Descriptor { extent: extent.0, format: format.get(0)?.format()?, flags }, levels)
}

pub fn allocate_flat(array: Out<Handle>, format: In<ChannelFormat>, width: u64, height: u64, flags: u32) -> Result {
    ensure(flags & !(SURFACE | GATHER) & 0xf == 0, Code::InvalidValue)?;
    allocate(array, format, Extent([width, height, 0]), flags, None)
}

pub fn free(array: Handle, is_mipmap: bool) -> Result {
    if array == Handle::NULL { Ok(()) } else { array::destroy(array, is_mipmap) }
}

pub fn array_info(format: Out<ChannelFormat>, extent: Out<Extent>, flags: Out<u32>, array: Handle) -> Result {
    let descriptor = array::find(array, false)?.descriptor;
    format.set_optional(ChannelFormat::of(descriptor.format));
    extent.set_optional(Extent(descriptor.extent));
    flags.set_optional(descriptor.flags);
    Ok(())
}

/// `cudaTextureDesc`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TextureDescription {
    address_modes: [u32; 3],
    filter: u32,
    reads_floats: u32,
    srgb: u32,
    border: [u32; 4],
    normalized: u32,
    max_anisotropy: u32,
    level_filter: u32,
    level_bias: f32,
    level_range: [f32; 2],
    no_trilinear_optimization: u32,
    seamless: u32,
}

pub type RuntimeResource = Resource<ChannelFormat>;

pub fn resource(resource: In<RuntimeResource>) -> Result<Resource> {
    let resource = resource.get(0)?;
    let format = if resource.is_memory() { resource.format.format()? } else { Format { code: 0, channels: 0 } };
    Ok(resource.with_format(format))
}

pub fn create_texture(
    out: Out<u64>,
    given: In<RuntimeResource>,
    description: In<TextureDescription>,
    view: In<u8>,
) -> Result {
    let (resource, it) = (resource(given)?, description.get(0)?);
    let channel = resource.image()?.channel;
    let is_integer = !matches!(channel, Channel::F16 | Channel::F32);
    ensure(it.reads_floats < 2, Code::InvalidValue)?;
    ensure(it.reads_floats == 0 || channel.bits() < 32, Code::InvalidNormSetting)?;
    ensure(it.reads_floats == 1 || !is_integer || it.filter != 1, Code::InvalidFilterSetting)?;
    let switches = [
        (it.reads_floats ^ 1, AS_INTEGER),
        (it.normalized, NORMALIZED),
        (it.srgb, SRGB),
        (it.no_trilinear_optimization, NO_TRILINEAR_OPTIMIZATION),
        (it.seamless, SEAMLESS),
    ];
    let flags = switches.iter().filter(|switch| switch.0 != 0).map(|switch| switch.1).sum();
    let TextureDescription {
        address_modes, filter, border, max_anisotropy, level_filter, level_bias, level_range, ..
    } = it;
    let description =
        Description { address_modes, filter, flags, max_anisotropy, level_filter, level_bias, level_range, border };
    object::create(out, resource, description, view)
}

pub fn resource_of(handle: u64) -> Result<RuntimeResource> {
    let (resource, _) = object::describe(handle)?;
    Ok(resource.with_format(ChannelFormat::of(resource.format)))
}

pub fn description_of(handle: u64) -> Result<TextureDescription> {
    let Description { address_modes, filter, flags, max_anisotropy, level_filter, level_bias, level_range, border } =
        object::describe(handle)?.1;
    let has = |flag| u32::from(flags & flag != 0);
    Ok(TextureDescription {
        address_modes,
        filter,
        reads_floats: has(AS_INTEGER) ^ 1,
        srgb: has(SRGB),
        border,
        normalized: has(NORMALIZED),
        max_anisotropy,
        level_filter,
        level_bias,
        level_range,
        no_trilinear_optimization: has(NO_TRILINEAR_OPTIMIZATION),
        seamless: has(SEAMLESS),
    })
}
