//! Numbers as they are written.

use std::num::IntErrorKind;

use super::expression::Value;
use super::lexer::Kind;
use super::{Parser, Result, quote};

/// The one predefined constant.
pub(super) const WARP_SIZE_NAME: &str = "WARP_SZ";

impl Parser<'_> {
    pub(super) fn literal(&mut self) -> Result<Value> {
        if self.token.kind != Kind::Number {
            return if self.eat_word(WARP_SIZE_NAME) { Ok(Value::Signed(32)) } else { Err(self.expected("a number")) };
        }
        let text = self.token_text();
        let span = self.advance();
        number(text).map_err(|problem| self.invalid(span, format!("{} {problem}", quote(text))))
    }

    /// An integer literal. Directives take no expressions.
    pub(super) fn integer(&mut self) -> Result<u64> {
        let span = self.token.span;
        let value = self.literal()?;
        self.bits_of_integer(value, span)
    }

    pub(super) fn integer_u32(&mut self) -> Result<u32> {
        let span = self.token.span;
        u32::try_from(self.integer()?).map_err(|_| self.invalid(span, "this number does not fit in 32 bits"))
    }
}

/// The value of a literal, or the end of a sentence that says what is wrong with it.
fn number(text: &str) -> std::result::Result<Value, &'static str> {
    const MALFORMED: &str = "is not a number as PTX writes them";
    let float_bits = |digits: usize| u64::from_str_radix(&text[2..], 16).ok().filter(|_| text.len() == 2 + digits);
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'f' | b'F', ..] => {
            return float_bits(8).map(|bits| Value::Single(bits as u32)).ok_or("needs 8 hexadecimal digits after `0f`");
        }
        [b'0', b'd' | b'D', ..] => {
            let value = float_bits(16).map(|bits| Value::Double(f64::from_bits(bits)));
            return value.ok_or("needs 16 hexadecimal digits after `0d`");
        }
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0', b'b' | b'B', ..] => (&text[2..], 2),
        bytes if bytes.iter().any(|byte| matches!(byte, b'.' | b'e' | b'E')) => {
            let value: f64 = text.parse().map_err(|_| MALFORMED)?;
            return if value.is_finite() { Ok(Value::Double(value)) } else { Err("is too large for `.f64`") };
        }
        [b'0', ..] => (text, 8),
        _ => (text, 10),
    };
    let unsigned = digits.strip_suffix('U');
    match u64::from_str_radix(unsigned.unwrap_or(digits), radix) {
        Ok(value) if unsigned.is_some() => Ok(Value::Unsigned(value)),
        Ok(value) => Ok(i64::try_from(value).map_or(Value::Unsigned(value), Value::Signed)),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => Err("does not fit in 64 bits"),
        Err(_) => Err(MALFORMED),
    }
}
