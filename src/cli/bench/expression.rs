//! What may stand in `{...}`: an axis, or integer arithmetic on axes.

use anyhow::{Context, Result, bail, ensure};

/// This also bounds the depth of the recursion.
const MAX_BYTES: usize = 500;
const OVERFLOW: &str = "the arithmetic overflows, or divides by zero";

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_in_word)
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub fn evaluate(text: &str, lookup: &mut dyn FnMut(&str) -> Result<String>) -> Result<String> {
    if is_name(text.trim()) {
        return lookup(text.trim());
    }
    ensure!(text.len() <= MAX_BYTES, "an expression may have {MAX_BYTES} bytes");
    let mut parser = Parser { rest: text, lookup };
    let value = parser.expression(0)?;
    ensure!(parser.rest.trim().is_empty(), "expected one of + - * / % ^ before {:?}", parser.rest.trim());
    Ok(value.to_string())
}

struct Parser<'a> {
    rest: &'a str,
    lookup: &'a mut dyn FnMut(&str) -> Result<String>,
}

type Operation = fn(i64, i64) -> Option<i64>;

/// Each with how tightly it binds on its left and on its right.
const OPERATORS: [(char, u8, u8, Operation); 6] = [
    ('+', 1, 2, i64::checked_add),
    ('-', 1, 2, i64::checked_sub),
    ('*', 2, 3, i64::checked_mul),
    ('/', 2, 3, i64::checked_div),
    ('%', 2, 3, i64::checked_rem),
    ('^', 3, 3, |base, exponent| base.checked_pow(exponent.try_into().ok()?)),
];

impl Parser<'_> {
    fn take(&mut self, symbol: char) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn expression_before(&mut self, symbol: char) -> Result<i64> {
        let value = self.expression(0)?;
        ensure!(self.take(symbol), "expected `{symbol}`");
        Ok(value)
    }

    fn expression(&mut self, least: u8) -> Result<i64> {
        let mut value = self.operand()?;
        while let Some((.., right, apply)) = OPERATORS.into_iter().find(|&(c, left, ..)| left >= least && self.take(c))
        {
            value = apply(value, self.expression(right)?).context(OVERFLOW)?;
        }
        Ok(value)
    }

    fn operand(&mut self) -> Result<i64> {
        if self.take('(') {
            return self.expression_before(')');
        }
        if self.take('-') {
            return self.expression(3)?.checked_neg().context(OVERFLOW);
        }
        let text = self.rest.trim_start();
        let word;
        (word, self.rest) = text.split_at(text.find(|c| !is_in_word(c)).unwrap_or(text.len()));
        if word == "cdiv" && self.take('(') {
            let (total, part) = (self.expression_before(',')?, self.expression_before(')')?);
            ensure!(total >= 0 && part > 0, "cdiv takes positive numbers, not {total} and {part}");
            return Ok(total.unsigned_abs().div_ceil(part.unsigned_abs()) as i64);
        }
        let text = match word {
            "" => bail!("expected a number or an axis"),
            name if is_name(name) => (self.lookup)(name)?,
            number => number.to_owned(),
        };
        text.parse().ok().with_context(|| format!("arithmetic needs whole numbers, not {text:?}"))
    }
}
