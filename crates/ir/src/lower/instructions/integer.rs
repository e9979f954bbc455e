//! Integer arithmetic, with its extended-precision forms.

use ptxlab_ptx::Operand;
use ptxlab_ptx::Type::{self, *};

use super::{INTEGERS, is_signed};
use crate::Prim;
use crate::lower::{Expr, Lowerer, Result};
use crate::primitive::Signs;

const PAIRS: &[Type] = &[U16x2, S16x2];
const WORDS: &[Type] = &[U32, S32];

/// Applies `operation` to two integers, extended, or to each half of two pairs.
fn each_half<'a>(ty: Type, a: Expr<'a>, b: Expr<'a>, operation: impl Fn(Expr<'a>, Expr<'a>) -> Expr<'a>) -> Expr<'a> {
    let signed = is_signed(ty);
    if !PAIRS.contains(&ty) {
        return operation(a.extend(signed, ty.bits()), b.extend(signed, ty.bits()));
    }
    let [low, high] = [0, 16].map(|start| operation(a.field(signed, start, 16), b.field(signed, start, 16)));
    low.beside(high, 16)
}

fn saturating_sum<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    (a.long(true) + b).clamp_to(true, 32).low()
}

impl<'a, 'm> Lowerer<'a, 'm> {
    pub(super) fn add(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, a, b] = self.exactly(operands)?;
        let ty = self.ty(&[INTEGERS, PAIRS])?;
        let [a, b] = self.read_all([a, b], ty)?;
        let subtract = self.decoding.opcode.starts_with("sub");
        let sum = if PAIRS.contains(&ty) {
            each_half(ty, a, b, |a, b| if subtract { a - b } else { a + b })
        } else if ty == S32 && self.flag("sat") {
            saturating_sum(a, if subtract { -b.long(true) } else { b.long(true) })
        } else {
            self.carrying_sum(ty, a, b, subtract)
        };
        self.write(d, ty, sum)
    }

    /// Adds with the flag if the opcode ends in `c`, and sets the flag with `.cc`. As in the hardware, subtracting adds
    /// the complement, so the flag then means "no borrow".
    fn carrying_sum(&self, ty: Type, a: Expr<'a>, b: Expr<'a>, subtract: bool) -> Expr<'a> {
        let (carry_in, carry_out) = (self.decoding.opcode.ends_with('c'), ty.bits() >= 32 && self.flag("cc"));
        if !carry_in && !carry_out {
            return if subtract { a - b } else { a + b };
        }
        let carry = if carry_in { self.b.read(self.current.carry) } else { self.b.truth(subtract) };
        let sum = a + if subtract { !b } else { b } + carry.count(a.ty);
        if carry_out {
            self.assign(self.current.carry, sum.less(false, a) | carry & sum.equals(a));
        }
        sum
    }

    pub(super) fn multiply(&mut self, operands: &[Operand<'m>]) -> Result {
        let (adds, narrow) = (self.decoding.opcode.starts_with("mad"), self.decoding.opcode.ends_with("24"));
        let ty = self.ty(&[if narrow { WORDS } else { INTEGERS }])?;
        let part = self.required(if narrow || ty.bits() == 64 { &["lo", "hi"] } else { &["lo", "hi", "wide"] })?;
        let (signed, bits) = (is_signed(ty), ty.bits());
        let result_type = match (part, ty) {
            ("wide", U16) => U32,
            ("wide", S16) => S32,
            ("wide", U32) => U64,
            ("wide", _) => S64,
            _ => ty,
        };
        let (d, a, b, c) = if adds {
            self.exactly(operands).map(|[d, a, b, c]| (d, a, b, Some(c)))?
        } else {
            self.exactly(operands).map(|[d, a, b]| (d, a, b, None))?
        };
        let [a, b] = self.read_all([a, b], ty)?;
        let exact = |bits| a.extend(signed, bits).long(signed) * b.extend(signed, bits).long(signed);
        let product = match (part, bits) {
            _ if narrow => (exact(24) >> if part == "hi" { 16 } else { 0 }).low(),
            ("lo", _) => a * b,
            (_, 16) => (a.extend(signed, 16) * b.extend(signed, 16)) >> if part == "hi" { 16 } else { 0 },
            ("hi", _) => a.mul_high(signed, b),
            _ => exact(32),
        };
        let result = match c.map(|c| self.read(c, result_type)).transpose()? {
            None => product,
            Some(c) if (part, ty) == ("hi", S32) && self.flag("sat") => saturating_sum(product, c.long(true)),
            Some(c) => self.carrying_sum(ty, product, c, false),
        };
        self.write(d, result_type, result)
    }

    pub(super) fn divide(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, a, b] = self.exactly(operands)?;
        let ty = self.ty(&[INTEGERS])?;
        let (a, b) = (self.read_extended(a, ty)?, self.read_extended(b, ty)?);
        let signed = is_signed(ty);
        self.write(d, ty, if self.decoding.opcode == "div" { a.quotient(signed, b) } else { a.remainder(signed, b) })
    }

    pub(super) fn extreme(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, a, b] = self.exactly(operands)?;
        let ty = self.ty(&[INTEGERS, PAIRS])?;
        let [a, b] = self.read_all([a, b], ty)?;
        let (signed, relu) = (is_signed(ty), matches!(ty, S32 | S16x2) && self.flag("relu"));
        let extreme = each_half(ty, a, b, |a, b| {
            let extreme = if self.decoding.opcode == "min" { a.min(signed, b) } else { a.max(signed, b) };
            if relu { extreme.max(true, 0) } else { extreme }
        });
        self.write(d, ty, extreme)
    }

    pub(super) fn sign(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, a] = self.exactly(operands)?;
        let ty = self.ty(&[&[S16, S32, S64]])?;
        let a = self.read_extended(a, ty)?;
        self.write(d, ty, if self.decoding.opcode == "abs" { a.abs() } else { -a })
    }

    pub(super) fn sum_of_difference(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, a, b, c] = self.exactly(operands)?;
        let ty = self.ty(&[INTEGERS])?;
        let [a, b, c] = self.read_all([a, b, c], ty)?;
        self.write(d, ty, each_half(ty, a, b, |a, b| a.max(is_signed(ty), b) - a.min(is_signed(ty), b)) + c)
    }

    pub(super) fn dot_product(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, a, b, c] = self.exactly(operands)?;
        let (a_signed, b_signed) = (is_signed(self.ty(&[WORDS])?), is_signed(self.ty(&[WORDS])?));
        let [a, b, c] = self.read_all([a, b, c], B32)?;
        let sum = if self.decoding.opcode == "dp4a" {
            a.ternary(Prim::DotBytes(Signs(a_signed, b_signed)), b, c)
        } else {
            let start = if self.required(&["lo", "hi"])? == "hi" { 16 } else { 0 };
            let [first, second] = [0, 1].map(|i| a.field(a_signed, 16 * i, 16) * b.field(b_signed, start + 8 * i, 8));
            first + second + c
        };
        self.write(d, B32, sum)
    }
}
