//! Bytes to text, and what to say about files that are not PTX.

use super::Result;
use crate::limits::MAX_MODULE_BYTES;
use crate::{ErrorKind, Source, Span};

/// The first bytes of files that people take for PTX.
const SIGNATURES: [(&[u8], &str); 6] = [
    (b"\x7fELF", "this is an ELF file (a cubin, object, library or executable), not PTX text"),
    (b"\x50\xed\x55\xba", "this is a fatbin, not PTX text"),
    (b"\xb1\x43\x62\x46", "this is a fatbin wrapper, not PTX text"),
    (b"BC\xc0\xde", "this is LLVM bitcode, not PTX text"),
    (b"\xff\xfe", "this text is UTF-16; save it as UTF-8"),
    (b"\xfe\xff", "this text is UTF-16; save it as UTF-8"),
];

pub(crate) fn decode(name: &str, bytes: &[u8]) -> Result<Source> {
    let refuse = |kind, message: &str| Source::new(name, String::new()).error(kind, Span::default(), message);
    if bytes.len() > MAX_MODULE_BYTES {
        let message = format!("the module has {} bytes: the limit is {MAX_MODULE_BYTES}", bytes.len());
        return Err(refuse(ErrorKind::Limit, &message));
    }
    if let Some((_, message)) = SIGNATURES.iter().find(|(signature, _)| bytes.starts_with(signature)) {
        return Err(refuse(ErrorKind::Invalid, message));
    }
    // Validation alone is many times faster than the lossy conversion.
    let text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
    let text = text.trim_start_matches('\u{feff}').trim_end_matches(|c: char| c == '\0' || c.is_ascii_whitespace());
    Ok(Source::new(name, text.to_owned()))
}

/// What a text that does not start with `.version` seems to be instead.
pub(super) fn describe_other(text: &str) -> Option<&'static str> {
    let has = |part| text.contains(part);
    Some(if text.is_empty() {
        "the PTX text is empty"
    } else if matches!(text.as_bytes(), [1..=255, 0, 1..=255, 0, ..] | [0, 1..=255, 0, 1..=255, ..]) {
        "this text is UTF-16; save it as UTF-8"
    } else if has("\0") {
        "this is binary data, not PTX text"
    } else if has("\r") && !has("\n") {
        "the lines end in carriage returns alone; save the text with LF or CRLF line ends"
    } else if has("__global__") || has("__device__") {
        "this is CUDA C++ source, not PTX; compile it with `nvcc -ptx`"
    } else if has("target triple") {
        "this is LLVM IR, not PTX; compile it with `llc`"
    } else if has("Fatbin ptx code:") {
        "this is a listing by cuobjdump, not one PTX module; extract the modules with `cuobjdump -xptx all`"
    } else {
        return None;
    })
}
