//! The video instructions: arithmetic on bytes, half-words and words.
//!
//! An H100 has no scalar video instructions. Its assembler builds them from others, and departs from the manual in
//! saturating, merging, the second `min` or `max`, and `vmad`. These follow the H100.

use ptxlab_ptx::Type::*;
use ptxlab_ptx::{Operand, OperandKind};

use super::compare::{ORDERS, compare_integers};
use super::is_signed;
use crate::lower::{Expr, Lowerer, Result};

/// Splits `r.b0` into the register and its selector.
fn selected<'m>(operand: &Operand<'m>) -> (Operand<'m>, Option<&'m str>) {
    match operand.kind {
        OperandKind::Component(name, selector) => {
            (Operand { kind: OperandKind::Name(name), span: operand.span }, Some(selector))
        }
        _ => (operand.clone(), None),
    }
}

/// The operation that the opcode names, on signed values with bits to spare.
fn operate<'a>(name: &str, order: &str, a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    match name {
        "add" => a + b,
        "sub" => a - b,
        "absdiff" => (a - b).abs(),
        "min" => a.min(true, b),
        "max" => a.max(true, b),
        // Halves round away from zero.
        "avrg" => (a + b + a.like(0).at_most(true, a + b).count(a.ty)).shift_right(true, 1),
        _ => compare_integers(order, true, a, b).count(a.ty),
    }
}

impl<'a, 'm> Lowerer<'a, 'm> {
    /// Whether the result and the two sources are signed, and the comparison of a `vset`.
    fn video_types(&self) -> Result<([bool; 3], &'m str)> {
        let signed = || self.ty(&[&[U32, S32]]).map(is_signed);
        if self.decoding.opcode.starts_with("vset") {
            return Ok(([false, signed()?, signed()?], self.required(ORDERS)?));
        }
        Ok(([signed()?, signed()?, signed()?], ""))
    }

    /// The start and width of the part that a scalar selector names.
    fn video_part(&self, selector: Option<&str>) -> Result<(u32, u32)> {
        match selector.map(str::as_bytes) {
            None => Ok((0, 32)),
            Some(&[b'b', index @ b'0'..=b'3']) => Ok((u32::from(index - b'0') * 8, 8)),
            Some(&[b'h', index @ b'0'..=b'1']) => Ok((u32::from(index - b'0') * 16, 16)),
            _ => self.lacks("selectors from .b0 to .b3, .h0 or .h1"),
        }
    }

    fn video_source(&mut self, operand: &Operand<'m>, signed: bool) -> Result<Expr<'a>> {
        let (register, selector) = selected(operand);
        let (start, bits) = self.video_part(selector)?;
        Ok(self.read(&register, B32)?.field(signed, start, bits).long(signed))
    }

    pub(super) fn video(&mut self, operands: &[Operand<'m>]) -> Result {
        let ([signed, a_signed, b_signed], order) = self.video_types()?;
        let second = self.one_of(&["add", "min", "max"]);
        let (d, a, b, c) = match operands {
            [d, a, b, c] => (d, a, b, self.read(c, B32)?),
            _ => self.exactly(operands).map(|[d, a, b]| (d, a, b, self.b.word(0)))?,
        };
        let (a, b) = (self.video_source(a, a_signed)?, self.video_source(b, b_signed)?);
        let (d, selector) = selected(d);
        let (start, bits) = self.video_part(selector)?;
        let name = &self.decoding.opcode[1..];
        let saturate = self.flag("sat");
        let mut result = if name.starts_with("sh") {
            if saturate && bits < 32 || matches!(second, Some("min" | "max")) {
                return self.refuse("an H100 departs from the manual here, in ways that ptxlab does not model");
            }
            let amount =
                if self.required(&["clamp", "wrap"])? == "clamp" { b.low().min(false, 32) } else { b.low() & 31 };
            // The intermediate result has 34 bits.
            if name == "shl" { (a << amount).extend(true, 34) } else { a.shift_right(true, amount) }
        } else {
            operate(name, order, a, b)
        };
        if saturate {
            result = match (bits, signed) {
                (32, false) if matches!(name, "add" | "sub" | "absdiff") => result.max(true, 0),
                (32, _) => result.clamp_to(signed, 32),
                _ => result.min(false, (1 << (bits - u32::from(signed))) - 1),
            };
        }
        let signed = signed || name == "set" && a_signed;
        let exact = if matches!(name, "add" | "sub") { result.low().long(true) } else { result };
        let result = match second {
            Some("add") => result + c.long(signed),
            Some("min") => exact.min(signed, c.long(signed)),
            Some(_) => exact.max(signed, c.long(signed)),
            None => result,
        };
        let result = result.low() >> if bits == 16 { start } else { 0 };
        self.write(&d, B32, if selector.is_some() { c.insert(result, start, bits) } else { result })
    }

    pub(super) fn video_multiply(&mut self, operands: &[Operand<'m>]) -> Result {
        let ([_, a_signed, b_signed], _) = self.video_types()?;
        let [d, sources @ ..] = self.exactly::<4>(operands)?;
        let [(a, negate_a), (b, negate_b), (c, negate_c)] = sources.each_ref().map(|operand| match &operand.kind {
            OperandKind::Negated(inner) => (&**inner, true),
            _ => (operand, false),
        });
        let signed = a_signed || b_signed || negate_a != negate_b || negate_c;
        let product =
            self.video_source(a, a_signed)?.low().long(true) * self.video_source(b, b_signed)?.low().long(true);
        let c = self.read(c, B32)?;
        let sum = match (negate_a != negate_b, negate_c) {
            (true, _) => c.long(true) - product,
            (_, true) => product + (!c).long(true) + 1,
            _ => product + c.long(true) + u32::from(self.flag("po")),
        };
        let scaled = sum.shift_right(signed, self.choice(&[("shr7", 7), ("shr15", 15)]).unwrap_or(0));
        let result = if self.flag("sat") { scaled.clamp_to(signed, 32) } else { scaled };
        self.write(d, B32, result.low())
    }

    /// The digits of a packed selector such as `h10`, lowest position first.
    fn video_digits(&self, selector: &str, prefix: char, below: u32) -> Result<Vec<u32>> {
        let digit = |digit: char| digit.to_digit(10).filter(|&digit| digit < below);
        let digits = selector.strip_prefix(prefix).and_then(|digits| digits.chars().rev().map(digit).collect());
        digits.map_or_else(|| self.wrong(&format!("cannot take the selector .{selector}")), Ok)
    }

    pub(super) fn video_packed(&mut self, operands: &[Operand<'m>]) -> Result {
        let (name, count) = self.decoding.opcode[1..].split_at(self.decoding.opcode.len() - 2);
        let (count, prefix, lower, upper) =
            if count == "2" { (2, 'h', "h10", "h32") } else { (4, 'b', "b3210", "b7654") };
        let bits = 32 / count;
        let ([signed, a_signed, b_signed], order) = self.video_types()?;
        let (saturate, accumulate) = (self.flag("sat"), self.flag("add"));
        let [(d, mask), (a, a_selector), (b, b_selector), (c, _)] = self.exactly(operands)?.each_ref().map(selected);
        let [a, b, mut result] = self.read_all([&a, &b, &c], B32)?;
        let from_a = self.video_digits(a_selector.unwrap_or(lower), prefix, 2 * count)?;
        let from_b = self.video_digits(b_selector.unwrap_or(upper), prefix, 2 * count)?;
        if from_a.len() != count as usize || from_b.len() != count as usize {
            return self.lacks(&format!("{count} digits in each source's selector"));
        }
        let element =
            |index: u32, signed| (if index < count { a } else { b }).field(signed, index % count * bits, bits);
        for position in self.video_digits(mask.unwrap_or(lower), prefix, count)? {
            let value = operate(
                name,
                order,
                element(from_a[position as usize], a_signed),
                element(from_b[position as usize], b_signed),
            );
            let value = if saturate { value.clamp_to(signed, bits) } else { value };
            result = if accumulate { result + value } else { result.insert(value, position * bits, bits) };
        }
        self.write(&d, B32, result)
    }
}
