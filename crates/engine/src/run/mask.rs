//! Sets of lanes.

use std::ops::{BitAnd, BitOr, BitXor, Not, Range};

use bytemuck::{Pod, Zeroable, cast_mut, cast_ref};

use crate::simd::WIDTH;

/// The lanes of a strip.
pub const LANES: usize = 256;
pub const VECTORS: usize = LANES / WIDTH;
pub const WARP: usize = 32;
pub const WARPS: usize = LANES / WARP;
/// Unmasked loops take this many vectors at a time, which is one word of a mask.
pub const VECTORS_PER_WORD: usize = 64 / WIDTH;
pub const WORDS: usize = LANES / 64;

const _: () = assert!(cfg!(target_endian = "little"), "masks and device memory are little-endian");

/// A bit for each lane of a strip.
#[derive(Clone, Copy, Debug, Default, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Mask(pub [u64; WORDS]);

impl PartialEq for Mask {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        (*self ^ *other).is_empty()
    }
}

impl Mask {
    pub const NONE: Self = Self([0; WORDS]);
    pub const ALL: Self = Self([!0; WORDS]);

    #[inline(always)]
    pub fn splat(set: bool) -> Self {
        Self([u64::from(set).wrapping_neg(); WORDS])
    }

    pub fn range(lanes: Range<usize>) -> Self {
        let from = |lane: usize| {
            Self(std::array::from_fn(|word| u64::MAX.unbounded_shl(lane.saturating_sub(64 * word) as u32)))
        };
        from(lanes.start) & !from(lanes.end)
    }

    pub fn single(lane: usize) -> Self {
        let mut mask = Self::NONE;
        mask.insert(lane);
        mask
    }

    pub fn of_warp(warp: usize, lanes: u32) -> Self {
        let mut mask = Self::NONE;
        cast_mut::<_, [u32; WARPS]>(&mut mask)[warp] = lanes;
        mask
    }

    #[inline(always)]
    pub fn insert(&mut self, lane: usize) {
        self.0[lane / 64] |= 1 << (lane % 64);
    }

    #[inline(always)]
    pub fn contains(&self, lane: usize) -> bool {
        self.0[lane / 64] >> (lane % 64) & 1 != 0
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        let [a, b, c, d] = self.0;
        a | b | c | d == 0
    }

    #[inline(always)]
    pub fn covers(self, other: Self) -> bool {
        (other & !self).is_empty()
    }

    pub fn count(self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    #[inline(always)]
    pub fn vector(&self, vector: usize) -> u16 {
        cast_ref::<_, [u16; VECTORS]>(self)[vector % VECTORS]
    }

    #[inline(always)]
    pub fn set_vector(&mut self, vector: usize, lanes: u16) {
        cast_mut::<_, [u16; VECTORS]>(self)[vector % VECTORS] = lanes;
    }

    #[inline(always)]
    pub fn warp(&self, warp: usize) -> u32 {
        cast_ref::<_, [u32; WARPS]>(self)[warp % WARPS]
    }

    /// A bit for each vector that has a lane in the set.
    #[inline(always)]
    pub fn vectors(self) -> u16 {
        crate::simd::nonzero(bytemuck::cast(self))
    }

    #[inline(always)]
    pub fn first(self) -> Option<usize> {
        self.into_iter().next()
    }
}

impl IntoIterator for Mask {
    type Item = usize;
    type IntoIter = Lanes;

    #[inline(always)]
    fn into_iter(self) -> Lanes {
        Lanes { mask: self, word: 0, bits: self.0[0] }
    }
}

pub struct Lanes {
    mask: Mask,
    word: usize,
    bits: u64,
}

impl Iterator for Lanes {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.bits == 0 {
            self.bits = *self.mask.0.get(self.word + 1)?;
            self.word += 1;
        }
        let lane = 64 * self.word + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(lane % LANES)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl $trait for Mask {
            type Output = Self;

            #[inline(always)]
            fn $method(self, Self(other): Self) -> Self {
                let Self([a, b, c, d]) = self;
                Self([a.$method(other[0]), b.$method(other[1]), c.$method(other[2]), d.$method(other[3])])
            }
        }
    )*};
}
operators!(BitAnd bitand, BitOr bitor, BitXor bitxor);

impl Not for Mask {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ Self::ALL
    }
}

/// The lanes that an operation runs for, and how best to loop over them.
#[derive(Clone, Copy, Default)]
pub struct Active {
    pub mask: Mask,
    pub vectors: u16,
    /// Whether other lanes are waiting, with values in the kept registers.
    pub others_wait: bool,
    /// For a result that is not kept and for one that is: how many words' worth of lanes to compute without a mask.
    /// 0 means to go by `vectors`.
    unmasked_words: [u8; 2],
}

impl Active {
    #[inline(always)]
    pub fn new(mask: Mask, others_wait: bool) -> Self {
        let vectors = mask.vectors();
        let words = (u16::BITS - vectors.leading_zeros()).div_ceil(VECTORS_PER_WORD as u32);
        // A masked step costs about half as much again as a plain one.
        let unmasked = if 3 * vectors.count_ones() >= 2 * VECTORS_PER_WORD as u32 * words { words as u8 } else { 0 };
        Self { mask, vectors, others_wait, unmasked_words: [unmasked, if others_wait { 0 } else { unmasked }] }
    }

    #[inline(always)]
    pub fn single(lane: usize) -> Self {
        Self { mask: Mask::single(lane), vectors: 1 << (lane / WIDTH), others_wait: true, unmasked_words: [0; 2] }
    }

    /// Calls `visit` for each lane that is in one of `vectors`, in order.
    #[inline(always)]
    pub fn each_lane_of(&self, vectors: u16, mut visit: impl FnMut(usize)) {
        if vectors & self.vectors == 0 {
            return;
        }
        // A loop a word, not a vector, since the end of each is hard to predict.
        for (word, lanes) in self.mask.0.into_iter().enumerate() {
            let chosen = u64::from(vectors >> (VECTORS_PER_WORD * word) & 15).wrapping_mul(0x0000_2000_4000_8001)
                & 0x0001_0001_0001_0001;
            let mut lanes = lanes & (chosen * 0xffff);
            if lanes == u64::MAX {
                for first in (0..8).map(|eighth| 64 * word + 8 * eighth) {
                    for lane in first..first + 8 {
                        visit(lane);
                    }
                }
                continue;
            }
            while lanes != 0 {
                visit(64 * word + lanes.trailing_zeros() as usize);
                lanes &= lanes - 1;
            }
        }
    }

    #[inline(always)]
    pub fn unmasked_words(&self, kept: bool) -> usize {
        usize::from(self.unmasked_words[usize::from(kept)]).min(WORDS)
    }
}
