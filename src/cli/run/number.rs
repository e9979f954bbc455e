//! The types of numbers, and their values as text and as bytes.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use half::{bf16, f16};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
    BrainFloat,
    Complex,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Type {
    /// Ours, then those of NumPy, C and PTX.
    names: &'static [&'static str],
    /// What a .npy header calls it.
    pub descr: &'static str,
    pub kind: Kind,
    pub size: usize,
}

pub const TYPES: &[Type] = &[
    Type { names: &["bool"], descr: "|b1", kind: Kind::Bool, size: 1 },
    Type { names: &["i8", "int8", "s8"], descr: "|i1", kind: Kind::Signed, size: 1 },
    Type { names: &["i16", "int16", "s16"], descr: "<i2", kind: Kind::Signed, size: 2 },
    Type { names: &["i32", "int32", "int", "s32"], descr: "<i4", kind: Kind::Signed, size: 4 },
    Type { names: &["i64", "int64", "s64"], descr: "<i8", kind: Kind::Signed, size: 8 },
    Type { names: &["u8", "uint8"], descr: "|u1", kind: Kind::Unsigned, size: 1 },
    Type { names: &["u16", "uint16"], descr: "<u2", kind: Kind::Unsigned, size: 2 },
    Type { names: &["u32", "uint32"], descr: "<u4", kind: Kind::Unsigned, size: 4 },
    Type { names: &["u64", "uint64"], descr: "<u8", kind: Kind::Unsigned, size: 8 },
    Type { names: &["f16", "float16", "half"], descr: "<f2", kind: Kind::Float, size: 2 },
    // NumPy has no such type. This is what it saves for that of the ml_dtypes package.
    Type { names: &["bf16", "bfloat16"], descr: "<V2", kind: Kind::BrainFloat, size: 2 },
    Type { names: &["f32", "float32", "float"], descr: "<f4", kind: Kind::Float, size: 4 },
    Type { names: &["f64", "float64", "double"], descr: "<f8", kind: Kind::Float, size: 8 },
    Type { names: &["c64", "complex64"], descr: "<c8", kind: Kind::Complex, size: 8 },
    Type { names: &["c128", "complex128"], descr: "<c16", kind: Kind::Complex, size: 16 },
];

/// A value of any type but the complex ones.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

pub fn parse_integer(text: &str) -> Option<i128> {
    let text = text.replace('_', "").to_lowercase();
    let (sign, digits) = text.strip_prefix('-').map_or(("", &*text), |digits| ("-", digits));
    match digits.strip_prefix("0x") {
        Some(hex) => i128::from_str_radix(&format!("{sign}{hex}"), 16).ok(),
        None => text.parse().ok().or_else(|| text.parse::<bool>().ok().map(i128::from)),
    }
}

/// Takes C's suffix too, as in `2.5f`.
fn parse_float<F: std::str::FromStr>(text: &str) -> Option<F> {
    let text = text.replace('_', "");
    text.parse().ok().or_else(|| text.strip_suffix('f')?.parse().ok())
}

pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

pub fn is_number(text: &str) -> bool {
    parse_integer(text).is_some() || parse_float::<f64>(text).is_some()
}

impl Type {
    pub fn named(name: &str) -> Result<&'static Self> {
        TYPES.iter().find(|ty| ty.names.contains(&name)).with_context(|| {
            let names: Vec<_> = TYPES.iter().map(Type::to_string).collect();
            format!("{name:?} is not a type; the types are {}", names.join(", "))
        })
    }

    pub fn of(kind: Kind, size: usize) -> Option<&'static Self> {
        TYPES.iter().find(|ty| ty.kind == kind && ty.size == size)
    }

    /// The least and greatest value of an integer type.
    pub fn bounds(&self) -> Option<(i128, i128)> {
        let bits = self.size as u32 * 8;
        match self.kind {
            Kind::Bool => Some((0, 1)),
            Kind::Signed => Some((-1 << (bits - 1), (1 << (bits - 1)) - 1)),
            Kind::Unsigned => Some((0, (1 << bits) - 1)),
            Kind::Float | Kind::BrainFloat | Kind::Complex => None,
        }
    }

    /// Reads a number of this type's kind, whatever its magnitude.
    pub fn parse_unbounded(&self, text: &str) -> Result<Number> {
        match self.kind {
            Kind::Complex => bail!("values of {self} can come only from a file or from `zeros`"),
            Kind::Float | Kind::BrainFloat => {
                parse_float(text).map(Number::Float).with_context(|| format!("{text:?} is not a decimal number"))
            }
            _ => parse_integer(text).map(Number::Integer).with_context(|| format!("{text:?} is not an integer")),
        }
    }

    /// The bytes of a value that is written as text.
    pub fn parse(&self, text: &str) -> Result<Vec<u8>> {
        let number = self.parse_unbounded(text)?;
        self.check(number)?;
        // Going through f64 would round twice.
        if let (Kind::Float, 4, Some(value)) = (self.kind, self.size, parse_float::<f32>(text)) {
            return Ok(value.to_le_bytes().to_vec());
        }
        Ok(self.encode(number).to_le_bytes()[..self.size].to_vec())
    }

    /// Refuses a number that would wrap around or become infinite.
    pub fn check(&self, number: Number) -> Result<()> {
        match (number, self.bounds()) {
            (Number::Integer(value), Some((least, most))) => {
                ensure!(
                    (least..=most).contains(&value),
                    "{value} does not fit {self}, which goes from {least} to {most}"
                );
            }
            (Number::Float(value), _) => {
                let overflows = value.is_finite() && self.decode_float(self.encode(number)).is_infinite();
                ensure!(!overflows, "{value:?} is too large for {self}");
            }
            (Number::Integer(_), None) => {}
        }
        Ok(())
    }

    /// The bits of the nearest value, in the low `size` bytes.
    pub fn encode(&self, number: Number) -> u64 {
        match (number, self.kind, self.size) {
            (Number::Integer(value), ..) => value as u64,
            (Number::Float(value), Kind::BrainFloat, _) => bf16::from_f32(round_to_odd(value)).to_bits().into(),
            (Number::Float(value), _, 2) => f16::from_f32(round_to_odd(value)).to_bits().into(),
            (Number::Float(value), _, 4) => (value as f32).to_bits().into(),
            (Number::Float(value), ..) => value.to_bits(),
        }
    }

    pub fn decode_float(&self, bits: u64) -> f64 {
        match (self.kind, self.size) {
            (Kind::BrainFloat, _) => bf16::from_bits(bits as u16).into(),
            (_, 2) => f16::from_bits(bits as u16).into(),
            (_, 4) => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// A value as text that reads back to the same value.
    pub fn format(&self, bytes: &[u8]) -> String {
        let bits = || little_endian(bytes);
        match self.kind {
            Kind::Bool | Kind::Unsigned => bits().to_string(),
            Kind::Signed => ((bits() << (64 - 8 * self.size)) as i64 >> (64 - 8 * self.size)).to_string(),
            Kind::Float if self.size == 8 => format!("{:?}", self.decode_float(bits())),
            Kind::Float | Kind::BrainFloat => format!("{:?}", self.decode_float(bits()) as f32),
            Kind::Complex => {
                let part = Self::of(Kind::Float, self.size / 2).expect("each complex type has its float");
                let (real, imaginary) = (part.format(&bytes[..part.size]), part.format(&bytes[part.size..]));
                format!("{real}{}{imaginary}j", if imaginary.starts_with('-') { "" } else { "+" })
            }
        }
    }
}

/// An f32 that rounds to a narrower type as `value` itself would.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || !nearest.is_finite() {
        return nearest;
    }
    let toward_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(toward_zero | 1)
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.names[0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(ty: &str, text: &str) -> Result<Vec<u8>> {
        Type::named(ty)?.parse(text)
    }

    #[test]
    fn a_value_just_above_a_tie_rounds_up() {
        // Halfway between 1 and the next value is 1 + 2^-11, 1 + 2^-8 and 1 + 2^-24.
        assert_eq!(parse("f16", "1.00048828125").unwrap(), 0x3c00u16.to_le_bytes());
        assert_eq!(parse("f16", "1.0004882812501").unwrap(), 0x3c01u16.to_le_bytes());
        assert_eq!(parse("bf16", "1.0039062500001").unwrap(), 0x3f81u16.to_le_bytes());
        assert_eq!(parse("f32", "1.00000005960464477539062500001").unwrap(), 0x3f80_0001u32.to_le_bytes());
    }

    #[test]
    fn a_value_that_does_not_fit_is_refused() {
        for (ty, text) in
            [("u8", "256"), ("u8", "-1"), ("i8", "128"), ("f16", "65520"), ("f32", "1e39"), ("i32", "1.5")]
        {
            assert!(parse(ty, text).is_err(), "{ty} {text}");
        }
    }

    #[test]
    fn every_16_bit_value_reads_back_from_its_text() {
        for ty in TYPES.iter().filter(|ty| ty.size == 2) {
            for bytes in (0..=u16::MAX).map(u16::to_le_bytes) {
                let text = ty.format(&bytes);
                assert!(text == "NaN" || ty.parse(&text).unwrap() == bytes, "{ty} {text}");
            }
        }
    }
}
