//! Rounding modes other than the host's, built from its round-to-nearest and the sign of the error.

use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, Round};

use super::Lane;

/// How an inexact result is rounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    /// To nearest, ties to even.
    Nearest,
    /// To nearest, ties away from zero. Only for small floats.
    NearestAway,
    /// Towards zero.
    Zero,
    /// Towards negative infinity.
    Down,
    /// Towards positive infinity.
    Up,
    /// To the neighbour whose last bit is set, after which rounding to a narrower type is as good as rounding once.
    Odd,
}

impl Rounding {
    /// Whether a directed mode rounds a value of this sign away from zero.
    #[inline(always)]
    pub(super) fn goes_outward(self, negative: bool) -> bool {
        (self == Self::Down) & negative | (self == Self::Up) & !negative
    }

    /// What to add to the bits of a result that was rounded to nearest, given on which side the exact one lies.
    #[inline(always)]
    fn step(self, negative: bool, is_even: bool, exact_is_below: bool, exact_is_above: bool) -> i32 {
        let exact_is_outward = negative & exact_is_below | !negative & exact_is_above;
        let exact_is_inward = negative & exact_is_above | !negative & exact_is_below;
        let (odd, outward) = (self == Self::Odd, self.goes_outward(negative));
        let inward = !outward & !odd & (self != Self::Nearest);
        i32::from(exact_is_outward & (outward | odd & is_even)) - i32::from(exact_is_inward & (inward | odd & is_even))
    }

    fn soft(self) -> Round {
        match self {
            Self::Zero => Round::TowardZero,
            Self::Down => Round::TowardNegative,
            Self::Up => Round::TowardPositive,
            _ => Round::NearestTiesToEven,
        }
    }
}

#[inline(always)]
fn redirect(mode: Rounding, nearest: f64, error: f64) -> f64 {
    let bits = nearest.to_bits();
    let step = mode.step(nearest.is_sign_negative(), bits & 1 == 0, error < 0.0, error > 0.0);
    f64::from_bits(bits.wrapping_add_signed(step.into()))
}

#[inline(always)]
pub fn narrow(mode: Rounding, exact: f64) -> f32 {
    let nearest = exact as f32;
    let (bits, back) = (nearest.to_bits(), f64::from(nearest));
    let step = mode.step(nearest.is_sign_negative(), bits & 1 == 0, exact < back, exact > back);
    f32::from_bits(bits.wrapping_add_signed(step))
}

/// A zero sum is -0 when rounding down, unless both terms are +0.
#[inline(always)]
fn signed_sum(mode: Rounding, a: f64, b: f64) -> f64 {
    let flip = if mode == Rounding::Down { 1 << 63 } else { 0 };
    let flipped = |value: f64| f64::from_bits(value.to_bits() ^ flip);
    flipped(flipped(a) + flipped(b))
}

/// What `sum` lacks of `a + b`. Taking the larger term first avoids an overflow on the way.
#[inline(always)]
fn sum_error(a: f64, b: f64, sum: f64) -> f64 {
    let (large, small) = if a.abs() >= b.abs() { (a, b) } else { (b, a) };
    small - (sum - large)
}

#[inline(always)]
pub fn add64(mode: Rounding, a: f64, b: f64) -> f64 {
    let sum = signed_sum(mode, a, b);
    redirect(mode, sum, sum_error(a, b, sum))
}

#[inline(always)]
pub fn fma32(mode: Rounding, a: f32, b: f32, c: f32) -> f32 {
    let (product, c) = (f64::from(a) * f64::from(b), f64::from(c));
    let sum = signed_sum(mode, product, c);
    narrow(mode, redirect(Rounding::Odd, sum, sum_error(product, c, sum)))
}

fn soft(value: f64) -> Double {
    Double::from_bits(value.to_bits().into())
}

fn hard(value: Double) -> f64 {
    f64::from_bits(value.to_bits() as u64)
}

pub fn mul64(mode: Rounding, a: f64, b: f64) -> f64 {
    hard(soft(a).mul_r(soft(b), mode.soft()).value)
}

pub fn fma64(mode: Rounding, a: f64, b: f64, c: f64) -> f64 {
    hard(soft(a).mul_add_r(soft(b), soft(c), mode.soft()).value)
}

pub fn div64(mode: Rounding, a: f64, b: f64) -> f64 {
    hard(soft(a).div_r(soft(b), mode.soft()).value)
}

pub fn sqrt64(mode: Rounding, a: f64) -> f64 {
    // Scaling keeps the error from underflowing.
    let scale = if a < 1.0 { f64::from_bits((1023 + 128) << 52) } else { 1.0 };
    let scaled = a * scale * scale;
    let root = scaled.sqrt();
    redirect(mode, root, root.mul_add(-root, scaled)) / scale
}

#[inline(always)]
fn zero_if(condition: bool, value: f32) -> f32 {
    f32::from_bits(value.to_bits() & if condition { 1 << 31 } else { !0 })
}

#[inline(always)]
pub fn flush(value: f32) -> f32 {
    zero_if(value.to_bits() & 0x7f80_0000 == 0, value)
}

/// An H100 flushes what is subnormal after rounding to full precision, which `doubled` has where it matters.
#[inline(always)]
pub fn flush_rounded(result: f32, doubled: f32) -> f32 {
    zero_if(doubled.abs() < 2.0 * f32::MIN_POSITIVE, result)
}

/// The minimum or maximum. `tie` is the result for equal operands, which differ at most in the sign of zero.
#[inline(always)]
#[allow(clippy::eq_op, reason = "a value that differs from itself is a NaN")]
pub fn extreme<F: Lane + PartialEq>(a: F, b: F, a_wins: bool, tie: impl Into<u64>) -> F {
    let winner = if a_wins | (b != b) { a } else { b };
    if a == b { F::from_bits(tie.into()) } else { winner }
}
