//! Textures and surfaces, with the arithmetic of an H100's texture unit as recordings show it.
//!
//! - `image` says where texels lie, and `format` what their bits mean.
//! - `sample` finds the texels and weights of a lookup, with `cube` and `detail` for faces and levels.
//! - `blend` adds them up.

mod blend;
mod cube;
mod detail;
mod format;
mod image;
mod sample;

use std::sync::{Arc, RwLock};

pub use ptxlab_ir::Geometry;
use rustc_hash::FxHashMap;

pub use self::format::Channel;
pub use self::image::Image;
pub(crate) use self::sample::{Request, Unit};
use crate::Memory;

/// What lies beyond the edge of a texture. With coordinates that are not normalised, `Wrap` and `Mirror` clamp.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are CUDA's own names")]
pub enum AddressMode {
    Wrap,
    #[default]
    Clamp,
    Mirror,
    Border,
}

/// How a texture is read. A surface ignores it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sampler {
    /// For each axis.
    pub address_modes: [AddressMode; 3],
    /// The texel beyond the border: floats, or integers where the texture gives integers.
    pub border: [u32; 4],
    /// Whether neighbouring texels are blended.
    pub linear: bool,
    /// Whether coordinates run from 0 to 1, as those of a mipmap always do.
    pub normalized: bool,
    /// Whether integers of 8 and 16 bits stay integers, rather than become floats of magnitude up to 1.
    pub as_integer: bool,
    /// Whether unsigned bytes hold sRGB colours.
    pub srgb: bool,
    /// Whether filtering crosses the edges of a cubemap's faces.
    pub seamless: bool,
    /// Whether neighbouring levels are blended.
    pub linear_levels: bool,
    /// Added to the level that a lookup asks for.
    pub level_bias: f32,
    /// The lowest and the highest level.
    pub level_range: [f32; 2],
    /// Whether lookups by gradient ask for anisotropic filtering, which fails them.
    pub anisotropic: bool,
}

/// A texture or surface object.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the types say it")]
pub struct Texture {
    pub image: Image,
    pub sampler: Sampler,
}

/// The objects by handle, and the latest handle. None is used twice.
#[derive(Default)]
pub(crate) struct Textures(RwLock<(FxHashMap<u64, Arc<Unit>>, u64)>);

impl Memory {
    /// Gives the handle that kernels use. The image's memory is checked when they do.
    pub fn create_texture(&self, texture: Texture) -> u64 {
        let (units, latest) = &mut *self.textures.0.write().unwrap();
        *latest += 1;
        units.insert(*latest, Arc::new(Unit::new(texture)));
        *latest
    }

    /// Forgets a handle.
    pub fn destroy_texture(&self, handle: u64) {
        self.textures.0.write().unwrap().0.remove(&handle);
    }

    pub(crate) fn texture(&self, handle: u64) -> Option<Arc<Unit>> {
        self.textures.0.read().unwrap().0.get(&handle).cloned()
    }
}
