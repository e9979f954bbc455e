//! Floats narrower than f32, converted without branches.

use super::{Lane, Prim, Rounding};

/// A floating-point format that f32 holds exactly. A code is its bits, in the low end of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the variants are PTX's own names")]
pub enum SmallFloat {
    F16,
    Bf16,
    Tf32,
    E4m3,
    E5m2,
}

struct Layout {
    exponent_bits: u32,
    fraction_bits: u32,
    /// The code of the largest finite value.
    largest: u32,
    /// The code that an overflow gives: infinity, or the largest value where the format has none.
    overflow: u32,
}

impl Layout {
    #[inline(always)]
    fn sign_position(&self) -> u32 {
        self.exponent_bits + self.fraction_bits
    }

    /// The exponent field that the smallest normal value has as an f32.
    #[inline(always)]
    fn lowest_exponent(&self) -> u32 {
        129 - (1 << (self.exponent_bits - 1))
    }
}

impl SmallFloat {
    #[inline(always)]
    fn layout(self) -> Layout {
        let (exponent_bits, fraction_bits, largest, overflow) = match self {
            Self::F16 => (5, 10, 0x7bff, 0x7c00),
            Self::Bf16 => (8, 7, 0x7f7f, 0x7f80),
            Self::Tf32 => (8, 10, 0x3fbff, 0x3fc00),
            Self::E4m3 => (4, 3, 0x7e, 0x7e),
            Self::E5m2 => (5, 2, 0x7b, 0x7c),
        };
        Layout { exponent_bits, fraction_bits, largest, overflow }
    }

    /// The value of `code`, whose bits above the format's width are ignored.
    #[inline(always)]
    pub fn decode(self, code: u32) -> f32 {
        let layout = self.layout();
        let magnitude = code & ((1 << layout.sign_position()) - 1);
        let scale = f32::from_bits((126 + layout.lowest_exponent()) << 23);
        let finite = (f32::from_bits(magnitude << (23 - layout.fraction_bits)) * scale).to_bits();
        let special = if magnitude == layout.overflow { 0x7f80_0000 } else { 0x7fff_ffff };
        let bits = if magnitude > layout.largest { special } else { finite };
        f32::from_bits(bits | code >> layout.sign_position() << 31)
    }

    /// The code of `value`. With `finite`, infinities and overflows give the largest finite value.
    #[inline(always)]
    pub fn encode(self, mode: Rounding, finite: bool, value: f32) -> u32 {
        let layout = self.layout();
        let magnitude = value.to_bits() & 0x7fff_ffff;
        let exponent = (magnitude >> 23).max(1);
        let significand = magnitude - ((exponent - 1) << 23);
        let dropped = (23 - layout.fraction_bits + layout.lowest_exponent().saturating_sub(exponent)).min(26);
        let below_one = (1 << dropped) - 1;
        let nearest = (mode == Rounding::Nearest) | (mode == Rounding::NearestAway);
        let outward = mode.goes_outward(value.is_sign_negative());
        let tie = (significand >> dropped | u32::from(mode == Rounding::NearestAway)) & 1;
        let carry = if outward { below_one } else { 0 } + if nearest { (below_one >> 1) + tie } else { 0 };
        let high = exponent.saturating_sub(layout.lowest_exponent()) << layout.fraction_bits;
        let may_overflow = !finite & (nearest | outward | value.is_infinite());
        let limit = if may_overflow { layout.overflow } else { layout.largest };
        let code = (high + ((significand + carry) >> dropped)).min(limit);
        let sign = 1 << layout.sign_position();
        if value.is_nan() { sign - 1 } else { code | if value.is_sign_negative() { sign } else { 0 } }
    }
}

/// Applies an f32 primitive to both halves of two words.
pub fn pairwise(format: SmallFloat, prim: Prim, a: u32, b: u32) -> u32 {
    let half = |shift: u32| {
        let [a, b] = [a, b].map(|word| format.decode(word >> shift).into_bits());
        format.encode(Rounding::Nearest, false, Lane::from_bits(prim.eval([a, b, 0]))).unbounded_shl(shift)
    };
    half(0) | half(16)
}
