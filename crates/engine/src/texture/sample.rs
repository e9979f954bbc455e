//! Finds the texels of a lookup, and their weights. Positions are in 256ths of a texel.

use ptxlab_ir::Lookup;

use super::blend::{ONE, Quad, blend, gathered, quad_weights, split};
use super::format::Reading;
use super::{AddressMode, Geometry, Image, Texture, cube, detail};
use crate::memory::Region;

/// The bits of a normalised coordinate's fraction that count, along an axis of up to 8192 texels.
const FRACTION_BITS: u32 = 21;
/// No texture reaches this far.
const FAR: f64 = (1 << 24) as f64;

/// A texel's channels, or the address that could not be read.
type Texel = Result<[u32; 4], u64>;

/// A texture with what follows from its description.
pub struct Unit {
    pub texture: Texture,
    levels: Vec<Image>,
    modes: [AddressMode; 3],
    readings: [Reading; 4],
    border: [u32; 4],
}

/// The operands of a lookup, as their bits.
pub struct Request {
    pub layer: u32,
    pub coordinates: [u32; 3],
    pub offsets: [i32; 3],
    /// A level, or two gradients.
    pub detail: [u32; 6],
}

/// Where a lookup falls: coordinates as the texture takes them, and the layer or face.
struct Spot {
    coordinates: [f64; 3],
    offsets: [i32; 3],
    slice: u32,
    normalized: bool,
}

/// Two neighbours along an axis, and the share of the second.
#[derive(Clone, Copy)]
struct Pair {
    first: i64,
    share: u32,
}

/// `f64::floor` is a call where the host's baseline lacks an instruction for it.
#[inline(always)]
fn floor(value: f64) -> i64 {
    let cut = value as i64;
    cut - i64::from(cut as f64 > value)
}

/// The texel that an index names, unless that is the border.
#[inline(always)]
fn fold(index: i64, size: u32, mode: AddressMode) -> Option<u32> {
    let size = i64::from(size);
    let folded = match mode {
        _ if (0..size).contains(&index) => index,
        AddressMode::Border => return None,
        AddressMode::Clamp => index.min(size - 1).max(0),
        AddressMode::Wrap => index.rem_euclid(size),
        AddressMode::Mirror => index.rem_euclid(2 * size).min((!index).rem_euclid(2 * size)),
    };
    Some(folded as u32)
}

impl Unit {
    pub fn new(texture: Texture) -> Self {
        let Texture { image, sampler } = &texture;
        let readings = [0, 1, 2, 3].map(|index| Reading::of(image.channel, sampler, index));
        let is_cube = image.geometry.is_some_and(|geometry| geometry.cube);
        let mode = |mode| match mode {
            _ if image.size.contains(&0) => AddressMode::Border,
            AddressMode::Wrap | AddressMode::Mirror if !sampler.normalized && !is_cube => AddressMode::Clamp,
            _ if is_cube && sampler.seamless => AddressMode::Clamp,
            _ => mode,
        };
        let border = |index: usize| {
            if index < image.channels as usize { readings[index].store(sampler.border[index]) } else { 0 }
        };
        Self {
            levels: (0..image.levels).map(|level| image.level(level)).collect(),
            modes: sampler.address_modes.map(mode),
            border: [0, 1, 2, 3].map(border),
            readings,
            texture,
        }
    }

    /// Whether such a lookup reads the texture at all, or why it cannot be done. One that does not gives zeros.
    pub fn answers(&self, asked: Geometry, lookup: Lookup) -> Result<bool, &'static str> {
        let Texture { image, sampler } = &self.texture;
        let Some(own) = image.geometry else { return Ok(lookup == Lookup::Fetch && asked.axes == 1) };
        match lookup {
            Lookup::Fetch if own.axes == 1 && !asked.layered => Ok(false),
            _ if own.cube != asked.cube => Err("a lookup of a cubemap in another geometry, or the reverse"),
            Lookup::Gradient if sampler.anisotropic => Err("anisotropic filtering"),
            Lookup::Gradient if own.cube && image.levels > 1 => Err("a lookup of a mipmapped cubemap by gradients"),
            _ => Ok((own.axes == 3) == (asked.axes == 3)),
        }
    }

    #[inline(always)]
    pub fn look_up(&self, memory: &Region, lookup: Lookup, request: &Request) -> Texel {
        if lookup == Lookup::Fetch {
            return self.fetch(memory, request);
        }
        let (spot, sampler) = (self.spot(request), &self.texture.sampler);
        let level = self.level(lookup, request);
        let (image, coarser_share) = (&self.levels[(level / ONE) as usize], level % ONE);
        if let Lookup::Gather(channel) = lookup {
            let ([x, y], channel) = ([0, 1].map(|axis| self.pair(image, &spot, axis, false)), usize::from(channel));
            let texels = self.quad(memory, image, [x, y], Some(spot.slice), ONE)?.texels;
            return Ok([2, 3, 1, 0].map(|tap| gathered(self.readings[channel], texels[tap][channel])));
        }
        if !sampler.linear && (!sampler.linear_levels || self.levels.len() == 1) {
            return Ok(self.values(self.nearest(memory, image, &spot)?));
        }
        let mut quads = [Quad::default(); 4];
        let mut count = self.footprint(memory, image, &spot, ONE - coarser_share, &mut quads)?;
        if coarser_share > 0 {
            let coarser = &self.levels[(level / ONE) as usize + 1];
            count += self.footprint(memory, coarser, &spot, coarser_share, &mut quads[count..])?;
        }
        let mut texel = [0; 4];
        for channel in 0..image.channels as usize {
            texel[channel] = blend(self.readings[channel], &quads[..count], channel);
        }
        Ok(texel)
    }

    #[inline(always)]
    fn values(&self, stored: [u32; 4]) -> [u32; 4] {
        let mut texel = [0; 4];
        for channel in 0..self.texture.image.channels as usize {
            texel[channel] = self.readings[channel].value(stored[channel]);
        }
        texel
    }

    /// Integer coordinates know no address modes.
    #[inline(always)]
    fn fetch(&self, memory: &Region, request: &Request) -> Texel {
        let image = &self.texture.image;
        let mut at = [0, 1, 2].map(|axis| request.coordinates[axis].wrapping_add_signed(request.offsets[axis]));
        if image.axes() < 3 {
            at[2] = request.layer;
        }
        if (0..3).any(|axis| at[axis] >= image.size[axis]) {
            return Ok([0; 4]);
        }
        Ok(self.values(self.texel(memory, image, at.map(Some))?))
    }

    #[inline(always)]
    fn spot(&self, request: &Request) -> Spot {
        let Texture { image, sampler } = &self.texture;
        let (given, offsets) = (request.coordinates.map(f32::from_bits), request.offsets);
        if image.geometry.is_some_and(|geometry| geometry.cube) {
            let (face, [s, t]) = cube::project(given);
            let slice = request.layer.min(image.size[2] / 6 - 1) * 6 + face;
            return Spot { coordinates: [s, t, 0.0], offsets, slice, normalized: true };
        }
        let mut coordinates = given.map(|value| if value.abs() >= f32::MIN_POSITIVE { value.into() } else { 0.0 });
        // A texture of one row is read along its upper edge, but a layer of one row along its middle.
        if image.geometry.is_some_and(|geometry| geometry.axes == 1 && geometry.layered) {
            coordinates[1] = 0.5;
        }
        Spot {
            coordinates,
            offsets,
            slice: request.layer.min(image.size[2] - 1),
            normalized: sampler.normalized || image.levels > 1,
        }
    }

    /// In 256ths.
    #[inline(always)]
    fn level(&self, lookup: Lookup, request: &Request) -> u32 {
        let Texture { image, sampler } = &self.texture;
        if image.levels == 1 {
            return 0;
        }
        let fixed = |level: f32| (level * ONE as f32) as i32;
        let detail = request.detail.map(f32::from_bits);
        let scaled = |first: usize| [0, 1, 2].map(|axis| detail[first + axis] * image.size[axis] as f32);
        let asked = match lookup {
            Lookup::Level => fixed(detail[0]).saturating_add(fixed(sampler.level_bias)),
            Lookup::Gradient => {
                detail::level_of_gradients([0, 3].map(scaled)).saturating_add(fixed(sampler.level_bias))
            }
            _ => 0,
        };
        let [lowest, highest] = sampler.level_range.map(fixed);
        let level = asked.max(lowest).min(highest).clamp(0, ((image.levels - 1) * ONE) as i32) as u32;
        if sampler.linear_levels { level } else { (level + ONE / 2) / ONE * ONE }
    }

    /// The position along an axis in 512ths of a texel, rounded down.
    #[inline(always)]
    fn position(&self, image: &Image, spot: &Spot, axis: usize) -> i64 {
        let (coordinate, size) = (spot.coordinates[axis].clamp(-FAR, FAR), image.size[axis]);
        let position = if spot.normalized {
            let bits = FRACTION_BITS + u32::from(size > 1 << 13) + u32::from(size > 1 << 16);
            (floor(coordinate * f64::from(1 << bits)).wrapping_mul(size.into())) >> (bits - 9)
        } else {
            floor(coordinate * 512.0)
        };
        position + i64::from(spot.offsets[axis]) * 512
    }

    #[inline(always)]
    fn pair(&self, image: &Image, spot: &Spot, axis: usize, may_merge: bool) -> Pair {
        let mut position = ((self.position(image, spot, axis) + 1) >> 1) - i64::from(ONE / 2);
        if may_merge && self.modes[axis] == AddressMode::Clamp && !self.texture.sampler.seamless {
            position = position.clamp(0, i64::from((image.size[axis] - 1) * ONE));
        }
        Pair { first: position >> 8, share: position as u32 % ONE }
    }

    #[inline(always)]
    fn nearest(&self, memory: &Region, image: &Image, spot: &Spot) -> Texel {
        let index = |axis| fold(self.position(image, spot, axis) >> 9, image.size[axis], self.modes[axis]);
        self.texel(memory, image, [index(0), index(1), if image.axes() == 3 { index(2) } else { Some(spot.slice) }])
    }

    /// Fills in the quads of one level, which share `weight`, and counts them.
    #[inline(always)]
    fn footprint(
        &self,
        memory: &Region,
        image: &Image,
        spot: &Spot,
        weight: u32,
        quads: &mut [Quad],
    ) -> Result<usize, u64> {
        if !self.texture.sampler.linear {
            quads[0] = Quad { texels: [self.nearest(memory, image, spot)?; 4], weights: [weight, 0, 0, 0] };
            return Ok(1);
        }
        let pairs = [self.pair(image, spot, 0, true), self.pair(image, spot, 1, true)];
        if image.axes() < 3 {
            quads[0] = self.quad(memory, image, pairs, Some(spot.slice), weight)?;
            return Ok(1);
        }
        let z = self.pair(image, spot, 2, true);
        for (index, weight) in split(weight, z.share, 0).into_iter().enumerate() {
            let slice = fold(z.first + index as i64, image.size[2], self.modes[2]);
            quads[index] = self.quad(memory, image, pairs, slice, weight)?;
        }
        Ok(2)
    }

    #[inline(always)]
    fn quad(
        &self,
        memory: &Region,
        image: &Image,
        [x, y]: [Pair; 2],
        slice: Option<u32>,
        weight: u32,
    ) -> Result<Quad, u64> {
        let mut quad = Quad { weights: quad_weights(weight, [x.share, y.share]), ..Quad::default() };
        if self.texture.sampler.seamless && image.geometry.is_some_and(|geometry| geometry.cube) {
            return self.seamless_quad(memory, image, [x.first, y.first], slice.unwrap_or(0), quad);
        }
        let both =
            |pair: Pair, axis: usize| [0, 1].map(|step| fold(pair.first + step, image.size[axis], self.modes[axis]));
        let (columns, rows) = (both(x, 0), both(y, 1));
        for tap in 0..4 {
            quad.texels[tap] = self.texel(memory, image, [columns[tap % 2], rows[tap / 2], slice])?;
        }
        Ok(quad)
    }

    /// At a corner of the cube, the three texels that exist share the weight of the fourth.
    fn seamless_quad(
        &self,
        memory: &Region,
        image: &Image,
        [x, y]: [i64; 2],
        slice: u32,
        mut quad: Quad,
    ) -> Result<Quad, u64> {
        for tap in 0..4 {
            match cube::across_edge(slice % 6, [x + tap as i64 % 2, y + tap as i64 / 2], image.size[0]) {
                Some([x, y, face]) => {
                    quad.texels[tap] = self.texel(memory, image, [x, y, slice / 6 * 6 + face].map(Some))?
                }
                None => {
                    let orphan = std::mem::take(&mut quad.weights[tap]);
                    [1, 2].into_iter().for_each(|beside| quad.weights[tap ^ beside] += (orphan + 1) / 3);
                    quad.weights[tap ^ 3] += orphan - (orphan + 1) / 3 * 2;
                }
            }
        }
        Ok(quad)
    }

    /// The stored channels of a texel, or of the border.
    #[inline(always)]
    fn texel(&self, memory: &Region, image: &Image, at: [Option<u32>; 3]) -> Texel {
        let [Some(x), Some(y), Some(z)] = at else { return Ok(self.border) };
        let bytes = image.texel_bytes();
        let address = image.row(y, z).wrapping_add(u64::from(x) * bytes);
        let window = memory.window(address, bytes).ok_or(address)?;
        let mut texel = [0; 4];
        for channel in 0..image.channels as usize {
            texel[channel] = match image.channel.bits() {
                8 => window.read::<u8>(channel).into(),
                16 => window.read::<u16>(2 * channel).into(),
                _ => window.read(4 * channel),
            };
        }
        Ok(texel)
    }
}
