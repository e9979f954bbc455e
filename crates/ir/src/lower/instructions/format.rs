//! The floating-point types. Those narrower than f32 are computed in f32.

use ptxlab_ptx::Type::{self, *};

use crate::Prim;
use crate::lower::{Expr, Lowerer};
use crate::primitive::{Rounding, SmallFloat};

const ROUNDINGS: [(&str, Rounding); 4] =
    [("rn", Rounding::Nearest), ("rz", Rounding::Zero), ("rm", Rounding::Down), ("rp", Rounding::Up)];

impl Lowerer<'_, '_> {
    pub(super) fn rounding(&self) -> Option<Rounding> {
        self.choice(&ROUNDINGS)
    }

    /// Takes `.ftz` for the types that have it.
    pub(super) fn ftz(&self, ty: Type) -> bool {
        matches!(ty, F32 | F16 | F16x2) && self.flag("ftz")
    }
}

/// A float type, or a pair of them in one register.
#[derive(Clone, Copy)]
pub struct Format {
    pub small: Option<SmallFloat>,
    /// The width of one value.
    pub bits: u32,
    pub count: u32,
}

impl Format {
    pub fn of(ty: Type) -> Self {
        let (small, count) = match ty {
            F16 => (Some(SmallFloat::F16), 1),
            F16x2 => (Some(SmallFloat::F16), 2),
            Bf16 => (Some(SmallFloat::Bf16), 1),
            Bf16x2 => (Some(SmallFloat::Bf16), 2),
            E4m3x2 => (Some(SmallFloat::E4m3), 2),
            E5m2x2 => (Some(SmallFloat::E5m2), 2),
            _ => (None, 1),
        };
        Self { small, bits: ty.bits() / count, count }
    }

    /// Value `index` of `packed` as an f32 or f64. With `ftz` a subnormal of this format becomes zero.
    pub fn unpack(self, packed: Expr, index: u32, ftz: bool) -> Expr {
        let code = if index == 0 { packed } else { packed >> self.bits };
        match self.small {
            Some(SmallFloat::F16) if ftz => {
                (code & 0x7c00).differs(0).select(code, code & 0x8000).unary(Prim::FromHalf)
            }
            Some(SmallFloat::F16) => code.unary(Prim::FromHalf),
            Some(SmallFloat::Bf16) if ftz => (code << 16).unary(Prim::Flush),
            Some(SmallFloat::Bf16) => code << 16,
            Some(format) => code.unary(Prim::FromSmall(format)),
            None if ftz => code.unary(Prim::Flush),
            None => code,
        }
    }

    /// Rounds a value that `unpack` could have given.
    pub fn round(self, value: Expr, mode: Rounding, finite: bool) -> Expr {
        match (self.small, mode, finite) {
            (None, ..) => value,
            (Some(SmallFloat::F16), Rounding::Nearest, false) => value.unary(Prim::ToHalf),
            (Some(SmallFloat::Bf16), Rounding::Nearest, false) => value.unary(Prim::ToBfloat),
            (Some(format), ..) => value.unary(Prim::ToSmall(((format, mode), finite))),
        }
    }

    /// Computes each value by its index and packs the codes.
    pub fn pack<'a>(self, code: impl Fn(u32) -> Expr<'a>) -> Expr<'a> {
        if self.count == 1 { code(0) } else { code(0).beside(code(1), self.bits) }
    }

    /// Like `pack`, for values that are still to be rounded to nearest. `ftz` flushes those of a 16-bit format.
    pub fn pack_nearest<'a>(self, ftz: bool, value: impl Fn(u32) -> Expr<'a>) -> Expr<'a> {
        // What stays below the smallest normal f16 when it is rounded to full precision.
        const TINY_HALF: f64 = (1.0 - 1.0 / 4096.0) / 16384.0;
        self.pack(|index| {
            let value = value(index);
            let flushed = match self.small.filter(|_| ftz) {
                Some(SmallFloat::F16) => value.magnitude().float_less(TINY_HALF).select(value.sign_bit(), value),
                Some(_) => value.unary(Prim::Flush),
                None => value,
            };
            self.round(flushed, Rounding::Nearest, false)
        })
    }
}

/// Operations on the bits of an f32 or f64.
impl<'a> Expr<'a> {
    fn sign_mask(self) -> u64 {
        1 << (self.width() - 1)
    }

    pub(super) fn sign_bit(self) -> Self {
        self & self.sign_mask()
    }

    pub(super) fn magnitude(self) -> Self {
        self & !self.sign_mask()
    }

    pub(super) fn negated(self) -> Self {
        self ^ self.sign_mask()
    }

    pub(super) fn float_less(self, other: impl crate::lower::expr::Operand<'a>) -> Self {
        self.binary(self.ty.pick(Prim::FLt32, Prim::FLt64), other)
    }

    pub(super) fn float_at_most(self, other: impl crate::lower::expr::Operand<'a>) -> Self {
        self.binary(self.ty.pick(Prim::FLe32, Prim::FLe64), other)
    }

    pub(super) fn float_equals(self, other: Self) -> Self {
        self.binary(self.ty.pick(Prim::FEq32, Prim::FEq64), other)
    }

    pub(super) fn is_number(self) -> Self {
        self.float_equals(self)
    }

    /// Clamps to 0..=1, where NaN gives 0.
    pub(super) fn saturated(self) -> Self {
        match self.ty {
            crate::Type::B32 => self.unary(Prim::Saturate32),
            _ => self.binary(Prim::FMax64, 0.0).binary(Prim::FMin64, 1.0),
        }
    }

    /// Negative values become 0, and NaN stays.
    pub(super) fn rectified(self) -> Self {
        self.float_at_most(0.0).select(self.like(0), self)
    }

    /// An f64 as an f32.
    pub(super) fn narrowed(self, mode: Rounding, ftz: bool) -> Self {
        let narrow = if mode == Rounding::Nearest { Prim::Narrow } else { Prim::NarrowRounded(mode) };
        let result = self.unary(narrow);
        if ftz { result.binary(Prim::FlushRounded, self.binary(Prim::FAdd64, self).unary(narrow)) } else { result }
    }
}
