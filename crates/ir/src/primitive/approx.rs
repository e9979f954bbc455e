//! The `.approx` functions, within the error that the PTX ISA allows. The coefficients are Taylor's.

use std::f32::consts::{LN_2, LOG2_E, SQRT_2};
use std::f64::consts::FRAC_1_PI;

/// Adding this rounds to an integer and leaves it in the low bits of the significand.
const SHIFT: f32 = (3 << 22) as f32;

/// Coefficients come highest power first.
#[inline(always)]
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[0];
    for coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, *coefficient);
    }
    sum
}

#[inline(always)]
fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits((exponent.wrapping_add(127) as u32) << 23)
}

#[inline(always)]
pub fn exp2(x: f32) -> f32 {
    let x = x.clamp(-160.0, 160.0);
    let shifted = x + SHIFT;
    let whole = shifted.to_bits().wrapping_sub(SHIFT.to_bits()) as i32;
    let coefficients =
        [1.525_273_4e-5, 1.540_353e-4, 1.333_355_8e-3, 9.618_129e-3, 5.550_411e-2, 0.240_226_5, LN_2, 1.0];
    // Two factors, since the power alone may be out of range.
    polynomial(x - (shifted - SHIFT), coefficients) * power_of_two(whole >> 1) * power_of_two(whole - (whole >> 1))
}

#[inline(always)]
pub fn log2(x: f32) -> f32 {
    let subnormal = x < f32::MIN_POSITIVE;
    let bits = (x * if subnormal { power_of_two(24) } else { 1.0 }).to_bits();
    // Splits x into a power of two and a factor between the square roots of 1/2 and 2.
    let exponent = bits.wrapping_sub((SQRT_2 / 2.0).to_bits()) as i32 >> 23;
    let factor = f32::from_bits(bits.wrapping_sub((exponent as u32) << 23));
    let z = (factor - 1.0) / (factor + 1.0);
    let series = polynomial(
        z * z,
        const { [2.0 / 9.0 * LOG2_E, 2.0 / 7.0 * LOG2_E, 0.4 * LOG2_E, 2.0 / 3.0 * LOG2_E, 2.0 * LOG2_E] },
    );
    let ordinary = series.mul_add(z, (exponent - if subnormal { 24 } else { 0 }) as f32);
    let special = if x == 0.0 {
        f32::NEG_INFINITY
    } else if x > 0.0 {
        x
    } else {
        f32::NAN
    };
    if (x > 0.0) & (x < f32::INFINITY) { ordinary } else { special }
}

/// The sine of `half_turns` times pi.
#[inline(always)]
fn sin_pi(half_turns: f64) -> f32 {
    let turn = half_turns - 2.0 * (half_turns * 0.5).round_ties_even();
    let folded = if turn.abs() > 0.5 { 1f64.copysign(turn) - turn } else { turn };
    let x = (folded * std::f64::consts::PI) as f32;
    let coefficients = [-1.0 / 39_916_800.0, 1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0];
    (x * polynomial(x * x, coefficients)).clamp(-1.0, 1.0)
}

#[inline(always)]
pub fn sin(x: f32) -> f32 {
    let sine = sin_pi(f64::from(x) * FRAC_1_PI);
    if x == 0.0 { x } else { sine }
}

#[inline(always)]
pub fn cos(x: f32) -> f32 {
    let half_turns = f64::from(x) * FRAC_1_PI;
    let turn = half_turns - 2.0 * (half_turns * 0.5).round_ties_even();
    let cosine = sin_pi(0.5 - turn.abs());
    if turn.abs() < 1e-5 { 1.0 } else { cosine }
}

#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    let near_zero = x * polynomial(x * x, [-17.0 / 315.0, 2.0 / 15.0, -1.0 / 3.0, 1.0]);
    let far = (1.0 - 2.0 / (exp2(x.abs() * (2.0 * LOG2_E)) + 1.0)).copysign(x);
    if x.abs() < 0.25 { near_zero } else { far }
}
