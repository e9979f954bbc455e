//! Constant expressions, evaluated as they are read (PTX ISA, "Constant Expressions").

use std::cmp::Ordering;

use super::lexer::Kind;
use super::{Parser, Result};
use crate::{Constant, Span};

/// A constant with the type that the rules of evaluation give it.
#[derive(Clone, Copy, Debug)]
pub(super) enum Value {
    Signed(i64),
    Unsigned(u64),
    Double(f64),
    /// A `0f` literal, which takes no part in arithmetic.
    Single(u32),
}

impl Value {
    fn integer_bits(self) -> Option<u64> {
        match self {
            Self::Signed(value) => Some(value as u64),
            Self::Unsigned(value) => Some(value),
            Self::Double(_) | Self::Single(_) => None,
        }
    }

    fn integer(bits: u64, signed: bool) -> Self {
        if signed { Self::Signed(bits as i64) } else { Self::Unsigned(bits) }
    }

    fn truth(holds: bool) -> Self {
        Self::Signed(holds.into())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[rustfmt::skip]
enum Operator {
    Mul, Div, Rem, Add, Sub, Shl, Shr,
    Less, Greater, LessEqual, GreaterEqual, Equal, NotEqual,
    BitAnd, BitXor, BitOr, And, Or,
}

impl Operator {
    /// The binary operator that a token is, and how tightly it binds.
    fn of(kind: Kind) -> Option<(Self, u8)> {
        Some(match kind {
            Kind::Punctuation(b'*') => (Self::Mul, 10),
            Kind::Punctuation(b'/') => (Self::Div, 10),
            Kind::Punctuation(b'%') => (Self::Rem, 10),
            Kind::Punctuation(b'+') => (Self::Add, 9),
            Kind::Punctuation(b'-') => (Self::Sub, 9),
            Kind::Operator(b'<', b'<') => (Self::Shl, 8),
            Kind::Operator(b'>', b'>') => (Self::Shr, 8),
            Kind::Punctuation(b'<') => (Self::Less, 7),
            Kind::Punctuation(b'>') => (Self::Greater, 7),
            Kind::Operator(b'<', b'=') => (Self::LessEqual, 7),
            Kind::Operator(b'>', b'=') => (Self::GreaterEqual, 7),
            Kind::Operator(b'=', b'=') => (Self::Equal, 6),
            Kind::Operator(b'!', b'=') => (Self::NotEqual, 6),
            Kind::Punctuation(b'&') => (Self::BitAnd, 5),
            Kind::Punctuation(b'^') => (Self::BitXor, 4),
            Kind::Punctuation(b'|') => (Self::BitOr, 3),
            Kind::Operator(b'&', b'&') => (Self::And, 2),
            Kind::Operator(b'|', b'|') => (Self::Or, 1),
            _ => return None,
        })
    }

    fn apply(self, left: Value, right: Value) -> Evaluated {
        match (left, right, left.integer_bits().zip(right.integer_bits())) {
            (_, _, Some((a, b))) => {
                self.on_integers(a, b, matches!(left, Value::Signed(_)), matches!(right, Value::Signed(_)))
            }
            (Value::Double(a), Value::Double(b), _) => self.on_doubles(a, b),
            (Value::Single(_), ..) | (_, Value::Single(_), _) => Err("a `0f` literal cannot be part of an expression"),
            _ => Err(MIXED_TYPES),
        }
    }

    fn on_integers(self, a: u64, b: u64, left_signed: bool, right_signed: bool) -> Evaluated {
        let signed = left_signed && right_signed;
        let converted = |bits| Value::integer(bits, signed);
        Ok(match self {
            Self::Div | Self::Rem if b == 0 => return Err(DIVISION_BY_ZERO),
            Self::Div if signed => Value::Signed((a as i64).wrapping_div(b as i64)),
            Self::Div => Value::Unsigned(a / b),
            Self::Rem => Value::Unsigned(a % b),
            Self::Mul => converted(a.wrapping_mul(b)),
            Self::Add => converted(a.wrapping_add(b)),
            Self::Sub => converted(a.wrapping_sub(b)),
            // As in ptxas, the count is taken modulo 64.
            Self::Shl => Value::integer(a.wrapping_shl(b as u32), left_signed),
            Self::Shr if left_signed => Value::Signed((a as i64).wrapping_shr(b as u32)),
            Self::Shr => Value::Unsigned(a.wrapping_shr(b as u32)),
            Self::BitAnd => converted(a & b),
            Self::BitXor => converted(a ^ b),
            Self::BitOr => converted(a | b),
            Self::And => Value::truth(a != 0 && b != 0),
            Self::Or => Value::truth(a != 0 || b != 0),
            _ => return self.compare(Some(if signed { (a as i64).cmp(&(b as i64)) } else { a.cmp(&b) })),
        })
    }

    fn on_doubles(self, a: f64, b: f64) -> Evaluated {
        Ok(Value::Double(match self {
            Self::Div if b == 0.0 => return Err(DIVISION_BY_ZERO),
            Self::Div => a / b,
            Self::Mul => a * b,
            Self::Add => a + b,
            Self::Sub => a - b,
            _ => return self.compare(a.partial_cmp(&b)),
        }))
    }

    fn compare(self, order: Option<Ordering>) -> Evaluated {
        Ok(Value::truth(match self {
            Self::Less => order.is_some_and(Ordering::is_lt),
            Self::Greater => order.is_some_and(Ordering::is_gt),
            Self::LessEqual => order.is_some_and(Ordering::is_le),
            Self::GreaterEqual => order.is_some_and(Ordering::is_ge),
            Self::Equal => order == Some(Ordering::Equal),
            Self::NotEqual => order != Some(Ordering::Equal),
            _ => return Err("this operator takes only integers"),
        }))
    }
}

type Evaluated = std::result::Result<Value, &'static str>;

const DIVISION_BY_ZERO: &str = "this constant expression divides by zero";
const MIXED_TYPES: &str = "a constant expression cannot mix integers and floating-point numbers";

impl Parser<'_> {
    pub(super) fn constant(&mut self) -> Result<Constant> {
        Ok(match self.conditional()? {
            Value::Signed(value) => Constant::Int(value as u64),
            Value::Unsigned(value) => Constant::Int(value),
            Value::Double(value) => Constant::F64(value.to_bits()),
            Value::Single(bits) => Constant::F32(bits),
        })
    }

    pub(super) fn integer_expression(&mut self) -> Result<i64> {
        let start = self.token.span;
        let value = self.conditional()?;
        Ok(self.bits_of_integer(value, start)? as i64)
    }

    /// What follows a name: `+ expression`, `- expression`, or nothing for 0.
    pub(super) fn offset(&mut self) -> Result<i64> {
        if self.eat(b'+') || self.at(b'-') { self.integer_expression() } else { Ok(0) }
    }

    /// The bits of `value`, which was read from `start` on and must be an integer.
    pub(super) fn bits_of_integer(&self, value: Value, start: Span) -> Result<u64> {
        let not_integer = || self.invalid(self.span_from(start), "expected an integer, found a floating-point number");
        value.integer_bits().ok_or_else(not_integer)
    }

    fn conditional(&mut self) -> Result<Value> {
        let start = self.token.span;
        let condition = self.binary(0)?;
        if !self.at(b'?') {
            return Ok(condition);
        }
        let holds = self.bits_of_integer(condition, start)? != 0;
        self.advance();
        let then = self.nested(Self::conditional)?;
        self.expect(b':')?;
        let otherwise = self.nested(Self::conditional)?;
        if then.integer_bits().is_some() != otherwise.integer_bits().is_some() {
            return Err(self.invalid(self.span_from(start), MIXED_TYPES));
        }
        // The ISA converts both to one type, but ptxas keeps that of the chosen one, and so a GPU sees that.
        Ok(if holds { then } else { otherwise })
    }

    /// An expression whose operators all bind tighter than `floor`.
    fn binary(&mut self, floor: u8) -> Result<Value> {
        let start = self.token.span;
        let mut left = self.unary()?;
        while let Some((operator, binding)) = Operator::of(self.token.kind)
            && binding > floor
        {
            self.advance();
            let right = self.nested(|parser| parser.binary(binding))?;
            left = operator.apply(left, right).map_err(|problem| self.invalid(self.span_from(start), problem))?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Value> {
        let Kind::Punctuation(first @ (b'+' | b'-' | b'!' | b'~' | b'(')) = self.token.kind else {
            return self.literal();
        };
        self.advance();
        self.nested(|parser| match first {
            b'+' => parser.unary(),
            b'-' => parser.negated(),
            b'!' => Ok(Value::truth(parser.unary_integer()? == 0)),
            b'~' => Ok(Value::Unsigned(!parser.unary_integer()?)),
            _ => parser.cast_or_group(),
        })
    }

    fn unary_integer(&mut self) -> Result<u64> {
        let start = self.token.span;
        let value = self.unary()?;
        self.bits_of_integer(value, start)
    }

    fn negated(&mut self) -> Result<Value> {
        Ok(match self.unary()? {
            Value::Signed(value) => Value::Signed(value.wrapping_neg()),
            Value::Unsigned(value) => Value::Unsigned(value.wrapping_neg()),
            Value::Double(value) => Value::Double(-value),
            Value::Single(bits) => Value::Single(bits ^ (1 << 31)),
        })
    }

    /// What follows a `(`.
    fn cast_or_group(&mut self) -> Result<Value> {
        if let Some(ty @ ("s64" | "u64")) = self.dotted() {
            self.advance();
            self.expect(b')')?;
            return Ok(Value::integer(self.unary_integer()?, ty == "s64"));
        }
        let value = self.conditional()?;
        self.expect(b')')?;
        Ok(value)
    }
}
