//! Integer primitives that need more than a line.

use super::Signs;

/// The low 32 bits of the quotient of two 32-bit integers. Vector units divide floats only, and f64 has bits to spare.
#[inline(always)]
pub fn quotient(a: f64, b: f64) -> u32 {
    // Adding this leaves an integer in the low bits of the significand.
    const SHIFT: f64 = (3u64 << 51) as f64;
    // Slightly too large, so that an exact quotient does not fall short. A loop with one divisor computes it once.
    let reciprocal = (1.0 + 8.0 * f64::EPSILON) / b;
    ((a * reciprocal).trunc() + SHIFT).to_bits() as u32
}

#[inline(always)]
pub fn remainder(a: u32, b: u32, quotient: u32) -> u32 {
    a.wrapping_sub(quotient.wrapping_mul(b)) | u32::from(b == 0).wrapping_neg()
}

/// Each of the low four nibbles of `selectors` picks a byte of `b:a`, or with its top bit that byte's sign.
#[inline(always)]
pub fn permute_bytes(a: u32, b: u32, selectors: u32) -> u32 {
    let pick = |position: u32| {
        let selector = selectors >> (4 * position);
        let at_top = (if selector & 4 == 0 { a } else { b }) << (8 * (!selector & 3));
        let byte = if selector & 8 == 0 { at_top } else { (at_top as i32 >> 31) as u32 };
        byte >> 24 << (8 * position)
    };
    pick(0) | pick(1) | pick(2) | pick(3)
}

#[inline(always)]
pub fn dot_bytes(Signs(a_signed, b_signed): Signs, a: u32, b: u32) -> u32 {
    let byte = |word: u32, position: u32, signed: bool| {
        let sign = if signed { 0x80 } else { 0 };
        (word >> (8 * position) & 0xff ^ sign).wrapping_sub(sign)
    };
    let product = |position| byte(a, position, a_signed).wrapping_mul(byte(b, position, b_signed));
    product(0).wrapping_add(product(1)).wrapping_add(product(2)).wrapping_add(product(3))
}

/// The position of the `offset`th set bit from `base` on, upwards or downwards; all ones if there is none.
pub fn find_nth_one(mask: u32, base: u32, offset: i32) -> u32 {
    let is_set = |&position: &u32| mask.unbounded_shr(position) & 1 != 0;
    let skipped = (offset.unsigned_abs() as usize).saturating_sub(1);
    let found = match offset {
        _ if base > 31 => None,
        0 => Some(base).filter(is_set),
        1.. => (base..32).filter(is_set).nth(skipped),
        _ => (0..=base).rev().filter(is_set).nth(skipped),
    };
    found.unwrap_or(!0)
}
