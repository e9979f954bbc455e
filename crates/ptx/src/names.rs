//! Names and other text from a module, made fit for people to read.

use std::borrow::Cow;
use std::fmt;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

/// Substitutions let a short mangled name stand for an exponentially long one.
const MAX_DEMANGLED_BYTES: usize = 1 << 18;

/// Twice the demangler's default, which the templates of Thrust and CUTLASS exceed.
const MAX_DEMANGLE_DEPTH: u32 = 256;

/// The C++ name, or the name itself when it is not mangled.
pub fn demangle(name: &str) -> Cow<'_, str> {
    // Without the prefix the demangler reads a type, and a kernel `f` would become `float`.
    if name.starts_with("_Z")
        && let Ok(symbol) = Symbol::new_with_options(name, &ParseOptions::default().recursion_limit(MAX_DEMANGLE_DEPTH))
    {
        let mut out = BoundedString(String::new());
        if symbol.structured_demangle(&mut out, &DemangleOptions::new().recursion_limit(MAX_DEMANGLE_DEPTH)).is_ok() {
            return out.0.into();
        }
    }
    name.into()
}

struct BoundedString(String);

impl fmt::Write for BoundedString {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > MAX_DEMANGLED_BYTES {
            return Err(fmt::Error);
        }
        self.0.write_str(text)
    }
}

/// Text with control characters and bidirectional overrides made visible, for messages.
pub fn printable(text: &str) -> Cow<'_, str> {
    fn steers_terminal(c: char) -> bool {
        c.is_control()
            || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    }
    if !text.contains(steers_terminal) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if steers_terminal(c) {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
    out.into()
}
