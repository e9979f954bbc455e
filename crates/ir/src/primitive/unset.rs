//! Shadows, which say what is unset of a value. A checked kernel computes them beside its values.
//!
//! A shadow is zero if the whole value is set. Otherwise it has a bit for each byte that is unset, the number of the
//! instruction that the first such byte came from, and whether anything was computed from it.

/// A bit for each byte. Of a 32-bit value, the upper four mean nothing but that one of the lower four is set.
pub const BYTES: u32 = 0xff;
/// Where the number of the instruction starts.
pub const SOURCE_SHIFT: u32 = 8;
/// The value is no mere copy of unset bytes.
pub const COMPUTED: u32 = 1 << 31;

/// The story of `shadow`, told of other bytes.
#[inline(always)]
pub fn with_bytes(shadow: u32, bytes: u32, extra: u32) -> u32 {
    (shadow & !BYTES | bytes | extra) & ((bytes as i32).wrapping_neg() >> 31) as u32
}

/// Every byte is computed from all three.
#[inline(always)]
pub(super) fn mix(a: u32, b: u32, c: u32) -> u32 {
    let first = a.max(b).max(c);
    let any = (first & BYTES).wrapping_neg();
    first | any & COMPUTED | any >> 24
}

/// The bytes that are unset in either.
#[inline(always)]
pub fn join(a: u32, b: u32) -> u32 {
    a.max(b) | (a | b) & BYTES
}

/// Carries only move upwards, which matters for narrow values, whose upper bytes can be anything.
#[inline(always)]
pub(super) fn carry(a: u32, b: u32) -> u32 {
    let bytes = (a | b) & BYTES;
    with_bytes(a.max(b), (bytes | bytes.wrapping_neg()) & BYTES, COMPUTED)
}

/// A shift to the left by `bits`, which may be negative, of a value that has the bytes `width`.
#[inline(always)]
pub(super) fn shift(shadow: u32, bits: i32, width: u32) -> u32 {
    let (whole, is_partial) = ((bits >> 3).clamp(-9, 9), bits & 7 != 0);
    let bytes = (shadow & width) << (whole + 9);
    let bytes = if is_partial { bytes | bytes << 1 } else { bytes };
    with_bytes(shadow, bytes >> 9 & width, if is_partial { COMPUTED } else { 0 })
}

/// The counterpart of `prmt`.
#[inline(always)]
pub(super) fn permute(a: u32, b: u32, selectors: u32) -> u32 {
    let table = a & 15 | (b & 15) << 4;
    let byte = |index: u32| (table >> (selectors >> (4 * index) & 7) & 1) << index;
    with_bytes(a.max(b), byte(0) | byte(1) | byte(2) | byte(3), 0)
}
