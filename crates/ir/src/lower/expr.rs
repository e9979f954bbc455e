//! Values with operators, so that a lowering reads like the manual's pseudocode. Each operator emits a primitive.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg, Not, Shl, Shr, Sub};

use super::builder::Builder;
use crate::Prim::{self, *};
use crate::{Op, Type, Value};

#[derive(Clone, Copy)]
pub struct Expr<'a> {
    pub b: &'a Builder,
    pub value: Value,
    pub ty: Type,
}

/// An expression, or a number that takes the type that its place needs.
pub trait Operand<'a>: Copy {
    fn typed(self, b: &'a Builder, ty: Type) -> Expr<'a>;
}

impl<'a> Operand<'a> for Expr<'a> {
    fn typed(self, _: &'a Builder, _: Type) -> Self {
        self
    }
}

macro_rules! number_operands {
    ($($ty:ty),*) => {$(
        impl<'a> Operand<'a> for $ty {
            fn typed(self, b: &'a Builder, ty: Type) -> Expr<'a> {
                b.constant(ty, self as u64)
            }
        }
    )*};
}
number_operands!(i32, u32, i64, u64);

impl<'a> Operand<'a> for f64 {
    fn typed(self, b: &'a Builder, ty: Type) -> Expr<'a> {
        b.constant(ty, ty.pick((self as f32).to_bits().into(), self.to_bits()))
    }
}

impl<'a> Expr<'a> {
    /// A number of the same type.
    pub fn like(self, number: impl Operand<'a>) -> Self {
        number.typed(self.b, self.ty)
    }

    pub fn width(self) -> u32 {
        self.ty.pick(32, 64)
    }

    pub fn unary(self, prim: Prim) -> Self {
        self.b.value(Op::Prim(prim), &[self], prim.signature().1)
    }

    pub fn binary(self, prim: Prim, b: impl Operand<'a>) -> Self {
        let (types, result) = prim.signature();
        self.b.value(Op::Prim(prim), &[self, b.typed(self.b, types[1].unwrap_or(self.ty))], result)
    }

    pub fn ternary(self, prim: Prim, b: impl Operand<'a>, c: impl Operand<'a>) -> Self {
        let (types, result) = prim.signature();
        let [b_type, c_type] = [types[1], types[2]].map(|ty| ty.unwrap_or(self.ty));
        self.b.value(Op::Prim(prim), &[self, b.typed(self.b, b_type), c.typed(self.b, c_type)], result)
    }

    /// `self` is the condition.
    pub fn select(self, then: Self, otherwise: impl Operand<'a>) -> Self {
        self.ternary(if then.ty == Type::Pred { SelectPred } else { then.ty.pick(Select32, Select64) }, then, otherwise)
    }

    pub fn equals(self, other: impl Operand<'a>) -> Self {
        self.binary(self.ty.pick(Eq32, Eq64), other)
    }

    pub fn differs(self, other: impl Operand<'a>) -> Self {
        self.binary(self.ty.pick(Ne32, Ne64), other)
    }

    fn by_sign(self, signed: bool, [u32, s32, u64, s64]: [Prim; 4], other: impl Operand<'a>) -> Self {
        self.binary(if signed { self.ty.pick(s32, s64) } else { self.ty.pick(u32, u64) }, other)
    }

    pub fn less(self, signed: bool, other: impl Operand<'a>) -> Self {
        self.by_sign(signed, [LtU32, LtS32, LtU64, LtS64], other)
    }

    pub fn at_most(self, signed: bool, other: impl Operand<'a>) -> Self {
        self.by_sign(signed, [LeU32, LeS32, LeU64, LeS64], other)
    }

    pub fn min(self, signed: bool, other: impl Operand<'a>) -> Self {
        self.by_sign(signed, [MinU32, MinS32, MinU64, MinS64], other)
    }

    pub fn max(self, signed: bool, other: impl Operand<'a>) -> Self {
        self.by_sign(signed, [MaxU32, MaxS32, MaxU64, MaxS64], other)
    }

    pub fn mul_high(self, signed: bool, other: Self) -> Self {
        self.by_sign(signed, [MulHighU32, MulHighS32, MulHighU64, MulHighS64], other)
    }

    pub fn quotient(self, signed: bool, other: Self) -> Self {
        self.by_sign(signed, [DivU32, DivS32, DivU64, DivS64], other)
    }

    pub fn remainder(self, signed: bool, other: Self) -> Self {
        self.by_sign(signed, [RemU32, RemS32, RemU64, RemS64], other)
    }

    pub fn shift_right(self, signed: bool, amount: impl Operand<'a>) -> Self {
        self.by_sign(signed, [ShrU32, ShrS32, ShrU64, ShrS64], amount)
    }

    /// The signed absolute value.
    pub fn abs(self) -> Self {
        self.max(true, -self)
    }

    /// Clamps a signed value to the range of an integer of `bits` bits.
    pub fn clamp_to(self, signed: bool, bits: u32) -> Self {
        let max = (1i64 << (bits - u32::from(signed))) - 1;
        self.max(true, if signed { -max - 1 } else { 0 }).min(true, max)
    }

    /// Fills the bits above the low `bits` with zeros or with the sign.
    pub fn extend(self, signed: bool, bits: u32) -> Self {
        match self.width().saturating_sub(bits) {
            0 => self,
            spare if signed => (self << spare).shift_right(true, spare),
            _ => self & ((1u64 << bits) - 1),
        }
    }

    /// Extends or truncates to a type.
    pub fn resize(self, signed: bool, ty: Type) -> Self {
        match (self.ty, ty) {
            (Type::B32, Type::B64) => self.unary(if signed { SignExtend } else { ZeroExtend }),
            (Type::B64, Type::B32) => self.unary(Low),
            _ => self,
        }
    }

    pub fn long(self, signed: bool) -> Self {
        self.resize(signed, Type::B64)
    }

    pub fn low(self) -> Self {
        self.resize(false, Type::B32)
    }

    pub fn high(self) -> Self {
        self.unary(High)
    }

    /// Bits `start..start + bits` of a word.
    pub fn field(self, signed: bool, start: u32, bits: u32) -> Self {
        (self >> start).extend(signed, bits)
    }

    /// Puts the low `bits` bits of `part` at bit `start`.
    pub fn insert(self, part: Self, start: u32, bits: u32) -> Self {
        self & !(((1u64 << bits) - 1) << start) | part.extend(false, bits) << start
    }

    /// A word of `self` in the low `bits` bits and `upper` above them.
    pub fn beside(self, upper: Self, bits: u32) -> Self {
        self.extend(false, bits) | upper << bits
    }

    /// A predicate as 1 or 0.
    pub fn count(self, ty: Type) -> Self {
        self.select(self.b.constant(ty, 1), 0)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident: $narrow:ident $wide:ident $($pred:ident)?;)*) => {$(
        impl<'a, T: Operand<'a>> $trait<T> for Expr<'a> {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                $(if self.ty == Type::Pred {
                    return self.binary($pred, other);
                })?
                self.binary(self.ty.pick($narrow, $wide), other)
            }
        }
    )*};
}

operators! {
    Add add: Add32 Add64;
    Sub sub: Sub32 Sub64;
    Mul mul: Mul32 Mul64;
    Shl shl: Shl32 Shl64;
    Shr shr: ShrU32 ShrU64;
    BitAnd bitand: And32 And64 AndPred;
    BitOr bitor: Or32 Or64 OrPred;
    BitXor bitxor: Xor32 Xor64 XorPred;
}

impl Not for Expr<'_> {
    type Output = Self;
    fn not(self) -> Self {
        if self.ty == Type::Pred { self.unary(NotPred) } else { self ^ -1 }
    }
}

impl Neg for Expr<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.like(0) - self
    }
}
