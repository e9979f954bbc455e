//! Logic, shifts and bit fields.

use ptxlab_ptx::Type::*;
use ptxlab_ptx::{Constant, Operand, OperandKind};

use super::{BITS, INTEGERS, is_signed};
use crate::lower::{Expr, Lowerer, Result};
use crate::{Prim, Type};

const WIDE_INTEGERS: &[ptxlab_ptx::Type] = &[U32, U64, S32, S64];

/// `and`, `or` or `xor`.
pub(super) fn combine<'a>(name: &str, a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    match name {
        "and" => a & b,
        "or" => a | b,
        _ => a ^ b,
    }
}

/// The low `count` bits set, in the type of `like`.
fn low_ones<'a>(like: Expr<'a>, count: Expr<'a>) -> Expr<'a> {
    !(like.like(-1) << count)
}

fn leading_zeros(a: Expr) -> Expr {
    if a.ty == Type::B32 {
        return a.unary(Prim::LeadingZeros);
    }
    a.high().equals(0).select(leading_zeros(a.low()) + 32, leading_zeros(a.high()))
}

/// The function of `inputs` whose truth table is `table`, the first input being the most significant.
fn from_table<'a>(table: u64, inputs: &[Expr<'a>], zero: Expr<'a>) -> Expr<'a> {
    let Some((&first, rest)) = inputs.split_first() else { return zero.like(-((table & 1) as i32)) };
    let half = 1 << rest.len();
    let ones = (1 << half) - 1;
    let (if_clear, if_set) = (table & ones, table >> half & ones);
    let part = |table| from_table(table, rest, zero);
    match () {
        () if if_clear == if_set => part(if_clear),
        () if if_set == ones => first | part(if_clear),
        () => part(if_clear) ^ first & part(if_clear ^ if_set),
    }
}

impl<'a, 'm> Lowerer<'a, 'm> {
    pub(super) fn logic(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, a, b] = self.exactly(operands)?;
        let ty = self.ty(&[&[Pred], BITS])?;
        let [a, b] = self.read_all([a, b], ty)?;
        self.write(d, ty, combine(self.decoding.opcode, a, b))
    }

    pub(super) fn not(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, a] = self.exactly(operands)?;
        let bitwise = self.decoding.opcode == "not";
        let ty = self.ty(&[if bitwise { &[Pred] } else { &[] }, BITS])?;
        let a = self.read(a, ty)?;
        self.write(d, ty, if bitwise { !a } else { a.extend(false, ty.bits()).equals(0).count(a.ty) })
    }

    pub(super) fn lookup_logic(&mut self, operands: &[Operand<'m>]) -> Result {
        self.ty(&[&[B32]])?;
        let test = self.one_of(&["or", "and"]);
        let (d, a, b, c, table, q) = match test {
            Some(_) => self.exactly(operands).map(|[d, a, b, c, table, q]| (d, a, b, c, table, Some(q)))?,
            None => self.exactly(operands).map(|[d, a, b, c, table]| (d, a, b, c, table, None))?,
        };
        let OperandKind::Constant(Constant::Int(table @ ..256)) = table.kind else {
            return self.lacks("a constant table of 8 bits");
        };
        let result = from_table(table, &self.read_all([a, b, c], B32)?, self.b.word(0));
        match test.zip(q) {
            Some((test, q)) => {
                let q = self.read(q, Pred)?;
                self.write_pair(d, B32, result, combine(test, result.differs(0), q))
            }
            None => self.write(d, B32, result),
        }
    }

    pub(super) fn shift(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, a, amount] = self.exactly(operands)?;
        let left = self.decoding.opcode == "shl";
        let ty = self.ty(&[BITS, if left { &[] } else { INTEGERS }])?;
        let (a, amount, signed) = (self.read(a, ty)?, self.read(amount, U32)?, is_signed(ty));
        self.write(d, ty, if left { a << amount } else { a.extend(signed, ty.bits()).shift_right(signed, amount) })
    }

    /// A position or length, under the instruction's `.clamp` or `.wrap`.
    fn limited(amount: Expr<'a>, mode: &str) -> Expr<'a> {
        if mode == "clamp" { amount.min(false, 32) } else { amount & 31 }
    }

    pub(super) fn funnel_shift(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, low, high, amount] = self.exactly(operands)?;
        let (direction, mode) = (self.required(&["l", "r"])?, self.required(&["clamp", "wrap"])?);
        let [low, high, amount] = self.read_all([low, high, amount], self.ty(&[&[B32]])?)?;
        let amount = Self::limited(amount, mode);
        let left = if direction == "l" { amount } else { amount.like(32) - amount };
        self.write(d, B32, left.equals(32).select(low, low.ternary(Prim::FunnelLeft, high, left)))
    }

    pub(super) fn count_bits(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, a] = self.exactly(operands)?;
        let ty = self.ty(&[if self.decoding.opcode == "bfind" { WIDE_INTEGERS } else { &[B32, B64] }])?;
        let a = self.read(a, ty)?;
        let count = match self.decoding.opcode {
            "popc" if ty == B64 => a.low().unary(Prim::CountOnes) + a.high().unary(Prim::CountOnes),
            "popc" => a.unary(Prim::CountOnes),
            "clz" => leading_zeros(a),
            _ => {
                let zeros = leading_zeros(if is_signed(ty) { a ^ a.shift_right(true, 63) } else { a });
                let position = zeros.like(ty.bits() - 1) - zeros;
                if self.flag("shiftamt") { zeros.less(false, ty.bits()).select(zeros, -1) } else { position }
            }
        };
        self.write(d, U32, count)
    }

    pub(super) fn reverse_bits(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, a] = self.exactly(operands)?;
        let ty = self.ty(&[&[B32, B64]])?;
        let a = self.read(a, ty)?;
        let low = a.low().unary(Prim::ReverseBits);
        self.write(d, ty, if ty == B32 { low } else { a.high().unary(Prim::ReverseBits).binary(Prim::Pack, low) })
    }

    pub(super) fn find_nth(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, mask, base, offset] = self.exactly(operands)?;
        let [mask, base, offset] = self.read_all([mask, base, offset], self.ty(&[&[B32]])?)?;
        self.write(d, B32, mask.ternary(Prim::FindNthOne, base, offset))
    }

    /// The position and length of a field. The manual keeps 8 bits of each, which an H100 does for 32-bit fields only.
    fn field_bounds(&mut self, of: Expr<'a>, operands: [&Operand<'m>; 2]) -> Result<[Expr<'a>; 2]> {
        Ok(self
            .read_all(operands, U32)?
            .map(|bound| if of.ty == Type::B32 { bound & 0xff } else { bound.min(false, 64) }))
    }

    pub(super) fn extract_field(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, a, start, length] = self.exactly(operands)?;
        let ty = self.ty(&[WIDE_INTEGERS])?;
        let a = self.read(a, ty)?;
        let [start, length] = self.field_bounds(a, [start, length])?;
        let shifted = a.shift_right(is_signed(ty), start);
        self.write(d, ty, extend_by(shifted, is_signed(ty), length))
    }

    pub(super) fn insert_field(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, field, whole, start, length] = self.exactly(operands)?;
        let ty = self.ty(&[&[B32, B64]])?;
        let [field, whole] = self.read_all([field, whole], ty)?;
        let [start, length] = self.field_bounds(whole, [start, length])?;
        let mask = low_ones(whole, length) << start;
        self.write(d, ty, whole & !mask | field << start & mask)
    }

    pub(super) fn bit_mask(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, start, length] = self.exactly(operands)?;
        let mode = self.required(&["clamp", "wrap"])?;
        let [start, length] =
            self.read_all([start, length], self.ty(&[&[B32]])?)?.map(|amount| Self::limited(amount, mode));
        self.write(d, B32, low_ones(start, length) << start)
    }

    pub(super) fn extend_field(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, a, length] = self.exactly(operands)?;
        let (mode, ty) = (self.required(&["clamp", "wrap"])?, self.ty(&[&[U32, S32]])?);
        let [a, length] = self.read_all([a, length], ty)?;
        self.write(d, ty, extend_by(a, is_signed(ty), Self::limited(length, mode)))
    }

    pub(super) fn permute(&mut self, operands: &[Operand<'m>]) -> Result {
        /// For each mode, the selectors that the low two bits of the operand stand for.
        const MODES: [(&str, u64); 6] = [
            ("f4e", 0x6543_5432_4321_3210),
            ("b4e", 0x0123_7012_6701_5670),
            ("rc8", 0x3333_2222_1111_0000),
            ("ecl", 0x3333_3222_3211_3210),
            ("ecr", 0x3210_2210_1110_0000),
            ("rc16", 0x3232_1010_3232_1010),
        ];
        let [d, a, b, c] = self.exactly(operands)?;
        let [a, b, c] = self.read_all([a, b, c], self.ty(&[&[B32]])?)?;
        let selectors =
            self.choice(&MODES).map_or(c, |table| (self.b.constant(Type::B64, table) >> ((c & 3) << 4)).low());
        self.write(d, B32, a.ternary(Prim::PermuteBytes, b, selectors))
    }
}

/// Extends the low `length` bits. None gives zero.
fn extend_by<'a>(value: Expr<'a>, signed: bool, length: Expr<'a>) -> Expr<'a> {
    if !signed {
        return value & low_ones(value, length);
    }
    let spare = length.like(value.width()) - length.min(false, value.width());
    (value << spare).shift_right(true, spare)
}
