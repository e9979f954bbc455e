//! Every primitive and its definition. Those in the `hot` and `wide` tiers are free of branches, so that they vectorise.
//!
//! Values of 8 and 16 bits live in the low bits of a 32-bit value, whose other bits mean nothing.

use super::declare::{self, or_else, primitives, truth};
use super::unset;
use super::{Primitive, Rounding, Signs, SmallFloat, Truth, Visitor, approx, bits, cast, rounding, small_float};
use crate::Type;

primitives! {
    hot Add32(a: u32, b: u32) -> u32 = a.wrapping_add(b);
    hot Sub32(a: u32, b: u32) -> u32 = a.wrapping_sub(b);
    hot Mul32(a: u32, b: u32) -> u32 = a.wrapping_mul(b);
    hot Mad32(a: u32, b: u32, c: u32) -> u32 = a.wrapping_mul(b).wrapping_add(c);
    hot MulHighU32(a: u32, b: u32) -> u32 = ((u64::from(a) * u64::from(b)) >> 32) as u32;
    wide MulHighS32(a: i32, b: i32) -> i32 = ((i64::from(a) * i64::from(b)) >> 32) as i32;
    /// Division by zero gives all ones, in quotient and remainder alike, as on an H100.
    hot DivU32(a: u32, b: u32) -> u32 = bits::quotient(a.into(), b.into()) | truth(b == 0)[0];
    hot DivS32(a: i32, b: i32) -> u32 = bits::quotient(a.into(), b.into()) | truth(b == 0)[0];
    hot RemU32(a: u32, b: u32) -> u32 = bits::remainder(a, b, bits::quotient(a.into(), b.into()));
    hot RemS32(a: i32, b: i32) -> u32 = bits::remainder(a as u32, b as u32, bits::quotient(a.into(), b.into()));
    hot MinU32(a: u32, b: u32) -> u32 = a.min(b);
    hot MinS32(a: i32, b: i32) -> i32 = a.min(b);
    hot MaxU32(a: u32, b: u32) -> u32 = a.max(b);
    hot MaxS32(a: i32, b: i32) -> i32 = a.max(b);
    hot And32(a: u32, b: u32) -> u32 = a & b;
    hot Or32(a: u32, b: u32) -> u32 = a | b;
    hot Xor32(a: u32, b: u32) -> u32 = a ^ b;
    hot XorXor32(a: u32, b: u32, c: u32) -> u32 = a ^ b ^ c;
    /// Shifts by the width or more move every bit out.
    hot Shl32(a: u32, b: u32) -> u32 = a.unbounded_shl(b);
    hot ShrU32(a: u32, b: u32) -> u32 = a.unbounded_shr(b);
    hot ShrS32(a: i32, b: u32) -> i32 = a >> b.min(31);
    /// The high half of `b:a` shifted left by `c % 32`.
    hot FunnelLeft(a: u32, b: u32, c: u32) -> u32 = b << (c & 31) | (a >> 1) >> (!c & 31);
    wide CountOnes(a: u32) -> u32 = a.count_ones();
    wide LeadingZeros(a: u32) -> u32 = a.leading_zeros();
    wide ReverseBits(a: u32) -> u32 = a.reverse_bits();
    wide PermuteBytes(a: u32, b: u32, selectors: u32) -> u32 = bits::permute_bytes(a, b, selectors);
    wide DotBytes[signs: Signs](a: u32, b: u32, c: u32) -> u32 = bits::dot_bytes(signs, a, b).wrapping_add(c);
    slow FindNthOne(mask: u32, base: u32, offset: i32) -> u32 = bits::find_nth_one(mask, base, offset);
    slow Increment(a: u32, limit: u32) -> u32 = if a >= limit { 0 } else { a + 1 };
    slow Decrement(a: u32, limit: u32) -> u32 = if a == 0 || a > limit { limit } else { a - 1 };

    hot Add64(a: u64, b: u64) -> u64 = a.wrapping_add(b);
    hot Sub64(a: u64, b: u64) -> u64 = a.wrapping_sub(b);
    hot Mul64(a: u64, b: u64) -> u64 = a.wrapping_mul(b);
    hot MulWideU(a: u32, b: u32) -> u64 = u64::from(a) * u64::from(b);
    hot MulWideS(a: i32, b: i32) -> i64 = i64::from(a) * i64::from(b);
    slow MulHighU64(a: u64, b: u64) -> u64 = ((u128::from(a) * u128::from(b)) >> 64) as u64;
    slow MulHighS64(a: i64, b: i64) -> i64 = ((i128::from(a) * i128::from(b)) >> 64) as i64;
    slow DivU64(a: u64, b: u64) -> u64 = a.checked_div(b).unwrap_or(!0);
    slow DivS64(a: i64, b: i64) -> i64 = if b == 0 { !0 } else { a.wrapping_div(b) };
    slow RemU64(a: u64, b: u64) -> u64 = a.checked_rem(b).unwrap_or(!0);
    slow RemS64(a: i64, b: i64) -> i64 = if b == 0 { !0 } else { a.wrapping_rem(b) };
    wide MinU64(a: u64, b: u64) -> u64 = a.min(b);
    wide MinS64(a: i64, b: i64) -> i64 = a.min(b);
    wide MaxU64(a: u64, b: u64) -> u64 = a.max(b);
    wide MaxS64(a: i64, b: i64) -> i64 = a.max(b);
    hot And64(a: u64, b: u64) -> u64 = a & b;
    hot Or64(a: u64, b: u64) -> u64 = a | b;
    hot Xor64(a: u64, b: u64) -> u64 = a ^ b;
    hot Shl64(a: u64, b: u32) -> u64 = a.unbounded_shl(b);
    hot ShrU64(a: u64, b: u32) -> u64 = a.unbounded_shr(b);
    wide ShrS64(a: i64, b: u32) -> i64 = a >> b.min(63);
    hot ZeroExtend(a: u32) -> u64 = a.into();
    hot SignExtend(a: i32) -> i64 = a.into();
    hot Low(a: u64) -> u32 = a as u32;
    hot High(a: u64) -> u32 = (a >> 32) as u32;
    hot Pack(low: u32, high: u32) -> u64 = u64::from(high) << 32 | u64::from(low);

    hot Eq32(a: u32, b: u32) -> Truth = truth(a == b);
    hot Ne32(a: u32, b: u32) -> Truth = truth(a != b);
    hot LtU32(a: u32, b: u32) -> Truth = truth(a < b);
    hot LeU32(a: u32, b: u32) -> Truth = truth(a <= b);
    hot LtS32(a: i32, b: i32) -> Truth = truth(a < b);
    hot LeS32(a: i32, b: i32) -> Truth = truth(a <= b);
    wide Eq64(a: u64, b: u64) -> Truth = truth(a == b);
    wide Ne64(a: u64, b: u64) -> Truth = truth(a != b);
    wide LtU64(a: u64, b: u64) -> Truth = truth(a < b);
    wide LeU64(a: u64, b: u64) -> Truth = truth(a <= b);
    wide LtS64(a: i64, b: i64) -> Truth = truth(a < b);
    wide LeS64(a: i64, b: i64) -> Truth = truth(a <= b);
    hot FEq32(a: f32, b: f32) -> Truth = truth(a == b);
    hot FLt32(a: f32, b: f32) -> Truth = truth(a < b);
    hot FLe32(a: f32, b: f32) -> Truth = truth(a <= b);
    hot FEq64(a: f64, b: f64) -> Truth = truth(a == b);
    hot FLt64(a: f64, b: f64) -> Truth = truth(a < b);
    hot FLe64(a: f64, b: f64) -> Truth = truth(a <= b);

    /// The shadows of checked kernels: see [`unset`].
    wide UnsetMix(a: u32, b: u32, c: u32) -> u32 = unset::mix(a, b, c);
    wide UnsetJoin(a: u32, b: u32) -> u32 = unset::join(a, b);
    wide UnsetCarry(a: u32, b: u32) -> u32 = unset::carry(a, b);
    wide UnsetKeep(a: u32, bytes: u32, extra: u32) -> u32 = unset::with_bytes(a, a & bytes, extra);
    wide UnsetShift(a: u32, bits: i32, width: u32) -> u32 = unset::shift(a, bits, width);
    wide UnsetPermute(a: u32, b: u32, selectors: u32) -> u32 = unset::permute(a, b, selectors);

    mask AndPred(a: Truth, b: Truth) -> Truth = [a[0] & b[0]];
    mask OrPred(a: Truth, b: Truth) -> Truth = [a[0] | b[0]];
    mask XorPred(a: Truth, b: Truth) -> Truth = [a[0] ^ b[0]];
    mask NotPred(a: Truth) -> Truth = [!a[0]];
    mask SelectPred(condition: Truth, a: Truth, b: Truth) -> Truth = [condition[0] & a[0] | !condition[0] & b[0]];
    mask Select32(condition: Truth, a: u32, b: u32) -> u32 = if condition[0] != 0 { a } else { b };
    mask Select64(condition: Truth, a: u64, b: u64) -> u64 = if condition[0] != 0 { a } else { b };

    hot FAdd32(a: f32, b: f32) -> f32 = a + b;
    hot FSub32(a: f32, b: f32) -> f32 = a - b;
    hot FMul32(a: f32, b: f32) -> f32 = a * b;
    hot Fma32(a: f32, b: f32, c: f32) -> f32 = a.mul_add(b, c);
    wide FDiv32(a: f32, b: f32) -> f32 = a / b;
    wide Sqrt32(a: f32) -> f32 = a.sqrt();
    /// A NaN loses to a number, and -0 is below +0.
    wide FMin32(a: f32, b: f32) -> f32 = rounding::extreme(a, b, a < b, a.to_bits() | b.to_bits());
    wide FMax32(a: f32, b: f32) -> f32 = rounding::extreme(a, b, a > b, a.to_bits() & b.to_bits());
    /// Clamps to 0..=1, where NaN gives 0.
    wide Saturate32(a: f32) -> f32 = if a > 1.0 { 1.0 } else if a > 0.0 { a } else { 0.0 };
    /// A subnormal becomes a zero of its sign.
    hot Flush(a: f32) -> f32 = rounding::flush(a);
    /// The `Ftz` forms flush their result only.
    wide FAddFtz(a: f32, b: f32) -> f32 = rounding::flush(a + b);
    wide FMulFtz(a: f32, b: f32) -> f32 = rounding::flush_rounded(a * b, (a + a) * b);
    wide FmaFtz(a: f32, b: f32, c: f32) -> f32 = rounding::flush_rounded(a.mul_add(b, c), (a + a).mul_add(b, c + c));
    /// Flushes a result, given also the result of the same operation at twice the scale.
    wide FlushRounded(result: f32, doubled: f32) -> f32 = rounding::flush_rounded(result, doubled);
    wide FmaRounded32[mode: Rounding](a: f32, b: f32, c: f32) -> f32 = rounding::fma32(mode, a, b, c);
    wide RoundNearest32(a: f32) -> f32 = a.round_ties_even();
    wide RoundZero32(a: f32) -> f32 = a.trunc();
    wide RoundDown32(a: f32) -> f32 = a.floor();
    wide RoundUp32(a: f32) -> f32 = a.ceil();
    wide Rsqrt(a: f32) -> f32 = 1.0 / a.sqrt();
    wide Exp2(a: f32) -> f32 = approx::exp2(a);
    wide Log2(a: f32) -> f32 = approx::log2(a);
    wide Sin(a: f32) -> f32 = approx::sin(a);
    wide Cos(a: f32) -> f32 = approx::cos(a);
    wide Tanh(a: f32) -> f32 = approx::tanh(a);

    hot FAdd64(a: f64, b: f64) -> f64 = a + b;
    hot FSub64(a: f64, b: f64) -> f64 = a - b;
    hot FMul64(a: f64, b: f64) -> f64 = a * b;
    hot Fma64(a: f64, b: f64, c: f64) -> f64 = a.mul_add(b, c);
    wide FDiv64(a: f64, b: f64) -> f64 = a / b;
    wide Sqrt64(a: f64) -> f64 = a.sqrt();
    wide FMin64(a: f64, b: f64) -> f64 = rounding::extreme(a, b, a < b, a.to_bits() | b.to_bits());
    wide FMax64(a: f64, b: f64) -> f64 = rounding::extreme(a, b, a > b, a.to_bits() & b.to_bits());
    wide FAddRounded64[mode: Rounding](a: f64, b: f64) -> f64 = rounding::add64(mode, a, b);
    slow FMulRounded64[mode: Rounding](a: f64, b: f64) -> f64 = rounding::mul64(mode, a, b);
    slow FmaRounded64[mode: Rounding](a: f64, b: f64, c: f64) -> f64 = rounding::fma64(mode, a, b, c);
    slow FDivRounded64[mode: Rounding](a: f64, b: f64) -> f64 = rounding::div64(mode, a, b);
    slow SqrtRounded64[mode: Rounding](a: f64) -> f64 = rounding::sqrt64(mode, a);
    wide RoundNearest64(a: f64) -> f64 = a.round_ties_even();
    wide RoundZero64(a: f64) -> f64 = a.trunc();
    wide RoundDown64(a: f64) -> f64 = a.floor();
    wide RoundUp64(a: f64) -> f64 = a.ceil();

    wide Widen(a: f32) -> f64 = a.into();
    wide Narrow(a: f64) -> f32 = a as f32;
    wide NarrowRounded[mode: Rounding](a: f64) -> f32 = rounding::narrow(mode, a);
    wide U32ToF32(a: u32) -> f32 = a as f32;
    wide S32ToF32(a: i32) -> f32 = a as f32;
    wide U32ToF64(a: u32) -> f64 = a.into();
    wide S32ToF64(a: i32) -> f64 = a.into();
    wide U64ToF64(a: u64) -> f64 = a as f64;
    wide S64ToF64(a: i64) -> f64 = a as f64;
    /// Floats become integers by truncating and saturating. NaN gives what an H100 gives.
    wide F32ToU32(a: f32) -> u32 = cast::f32_to_u32(a, 0);
    wide F32ToS32(a: f32) -> i32 = cast::f32_to_i32(a, 0);
    wide F64ToU32(a: f64) -> u32 = cast::f64_to_u32(a, 1 << 31);
    wide F64ToS32(a: f64) -> i32 = cast::f64_to_i32(a, 1 << 31);
    wide F64ToU64(a: f64) -> u64 = cast::f64_to_u64(a, 1 << 63);
    wide F64ToS64(a: f64) -> i64 = cast::f64_to_i64(a, 1 << 63);
    wide FromHalf(a: u32) -> f32 = SmallFloat::F16.decode(a);
    wide ToHalf(a: f32) -> u32 = SmallFloat::F16.encode(Rounding::Nearest, false, a);
    wide ToBfloat(a: f32) -> u32 = SmallFloat::Bf16.encode(Rounding::Nearest, false, a);
    wide FromSmall[format: SmallFloat](a: u32) -> f32 = format.decode(a);
    /// The mode is the format, the rounding, and whether to stop at the largest finite value.
    wide ToSmall[mode: ((SmallFloat, Rounding), bool)](a: f32) -> u32 = mode.0.0.encode(mode.0.1, mode.1, a);
    /// Pairs of 16-bit floats, as atomics update them.
    slow PairAdd[format: SmallFloat](a: u32, b: u32) -> u32 = small_float::pairwise(format, Prim::FAdd32, a, b);
    slow PairMin[format: SmallFloat](a: u32, b: u32) -> u32 = small_float::pairwise(format, Prim::FMin32, a, b);
    slow PairMax[format: SmallFloat](a: u32, b: u32) -> u32 = small_float::pairwise(format, Prim::FMax32, a, b);
    /// What `atom.add.f32` does in global memory.
    slow FAddFlushed(a: f32, b: f32) -> f32 = rounding::flush(rounding::flush(a) + rounding::flush(b));
}
