//! Floating-point arithmetic, in all widths.

use ptxlab_ptx::Operand;
use ptxlab_ptx::Type::*;

use super::format::Format;
use super::{FLOATS, HALF_PAIRS, HALVES};
use crate::Prim::*;
use crate::Type;
use crate::lower::{Expr, Lowerer, Result};
use crate::primitive::Rounding::{self, Nearest};

const ALL_FLOATS: &[&[ptxlab_ptx::Type]] = &[FLOATS, HALVES, HALF_PAIRS];
/// The NaN that `fma.oob` takes for an element outside a tensor, in both 16-bit formats.
const OUT_OF_BOUNDS_NAN: u32 = 0x7ff7;

/// `add`, `sub`, `mul` or a fused multiply-add of f32 or f64 values that are already flushed.
fn arithmetic<'a>(opcode: &str, mode: Rounding, ftz: bool, [a, b, c]: [Expr<'a>; 3]) -> Expr<'a> {
    let ty = a.ty;
    match (opcode, mode, ftz) {
        ("add", Nearest, false) => a.binary(ty.pick(FAdd32, FAdd64), b),
        ("sub", Nearest, false) => a.binary(ty.pick(FSub32, FSub64), b),
        ("mul", Nearest, false) => a.binary(ty.pick(FMul32, FMul64), b),
        (_, Nearest, false) => a.ternary(ty.pick(Fma32, Fma64), b, c),
        ("sub", ..) => arithmetic("add", mode, ftz, [a, b.negated(), c]),
        ("add", Nearest, true) => a.binary(FAddFtz, b),
        ("mul", Nearest, true) => a.binary(FMulFtz, b),
        (_, Nearest, true) => a.ternary(FmaFtz, b, c),
        ("add", ..) if ty == Type::B64 => a.binary(FAddRounded64(mode), b),
        ("mul", ..) if ty == Type::B64 => a.binary(FMulRounded64(mode), b),
        _ if ty == Type::B64 => a.ternary(FmaRounded64(mode), b, c),
        ("add", ..) => {
            let sum = a.ternary(FmaRounded32(mode), 1.0, b);
            if ftz { sum.unary(Flush) } else { sum }
        }
        ("mul", ..) => a.unary(Widen).binary(FMul64, b.unary(Widen)).narrowed(mode, ftz),
        (_, _, false) => a.ternary(FmaRounded32(mode), b, c),
        // In f64 nothing underflows, and rounding to odd loses nothing that the second rounding needs.
        _ => {
            let (product, c) = (a.unary(Widen).binary(FMul64, b.unary(Widen)), c.unary(Widen));
            let sum = product.binary(FAddRounded64(Rounding::Odd), c);
            let zero = product.binary(FAddRounded64(mode), c);
            sum.magnitude().differs(0).select(sum, zero).narrowed(mode, true)
        }
    }
}

impl<'a, 'm> Lowerer<'a, 'm> {
    pub(super) fn float_arithmetic(&mut self, operands: &[Operand<'m>]) -> Result {
        let (opcode, ty) = (self.decoding.opcode, self.ty(ALL_FLOATS)?);
        let (format, ftz, fused) = (Format::of(ty), self.ftz(ty), matches!(opcode, "fma" | "mad"));
        let mode = if format.small.is_some() { self.choice(&[("rn", Nearest)]) } else { self.rounding() };
        let saturate = matches!(ty, F32 | F16 | F16x2) && self.flag("sat");
        let [relu, oob] = ["relu", "oob"].map(|name| fused && format.small.is_some() && self.flag(name));
        if fused && mode.is_none() {
            return self.lacks("a rounding modifier such as .rn");
        }
        let (d, sources) = if fused {
            self.exactly(operands).map(|[d, a, b, c]| (d, [a, b, c]))?
        } else {
            self.exactly(operands).map(|[d, a, b]| (d, [a, b, b]))?
        };
        let sources = self.read_all(sources, ty)?;
        let result = format.pack_nearest(ftz, |index| {
            // A sum or product in f32 has bits enough to be rounded again. A fused result needs rounding to odd.
            let in_f32 = if fused { Rounding::Odd } else { Nearest };
            let (rounding, flush) =
                if format.small.is_some() { (in_f32, false) } else { (mode.unwrap_or(Nearest), ftz) };
            let mut value =
                arithmetic(opcode, rounding, flush, sources.map(|source| format.unpack(source, index, ftz)));
            if mode.is_none() {
                self.b.mark_fusable(value);
            }
            if oob {
                let [a, b] = [sources[0], sources[1]]
                    .map(|factor| factor.field(false, 16 * index, 15).differs(OUT_OF_BOUNDS_NAN));
                value = (a & b).select(value, 0);
            }
            if saturate {
                value.saturated()
            } else if relu {
                value.rectified()
            } else {
                value
            }
        });
        self.write(d, ty, result)
    }

    /// `div`, `rcp` and `sqrt`. Where the instruction is approximate, the result is rounded to nearest.
    pub(super) fn float_quotient(&mut self, operands: &[Operand<'m>]) -> Result {
        let (opcode, ty) = (self.decoding.opcode, self.ty(&[FLOATS])?);
        let ftz = self.ftz(ty) || opcode == "rcp" && self.flag("ftz");
        let rough = match (opcode, ty) {
            ("div", F32) => self.one_of(&["approx", "full"]),
            (_, F32) | ("rcp", _) => self.one_of(&["approx"]),
            _ => None,
        };
        let Some(mode) = rough.map(|_| Nearest).or_else(|| self.rounding()) else {
            return self.lacks("a rounding modifier such as .rn");
        };
        let (d, a, b) = if opcode == "div" {
            let [d, a, b] = self.exactly(operands)?;
            (d, self.read(a, ty)?, self.read(b, ty)?)
        } else {
            let [d, b] = self.exactly(operands)?;
            let b = self.read(b, ty)?;
            (d, b.like(1.0), b)
        };
        let [a, b] = [a, b].map(|value| if ftz && ty == F32 { value.unary(Flush) } else { value });
        let exact = |a: Expr<'a>, b: Expr<'a>| match opcode {
            "sqrt" => b.unary(b.ty.pick(Sqrt32, Sqrt64)),
            _ => a.binary(b.ty.pick(FDiv32, FDiv64), b),
        };
        let result = match (ty, mode) {
            (F64, _) if rough.is_some() => upper_half_only(b, |b| exact(a, b)),
            (F64, Nearest) => exact(a, b),
            (F64, _) if opcode == "sqrt" => b.unary(SqrtRounded64(mode)),
            (F64, _) => a.binary(FDivRounded64(mode), b),
            _ if opcode == "div" && rough == Some("approx") => {
                // It multiplies by the reciprocal, which is zero for the largest divisors.
                let huge = b.like(2f64.powi(126)).float_less(b.magnitude());
                let quotient = huge.select(a.binary(FMul32, b.sign_bit()), exact(a, b));
                if ftz { quotient.unary(Flush) } else { quotient }
            }
            (_, Nearest) if !ftz || opcode == "sqrt" => exact(a, b),
            _ if rough.is_some() => exact(a, b).unary(Flush),
            // A quotient or root in f64 has bits enough to be rounded again.
            _ => exact(a.unary(Widen), b.unary(Widen)).narrowed(mode, ftz),
        };
        self.write(d, ty, result)
    }

    pub(super) fn float_function(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, a] = self.exactly(operands)?;
        let (prim, types): (_, &[&[_]]) = match self.decoding.opcode {
            "rsqrt" => (Rsqrt, &[FLOATS]),
            "sin" => (Sin, &[&[F32]]),
            "cos" => (Cos, &[&[F32]]),
            "lg2" => (Log2, &[&[F32]]),
            "ex2" => (Exp2, &[&[F32], HALVES, HALF_PAIRS]),
            _ => (Tanh, &[&[F32], HALVES, HALF_PAIRS]),
        };
        self.required(&["approx"])?;
        let (ty, ftz) = (self.ty(types)?, prim != Tanh && self.flag("ftz"));
        let (a, format) = (self.read(a, ty)?, Format::of(ty));
        let rsqrt64 = |a: Expr<'a>| a.like(1.0).binary(FDiv64, a.unary(Sqrt64));
        let result = match ty {
            F64 if ftz => upper_half_only(a, rsqrt64),
            F64 => rsqrt64(a),
            // A subnormal power gives 1 either way.
            F32 if prim == Exp2 && ftz => a.unary(prim).unary(Flush),
            _ => {
                format.pack_nearest(ftz, |index| format.unpack(a, index, ftz || matches!(prim, Sin | Cos)).unary(prim))
            }
        };
        self.write(d, ty, result)
    }

    pub(super) fn float_extreme(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, a, b] = self.exactly(operands)?;
        let ty = self.ty(ALL_FLOATS)?;
        let (format, ftz) = (Format::of(ty), self.ftz(ty));
        let [keeps_nan, xor_sign] = ["NaN", "xorsign"].map(|name| ty != F64 && self.flag(name));
        if xor_sign {
            self.required(&["abs"])?;
        }
        let sources = self.read_all([a, b], ty)?;
        let result = format.pack_nearest(false, |index| {
            let [a, b] = sources.map(|source| format.unpack(source, index, ftz));
            let prim =
                if self.decoding.opcode == "min" { a.ty.pick(FMin32, FMin64) } else { a.ty.pick(FMax32, FMax64) };
            let extreme = if xor_sign {
                a.magnitude().binary(prim, b.magnitude()) | (a ^ b).sign_bit()
            } else {
                a.binary(prim, b)
            };
            if keeps_nan { (a.is_number() & b.is_number()).select(extreme, i32::MAX) } else { extreme }
        });
        self.write(d, ty, result)
    }

    pub(super) fn float_sign(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, a] = self.exactly(operands)?;
        let ty = self.ty(ALL_FLOATS)?;
        let (format, mut a) = (Format::of(ty), self.read(a, ty)?);
        if self.ftz(ty) {
            a = format.pack_nearest(false, |index| format.unpack(a, index, true));
        }
        let signs: u64 = (1..=format.count).map(|index| 1 << (index * format.bits - 1)).sum();
        self.write(d, ty, if self.decoding.opcode == "abs" { a & !signs } else { a ^ signs })
    }

    pub(super) fn copy_sign(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, sign, magnitude] = self.exactly(operands)?;
        let ty = self.ty(&[FLOATS])?;
        let [sign, magnitude] = self.read_all([sign, magnitude], ty)?;
        self.write(d, ty, sign.sign_bit() | magnitude.magnitude())
    }

    pub(super) fn float_class(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, a] = self.exactly(operands)?;
        let class = self.required(&["finite", "infinite", "number", "notanumber", "normal", "subnormal"])?;
        let a = self.read(a, self.ty(&[FLOATS])?)?.magnitude();
        let smallest_normal = a.ty.pick(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE);
        let (finite, subnormal) = (a.float_less(f64::INFINITY), a.float_less(smallest_normal) & a.differs(0));
        let holds = match class {
            "finite" => finite,
            "infinite" => a.equals(f64::INFINITY),
            "number" => a.is_number(),
            "notanumber" => !a.is_number(),
            // An H100 counts zero as normal.
            "normal" => finite & !subnormal,
            _ => subnormal,
        };
        self.write(d, Pred, holds)
    }
}

/// The `.approx.ftz.f64` forms read and give the upper 32 bits alone, and flush subnormals.
fn upper_half_only<'a>(value: Expr<'a>, function: impl Fn(Expr<'a>) -> Expr<'a>) -> Expr<'a> {
    let cut = |value: Expr<'a>| {
        value.magnitude().float_less(f64::MIN_POSITIVE).select(value.sign_bit(), value & (u64::MAX << 32))
    };
    cut(function(cut(value)))
}
