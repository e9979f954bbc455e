//! Text to tokens. The lexer has no state and never fails: what is not PTX is a token that no rule takes.

use memchr::{memchr, memchr2, memmem};

use crate::Span;

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Name,
    /// A directive, type, modifier or selector with its dot: `.reg`, `.L2::128B`, `.2d`.
    Dotted,
    /// Anything that starts like a number.
    Number,
    String,
    /// One character. A lone `_` or `%` is one too.
    Punctuation(u8),
    /// An operator of two characters, such as `<<`.
    Operator(u8, u8),
    End,
    OpenComment,
    OpenString,
    /// `#` and its word, unless it is a line marker.
    Preprocessor,
    Stray,
}

const IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
        byte += 1;
    }
    table
};

/// The first token at or after `start`.
pub(super) fn token_from(text: &str, mut start: usize) -> Token {
    let bytes = text.as_bytes();
    loop {
        let Some(&first) = bytes.get(start) else {
            return Token { kind: Kind::End, span: Span::new(start, start) };
        };
        // DOS editors end a file with 0x1a, and ptxas reads it as a space.
        if matches!(first, b' ' | b'\t'..=b'\r' | 0x1a) {
            start += 1;
            continue;
        }
        let second = byte_at(bytes, start + 1);
        let (kind, end) = match first {
            b'a'..=b'z' | b'A'..=b'Z' => (Kind::Name, word_end(bytes, start + 1)),
            b'%' | b'_' | b'$' if IN_WORD[usize::from(second)] => (Kind::Name, word_end(bytes, start + 2)),
            b'0'..=b'9' => (Kind::Number, number_end(bytes, start)),
            b'.' if second.is_ascii_digit() && is_fraction(bytes, start) => (Kind::Number, number_end(bytes, start)),
            b'.' if IN_WORD[usize::from(second)] => (Kind::Dotted, dotted_end(bytes, start)),
            b'/' if matches!(second, b'/' | b'*') => match comment_end(bytes, start) {
                Some(end) => {
                    start = end;
                    continue;
                }
                None => (Kind::OpenComment, start + 2),
            },
            b'"' => string_end(bytes, start).map_or((Kind::OpenString, start + 1), |end| (Kind::String, end)),
            b'#' | b'@' if is_ignored_line(&text[start..]) => {
                start = line_end(bytes, start);
                continue;
            }
            b'#' => (Kind::Preprocessor, word_end(bytes, start + 1)),
            b'<' | b'>' | b'=' | b'!' if second == b'=' => (Kind::Operator(first, second), start + 2),
            b'<' | b'>' | b'&' | b'|' if second == first => (Kind::Operator(first, second), start + 2),
            b'!'..=b'~' => (Kind::Punctuation(first), start + 1),
            _ => (Kind::Stray, text.ceil_char_boundary(start + 1)),
        };
        return Token { kind, span: Span::new(start, end) };
    }
}

/// The end of the `//` or `/*` comment at `start`, if it has one.
pub(super) fn comment_end(bytes: &[u8], start: usize) -> Option<usize> {
    if bytes[start + 1] == b'/' {
        return Some(line_end(bytes, start));
    }
    memmem::find(&bytes[start + 2..], b"*/").map(|length| start + length + 4)
}

/// The end of the string at `start`, if it has one. To ptxas a backslash does not hide a quote.
pub(super) fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let last = start + 1 + memchr2(b'"', b'\n', &bytes[start + 1..])?;
    (bytes[last] == b'"').then_some(last + 1)
}

fn byte_at(bytes: &[u8], index: usize) -> u8 {
    bytes.get(index).copied().unwrap_or(0)
}

fn line_end(bytes: &[u8], start: usize) -> usize {
    memchr(b'\n', &bytes[start..]).map_or(bytes.len(), |length| start + length)
}

fn word_end(bytes: &[u8], mut end: usize) -> usize {
    while end < bytes.len() && IN_WORD[usize::from(bytes[end])] {
        end += 1;
    }
    end
}

fn dotted_end(bytes: &[u8], dot: usize) -> usize {
    let mut end = word_end(bytes, dot + 1);
    while bytes[end..].starts_with(b"::") {
        end = word_end(bytes, end + 2);
    }
    end
}

fn digits_end(bytes: &[u8], start: usize) -> usize {
    start + bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// Tells `.5` and `.5e3` from modifiers such as `.2d` and `.16x64b`.
fn is_fraction(bytes: &[u8], dot: usize) -> bool {
    let after = byte_at(bytes, digits_end(bytes, dot + 1));
    !IN_WORD[usize::from(after)] || matches!(after, b'e' | b'E')
}

/// Letters that follow belong to the number, so that `1.0f` is reported whole.
fn number_end(bytes: &[u8], start: usize) -> usize {
    let mut end = digits_end(bytes, start);
    if byte_at(bytes, end) == b'.' {
        end = digits_end(bytes, end + 1);
    }
    if matches!(bytes[end..], [b'e' | b'E', b'+' | b'-', ..]) {
        end += 2;
    }
    word_end(bytes, end)
}

/// Whether `rest` starts with old-style debug data, or with a marker that the C preprocessor leaves behind.
fn is_ignored_line(rest: &str) -> bool {
    let Some(directive) = rest.strip_prefix('#') else {
        return rest.starts_with("@@DWARF");
    };
    let number = directive.trim_start_matches([' ', '\t']);
    let number = number.strip_prefix("line").unwrap_or(number).trim_start_matches([' ', '\t']);
    number.starts_with(|c: char| c.is_ascii_digit())
}
