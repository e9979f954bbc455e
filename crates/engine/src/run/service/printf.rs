//! Device-side `printf`. The arguments lie in a buffer, each aligned to its size.
//!
//! Where CUDA loses its place in the buffer (after `%zu`, `%.*f` or the 32nd argument), this does what C does.

use super::c_format::{Conversion, Number};
use crate::FaultKind;
use crate::run::access::Reader;

type Result<T> = std::result::Result<T, Box<FaultKind>>;

/// Up to `limit` bytes of a C string.
pub fn string(reader: &Reader, address: u64, limit: usize) -> Result<Vec<u8>> {
    const NULL: &[u8] = b"(null)";
    match address {
        0 if limit < NULL.len() => Ok(Vec::new()),
        0 => Ok(NULL.into()),
        _ => reader.string(address, limit),
    }
}

struct Arguments<'r> {
    reader: &'r Reader<'r>,
    next: u64,
    count: i32,
}

impl Arguments<'_> {
    fn take(&mut self, size: u64) -> Result<u64> {
        let address = self.next.wrapping_add(size - 1) & !(size - 1);
        (self.next, self.count) = (address.wrapping_add(size), self.count + 1);
        self.reader.number(address, size)
    }

    /// A width or precision: digits, or `*` for the next argument.
    fn field(&mut self, rest: &mut &[u8]) -> Result<i32> {
        if let Some(after) = rest.strip_prefix(b"*") {
            *rest = after;
            return Ok(self.take(4)? as i32);
        }
        let digits = take_any(rest, b"0123456789");
        Ok(digits.iter().fold(0i32, |n, digit| n.saturating_mul(10).saturating_add((digit - b'0').into())))
    }
}

fn take_any<'t>(rest: &mut &'t [u8], set: &[u8]) -> &'t [u8] {
    let taken;
    (taken, *rest) = rest.split_at(rest.iter().take_while(|byte| set.contains(byte)).count());
    taken
}

/// Appends the text to `out`, and gives the number of arguments.
pub fn print(reader: &Reader, format: u64, arguments: u64, out: &mut Vec<u8>) -> Result<i32> {
    if format == 0 {
        return Ok(-1);
    }
    let format = reader.string(format, usize::MAX)?;
    let (mut rest, mut arguments) = (&format[..], Arguments { reader, next: arguments, count: 0 });
    while let Some(percent) = rest.iter().position(|&byte| byte == b'%') {
        out.extend(&rest[..percent]);
        let whole = &rest[percent..];
        rest = &whole[1..];
        if !convert(&mut rest, &mut arguments, out)? {
            out.extend(&whole[..whole.len() - rest.len()]);
        }
    }
    out.extend(rest);
    Ok(arguments.count)
}

/// Takes a conversion from after its `%`. Says whether it is one that CUDA knows.
fn convert(rest: &mut &[u8], arguments: &mut Arguments, out: &mut Vec<u8>) -> Result<bool> {
    let mut conversion = Conversion { flags: take_any(rest, b"#0+- ").into(), precision: -1, ..Default::default() };
    conversion.width = arguments.field(rest)?;
    if let Some(after) = rest.strip_prefix(b".") {
        *rest = after;
        conversion.precision = arguments.field(rest)?;
    }
    let bits = match take_any(rest, b"hljzt") {
        [] => 32,
        b"h" => 16,
        b"hh" => 8,
        _ => 64,
    };
    conversion.letter = rest.split_off_first().copied().unwrap_or(0);
    match conversion.letter {
        b'%' => out.push(b'%'),
        b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => {
            let high = arguments.take(bits.max(32) / 8)? << (64 - bits);
            let signed = matches!(conversion.letter, b'd' | b'i');
            let value = if signed { (high as i64 >> (64 - bits)) as u64 } else { high >> (64 - bits) };
            conversion.write_number(Number::Integer(value), out);
        }
        b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => {
            conversion.write_number(Number::Float(f64::from_bits(arguments.take(8)?)), out)
        }
        b'c' => conversion.write_text(&[arguments.take(4)? as u8], out),
        b's' => {
            let limit = usize::try_from(conversion.precision).unwrap_or(usize::MAX);
            conversion.write_text(&string(arguments.reader, arguments.take(8)?, limit)?, out)
        }
        b'p' => match arguments.take(8)? {
            0 => conversion.write_text(b"(nil)", out),
            address => {
                conversion.flags.push(b'#');
                Conversion { letter: b'x', ..conversion }.write_number(Number::Integer(address), out)
            }
        },
        _ => return Ok(false),
    }
    Ok(true)
}
