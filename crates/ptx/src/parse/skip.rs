//! Passing over a block without making tokens. Loading a module is mostly this.

use memchr::{memchr, memchr3};

use super::lexer::{comment_end, string_end};

/// One past the `}` that closes the `{` at `open`, or `None` if the block or a comment or string in it never ends.
pub(super) fn block_end(bytes: &[u8], open: usize) -> Option<usize> {
    let mut depth = 0usize;
    let mut position = open;
    loop {
        let found = position + memchr3(b'{', b'}', b'/', &bytes[position..])?;
        // A search takes three bytes at most, so quotes get their own.
        while position < found
            && let Some(distance) = memchr(b'"', &bytes[position..found])
        {
            position = string_end(bytes, position + distance)?;
        }
        if position > found {
            continue;
        }
        position = found + 1;
        match bytes[found..] {
            [b'{', ..] => depth += 1,
            [b'}', ..] if depth == 1 => return Some(position),
            [b'}', ..] => depth -= 1,
            [b'/', b'/' | b'*', ..] => position = comment_end(bytes, found)?,
            _ => {}
        }
    }
}
