//! Comparison and selection.

use ptxlab_ptx::Operand;
use ptxlab_ptx::Type::*;

use super::bitwise::combine;
use super::format::Format;
use super::{BITS, FLOATS, HALF_PAIRS, HALVES, INTEGERS, is_float, is_signed};
use crate::lower::{Expr, Lowerer, Result};

pub(super) const ORDERS: &[&str] = &["eq", "ne", "lt", "le", "gt", "ge"];
const UNSIGNED_ORDERS: &[&str] = &["eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"];
const FLOAT_ORDERS: &[&str] =
    &["eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan"];

pub(super) fn compare_integers<'a>(order: &str, signed: bool, a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    match order {
        "eq" => a.equals(b),
        "ne" => a.differs(b),
        "lt" | "lo" => a.less(signed, b),
        "le" | "ls" => a.at_most(signed, b),
        "gt" | "hi" => b.less(signed, a),
        _ => b.at_most(signed, a),
    }
}

fn compare_floats<'a>(order: &str, a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    let opposite = match order {
        "eq" => return a.float_equals(b),
        "ne" => return a.float_less(b) | b.float_less(a),
        "lt" => return a.float_less(b),
        "le" => return a.float_at_most(b),
        "gt" => return b.float_less(a),
        "ge" => return b.float_at_most(a),
        "num" => return a.is_number() & b.is_number(),
        "equ" => "ne",
        "neu" => "eq",
        "ltu" => "ge",
        "leu" => "gt",
        "gtu" => "le",
        "geu" => "lt",
        _ => "num",
    };
    !compare_floats(opposite, a, b)
}

impl<'a, 'm> Lowerer<'a, 'm> {
    /// `set` and `setp`.
    pub(super) fn compare(&mut self, operands: &[Operand<'m>]) -> Result {
        let is_set = self.decoding.opcode == "set";
        let result_type = if is_set { self.ty(&[&[U16, S16, U32, S32, F32], HALVES, HALF_PAIRS])? } else { Pred };
        let ty = self.ty(&[BITS, INTEGERS, FLOATS, HALVES, HALF_PAIRS])?;
        let (format, ftz) = (Format::of(ty), self.ftz(ty));
        let order = self.required(match ty {
            B16 | B32 | B64 => &["eq", "ne"],
            U16 | U32 | U64 => UNSIGNED_ORDERS,
            S16 | S32 | S64 => ORDERS,
            _ => FLOAT_ORDERS,
        })?;
        let (d, a, b, other) = match self.one_of(&["and", "or", "xor"]) {
            Some(logic) => {
                let [d, a, b, c] = self.exactly(operands)?;
                (d, a, b, Some((logic, self.read(c, Pred)?)))
            }
            None => self.exactly(operands).map(|[d, a, b]| (d, a, b, None))?,
        };
        let (a, b) = (self.read_extended(a, ty)?, self.read_extended(b, ty)?);
        let test = |index| match is_float(ty) {
            true => compare_floats(order, format.unpack(a, index, ftz), format.unpack(b, index, ftz)),
            false => compare_integers(order, is_signed(ty), a, b),
        };
        let finish = |holds| other.map_or(holds, |(logic, c)| combine(logic, holds, c));
        if !is_set {
            let first = test(0);
            return self.write_pair(d, Pred, finish(first), finish(if format.count == 2 { test(1) } else { !first }));
        }
        let one = match result_type {
            F32 => 1f32.to_bits(),
            F16 | F16x2 => 0x3c00,
            Bf16 | Bf16x2 => 0x3f80,
            _ => u32::MAX,
        };
        self.write(d, result_type, format.pack(|index| finish(test(index)).select(self.b.word(one), 0)))
    }

    /// `selp` and `slct`.
    pub(super) fn select(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, a, b, c] = self.exactly(operands)?;
        let ty = self.ty(&[BITS, INTEGERS, FLOATS])?;
        let [a, b] = self.read_all([a, b], ty)?;
        let condition_type = if self.decoding.opcode == "selp" { Pred } else { self.ty(&[&[S32, F32]])? };
        let c = self.read(c, condition_type)?;
        let condition = match condition_type {
            Pred => c,
            S32 => c.like(0).at_most(true, c),
            _ => c.like(0).float_at_most(Format::of(F32).unpack(c, 0, self.ftz(F32))),
        };
        self.write(d, ty, condition.select(a, b))
    }
}
