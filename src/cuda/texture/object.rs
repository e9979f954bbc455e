//! Texture and surface objects, in the Driver API's terms.

use ptxlab_engine::texture::{AddressMode, Channel, Geometry, Image, Sampler, Texture};

use super::array::{self, Format};
use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Failure, Result, ensure};
use crate::cuda::driver::{Handle, driver, healthy, working};

pub(super) const AS_INTEGER: u32 = 1;
pub(super) const NORMALIZED: u32 = 2;
pub(super) const SRGB: u32 = 0x10;
pub(super) const NO_TRILINEAR_OPTIMIZATION: u32 = 0x20;
pub(super) const SEAMLESS: u32 = 0x40;

/// That of our allocations. An H100 has, and asks for, twice as much.
const ALIGNMENT: u64 = 256;
const PITCH_ALIGNMENT: u64 = 32;
pub(super) const MAX_LINEAR_WIDTH: u64 = 1 << 28;
/// The width, height and pitch.
const MAX_PITCHED: [u64; 3] = [131072, 65000, 2097120];

/// The `CUresourcetype`s.
const ARRAY: u32 = 0;
const MIPMAP: u32 = 1;
const LINEAR: u32 = 2;
const PITCHED: u32 = 3;

/// The start of a `CUDA_RESOURCE_DESC` or, with another format, of a `cudaResourceDesc`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Resource<F = Format> {
    pub kind: u32,
    /// An array or an address.
    pub target: u64,
    pub format: F,
    /// The bytes of linear memory, or the width, height and pitch.
    pub sizes: [u64; 3],
}

impl<F> Resource<F> {
    pub(super) fn is_memory(&self) -> bool {
        matches!(self.kind, LINEAR | PITCHED)
    }

    pub(super) fn with_format<G>(self, format: G) -> Resource<G> {
        Resource { kind: self.kind, target: self.target, format, sizes: self.sizes }
    }
}

impl Resource {
    pub(super) fn image(&self) -> Result<Image> {
        if matches!(self.kind, ARRAY | MIPMAP) {
            return Ok(array::find(Handle(self.target as usize), self.kind == MIPMAP)?.image);
        }
        ensure(self.is_memory() && self.target != 0 && self.target.is_multiple_of(ALIGNMENT), Code::InvalidValue)?;
        let (texel, [width, height, pitch]) = (Image { address: self.target, ..self.format.image()? }, self.sizes);
        if self.kind == LINEAR {
            let width = width / texel.texel_bytes();
            ensure(width <= MAX_LINEAR_WIDTH, Code::InvalidValue)?;
            return Ok(Image { size: [width as u32, 1, 1], ..texel });
        }
        let fits = self.sizes.iter().zip(MAX_PITCHED).all(|(&size, largest)| size <= largest);
        ensure(fits && pitch.is_multiple_of(PITCH_ALIGNMENT), Code::InvalidValue)?;
        let geometry = Some(Geometry { axes: 2, layered: false, cube: false });
        Ok(Image { geometry, size: [width as u32, height as u32, 1], pitch, ..texel })
    }
}

/// `CUDA_TEXTURE_DESC` without its reserved end.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Description {
    pub address_modes: [u32; 3],
    pub filter: u32,
    pub flags: u32,
    pub max_anisotropy: u32,
    pub level_filter: u32,
    pub level_bias: f32,
    pub level_range: [f32; 2],
    pub border: [u32; 4],
}

impl Description {
    fn sampler(&self, image: &Image) -> Result<Sampler> {
        const MODES: [AddressMode; 4] =
            [AddressMode::Wrap, AddressMode::Clamp, AddressMode::Mirror, AddressMode::Border];
        let known = self.address_modes.iter().all(|&mode| mode < 4) && self.filter.max(self.level_filter) < 2;
        ensure(known, Code::InvalidValue)?;
        let (has, linear) = (|flag| self.flags & flag != 0, self.filter == 1 && image.geometry.is_some());
        if linear && matches!(image.channel, Channel::U32 | Channel::S32) {
            return Err(Failure::unsupported("linear filtering of 32-bit integers"));
        }
        Ok(Sampler {
            address_modes: self.address_modes.map(|mode| MODES[mode as usize]),
            border: self.border,
            linear,
            normalized: has(NORMALIZED),
            as_integer: has(AS_INTEGER),
            srgb: has(SRGB),
            seamless: has(SEAMLESS),
            linear_levels: self.level_filter == 1,
            level_bias: self.level_bias,
            level_range: self.level_range,
            anisotropic: self.max_anisotropy > 1,
        })
    }
}

/// What the program said of an object. Kernels lose the object with it.
pub struct Object {
    pub context: Handle,
    handle: u64,
    resource: Resource,
    description: Description,
}

impl Drop for Object {
    fn drop(&mut self) {
        _ = driver().map(|driver| driver.cpu.memory().destroy_texture(self.handle));
    }
}

/// `view` would give the texels another format or range.
pub(super) fn create(out: Out<u64>, resource: Resource, description: Description, view: In<u8>) -> Result {
    let (driver, context) = working()?;
    if !view.is_null() {
        return Err(Failure::unsupported("a texture with a resource view"));
    }
    out.set_with(|| {
        let image = resource.image()?;
        let handle = driver.cpu.memory().create_texture(Texture { image, sampler: description.sampler(&image)? });
        driver.objects().textures.insert(handle, Object { context, handle, resource, description });
        Ok(handle)
    })
}

pub(super) fn create_surface(out: Out<u64>, resource: Resource) -> Result {
    ensure(resource.kind == ARRAY, Code::InvalidValue)?;
    create(out, resource, Description::default(), In::NULL)
}

/// Programs destroy an object that queued launches still use, and a GPU lets them. It takes any handle, too.
pub(super) fn destroy(handle: u64) -> Result {
    let driver = healthy()?;
    driver.synchronize()?;
    driver.objects().textures.remove(&handle);
    Ok(())
}

pub(super) fn describe(handle: u64) -> Result<(Resource, Description)> {
    let objects = healthy()?.objects();
    let object = objects.textures.get(&handle).ok_or(Code::InvalidValue)?;
    Ok((object.resource, object.description))
}
