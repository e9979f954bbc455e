//! Weighted sums of texels. Weights are in 256ths.

use ptxlab_ir::primitive::{Rounding, SmallFloat};

use super::Channel;
use super::format::{Reading, integer};

pub const ONE: u32 = 256;
/// Floats are aligned to the largest of their quad, and keep this many bits beyond their own.
const GUARD_BITS: u32 = 4;

/// Two by two texels, along x first.
#[derive(Clone, Copy, Default)]
pub struct Quad {
    pub texels: [[u32; 4]; 4],
    pub weights: [u32; 4],
}

/// Divides `total` between two neighbours, given the share of the second. `tie` is 1 if that gets a half.
#[inline(always)]
pub fn split(total: u32, share: u32, tie: u32) -> [u32; 2] {
    let second = (total * share + ONE / 2 - 1 + tie) / ONE;
    [total - second, second]
}

#[inline(always)]
pub fn quad_weights(total: u32, [x, y]: [u32; 2]) -> [u32; 4] {
    let [left, right] = split(total, x, 1);
    let ([top_left, bottom_left], [top_right, bottom_right]) = (split(left, y, 0), split(right, y, 1));
    [top_left, top_right, bottom_left, bottom_right]
}

#[inline(always)]
pub fn blend(reading: Reading, quads: &[Quad], channel: usize) -> u32 {
    let integers = |stored: Channel| -> i64 {
        let term = |quad: &Quad, tap: usize| integer(stored, quad.texels[tap][channel]) * i64::from(quad.weights[tap]);
        quads.iter().map(|quad| (0..4).map(|tap| term(quad, tap)).sum::<i64>()).sum()
    };
    let nearest = |sum: i64| (sum + 128) >> 8;
    let share = |value: i64, largest: f32| (value as f32 / largest).max(-1.0).to_bits();
    match reading {
        Reading::Integer(stored) => nearest(integers(stored)) as u32,
        // Bytes are widened to 16 bits.
        Reading::Normalized(Channel::U8) => share(nearest(integers(Channel::U8) * 257), 65535.0),
        Reading::Normalized(Channel::S8) => {
            let sum = integers(Channel::S8);
            share(sum + ((sum + (sum >> 12 << 4) + 64) >> 7), 32767.0)
        }
        Reading::Normalized(Channel::U16) => share(nearest(integers(Channel::U16)), 65535.0),
        Reading::Normalized(stored) => share(nearest(integers(stored)), 32767.0),
        Reading::Single => {
            let sum = floats(quads, f32::MANTISSA_DIGITS + GUARD_BITS, 1, |texel| texel[channel]);
            // Ties go away from zero, and subnormals are flushed.
            let rounded = f64::from_bits((sum.to_bits() + (1 << 28)) >> 29 << 29);
            let flushed = if rounded.abs() < f32::MIN_POSITIVE.into() { 0f64.copysign(sum) } else { rounded };
            if sum.is_nan() { 0x7fff_ffff } else { (flushed as f32).to_bits() }
        }
        Reading::Half | Reading::Srgb => {
            const LOWEST_EXPONENT: u32 = 127 - 14;
            let digits = if reading == Reading::Half { 11 + GUARD_BITS } else { 8 };
            let sum = floats(quads, digits, LOWEST_EXPONENT, |texel| reading.value(texel[channel]));
            // Cutting first changes no rounding to nearest with ties away.
            let cut = f64::from_bits(sum.to_bits() >> 29 << 29) as f32;
            Reading::Half.value(SmallFloat::F16.encode(Rounding::NearestAway, false, cut))
        }
    }
}

/// A texel of a gather. Signed bytes are widened as for blending.
pub fn gathered(reading: Reading, stored: u32) -> u32 {
    let alone = Quad { texels: [[stored; 4]; 4], weights: [ONE, 0, 0, 0] };
    if reading == Reading::Normalized(Channel::S8) { blend(reading, &[alone], 0) } else { reading.value(stored) }
}

/// The sum before its last rounding. `value` gives a texel as an f32, of which the largest keeps `digits` digits.
#[inline(always)]
fn floats(quads: &[Quad], digits: u32, lowest_exponent: u32, value: impl Fn(&[u32; 4]) -> u32) -> f64 {
    let power = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << 52);
    let (mut sum, mut signs) = (0.0, u32::MAX);
    for quad in quads {
        // A texel without weight counts as -0, whatever it holds.
        let values = [0, 1, 2, 3].map(|tap| if quad.weights[tap] > 0 { value(&quad.texels[tap]) } else { 1 << 31 });
        let values = values.map(|bits| if bits << 1 >> 24 == 0 { bits & 1 << 31 } else { bits });
        signs = values.iter().fold(signs, |signs, bits| signs & bits);
        let top = values.iter().fold(lowest_exponent, |top, bits| top.max(bits << 1 >> 24));
        if top == 255 {
            sum += values.iter().map(|&bits| f64::from(f32::from_bits(bits))).sum::<f64>();
            continue;
        }
        let step = top as i32 - 126 - digits as i32;
        let term =
            |tap: usize| (f64::from(f32::from_bits(values[tap])) * power(-step)) as i64 * i64::from(quad.weights[tap]);
        sum += (0..4).map(term).sum::<i64>() as f64 * power(step - 8);
    }
    if sum == 0.0 && signs >> 31 == 1 { -0.0 } else { sum }
}
