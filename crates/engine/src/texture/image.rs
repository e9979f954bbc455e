//! Where texels lie: row by row, slice by slice, then level by level.

use ptxlab_ir::Boundary;

use super::{Channel, Geometry};

/// The widest access to a surface. Rows of an array start at multiples of it.
const ROW_ALIGN: u64 = 16;
const FACES: u32 = 6;

/// Texels in device memory.
#[derive(Clone, Copy, Debug)]
pub struct Image {
    /// That of the first texel, a multiple of 16.
    pub address: u64,
    /// What each channel of a texel is.
    pub channel: Channel,
    /// 1, 2 or 4.
    pub channels: u32,
    /// `None` for linear memory, which takes integer coordinates only.
    pub geometry: Option<Geometry>,
    /// The texels of a row, the rows of a slice, and the slices, layers or faces.
    pub size: [u32; 3],
    /// The bytes from one row to the next, a multiple of 16.
    pub pitch: u64,
    /// The levels of its mipmap, from 1 to 32.
    pub levels: u32,
}

impl Image {
    /// The same with rows as close as they can be.
    pub fn packed(self) -> Self {
        Self { pitch: self.row_bytes().next_multiple_of(ROW_ALIGN), ..self }
    }

    /// The bytes of one texel.
    pub fn texel_bytes(&self) -> u64 {
        (self.channel.bits() / 8 * self.channels).into()
    }

    /// The bytes of a row, without padding.
    pub fn row_bytes(&self) -> u64 {
        u64::from(self.size[0]) * self.texel_bytes()
    }

    /// The bytes of all levels.
    pub fn bytes(&self) -> u64 {
        self.level(self.levels).address - self.address
    }

    /// One level as an image of its own.
    pub fn level(&self, level: u32) -> Self {
        let halve = |image: Self, _| {
            let size =
                [0, 1, 2].map(|axis| if axis < self.axes() { (image.size[axis] / 2).max(1) } else { self.size[axis] });
            Self { address: image.row(0, image.size[2]), size, ..image }.packed()
        };
        (0..level).fold(Self { levels: 1, ..*self }, halve)
    }

    pub(super) fn axes(&self) -> usize {
        self.geometry.map_or(1, |geometry| geometry.axes.into())
    }

    #[inline(always)]
    pub(super) fn row(&self, y: u32, z: u32) -> u64 {
        let row = u64::from(z) * u64::from(self.size[1]) + u64::from(y);
        self.address.wrapping_add(row.wrapping_mul(self.pitch))
    }

    /// What `suq` tells. The layers follow the last axis.
    pub(crate) fn surface_size(&self) -> [u32; 3] {
        let ([width, height, depth], layered) = (self.size, self.geometry.is_some_and(|it| it.layered || it.cube));
        match (self.axes(), layered) {
            (1, false) => [width, 0, 0],
            (1, true) => [width, depth, 0],
            (2, false) => [width, height, 0],
            _ => self.size,
        }
    }

    /// What `txq` tells.
    pub(crate) fn texture_size(&self, level: u32) -> [u32; 3] {
        if level >= self.levels {
            return [0; 3];
        }
        let [width, height, depth] = self.level(level).surface_size();
        match self.geometry {
            None => [width, 0, 0],
            Some(Geometry { cube: true, layered, .. }) => [width, height, if layered { depth / FACES } else { 0 }],
            Some(_) => [width, height.max(1), depth],
        }
    }

    /// The address of `bytes` bytes at a byte, row and slice, unless they are outside and the boundary does not clamp.
    #[inline]
    pub(crate) fn surface_address(&self, at: [i64; 3], bytes: u64, boundary: Boundary) -> Option<u64> {
        let last = [
            (self.row_bytes() / bytes).checked_sub(1)? * bytes,
            u64::from(self.size[1]) - 1,
            u64::from(self.size[2]) - 1,
        ];
        let [x, y, z] = [0, 1, 2].map(|axis| at[axis].clamp(0, last[axis] as i64));
        (boundary == Boundary::Clamp || [x, y, z] == at).then(|| self.row(y as u32, z as u32) + x as u64)
    }
}
