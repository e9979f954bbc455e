//! Formats one value with the host's C library, as NVIDIA's driver does.
#![allow(unsafe_code)]

use std::ffi::{CString, c_int, c_longlong};

/// Widths and precisions are cut to this.
pub const MAX_FIELD: i32 = 1 << 16;
/// What a number can take beyond its width or precision: the digits of the largest double, a sign and an exponent.
const MAX_NUMBER: usize = 400;

#[derive(Clone, Copy)]
pub enum Number {
    Integer(u64),
    Float(f64),
}

/// A conversion without its size modifier.
#[derive(Default)]
pub struct Conversion {
    pub flags: Vec<u8>,
    /// A negative one pads on the right.
    pub width: i32,
    /// A negative one counts as missing.
    pub precision: i32,
    pub letter: u8,
}

impl Conversion {
    pub fn write_number(&self, number: Number, out: &mut Vec<u8>) {
        let (size, letters) = match number {
            Number::Integer(_) => ("ll", &b"diouxX"[..]),
            Number::Float(_) => ("", &b"aAeEfFgG"[..]),
        };
        assert!(letters.contains(&self.letter) && self.flags.iter().all(|flag| b"#0+- ".contains(flag)));
        let format = [b"%", &self.flags[..], b"*.*", size.as_bytes(), &[self.letter]].concat();
        let format = CString::new(format).expect("it has no NUL");
        let [width, precision]: [c_int; 2] = [self.width, self.precision].map(|n| n.clamp(-MAX_FIELD, MAX_FIELD));
        let (start, room) = (out.len(), width.abs().max(precision) as usize + MAX_NUMBER);
        out.resize(start + room, 0);
        let buffer = out[start..].as_mut_ptr().cast();
        // SAFETY: the buffer has `room` bytes, and the format takes two ints and a value of the type that is passed.
        let length = unsafe {
            match number {
                Number::Integer(n) => libc::snprintf(buffer, room, format.as_ptr(), width, precision, n as c_longlong),
                Number::Float(x) => libc::snprintf(buffer, room, format.as_ptr(), width, precision, x),
            }
        };
        out.truncate(start + length.max(0) as usize);
    }

    pub fn write_text(&self, text: &[u8], out: &mut Vec<u8>) {
        let width = self.width.unsigned_abs().min(MAX_FIELD as u32) as usize;
        let padding = &b" ".repeat(width.saturating_sub(text.len()))[..];
        let left = self.width < 0 || self.flags.contains(&b'-');
        out.extend(if left { [text, padding] } else { [padding, text] }.into_iter().flatten());
    }
}
