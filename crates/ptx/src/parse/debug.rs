//! Debug directives. Files and source positions are kept; the rest is passed over.

use std::collections::BTreeMap;

use super::lexer::Kind;
use super::{Parser, Result};
use crate::{Loc, Position};

impl Parser<'_> {
    /// `.file index "path"`, with an optional timestamp and size.
    pub(super) fn file(&mut self, files: &mut BTreeMap<u32, String>) -> Result<()> {
        let start = self.advance();
        let index = self.integer_u32()?;
        if files.insert(index, unescape_path(self.string()?)).is_some() {
            return Err(self.invalid(self.span_from(start), format!("the file index {index} is already taken")));
        }
        for _ in 0..2 {
            if self.eat(b',') {
                self.integer()?;
            }
        }
        Ok(())
    }

    /// `.section .name { debug data }`
    pub(super) fn section(&mut self) -> Result<()> {
        self.advance();
        if !matches!(self.token.kind, Kind::Dotted | Kind::Name) {
            return Err(self.expected("the section's name"));
        }
        self.unnamed_section()
    }

    /// One word and the block after it.
    pub(super) fn unnamed_section(&mut self) -> Result<()> {
        self.advance();
        if !self.at(b'{') {
            return Err(self.missing(b'{'));
        }
        self.skip_block().map(drop).ok_or_else(|| self.unclosed(self.token.span))
    }

    /// `.nv_intermediate_source_section { ... }`, which has any text between `.source_begin` and `.source_end`.
    pub(super) fn intermediate_source(&mut self) -> Result<()> {
        self.advance();
        let open = self.token.span;
        self.expect(b'{')?;
        let mut depth = 1;
        while depth > 0 {
            match self.token.kind {
                Kind::Punctuation(b'{') => depth += 1,
                Kind::Punctuation(b'}') => depth -= 1,
                Kind::End | Kind::OpenComment | Kind::OpenString => return Err(self.unclosed(open)),
                Kind::Dotted if self.dotted() == Some("source_begin") => {
                    let start = self.token.span;
                    let length = self.text[start.end as usize..].find(".source_end");
                    let length = length.ok_or_else(|| self.invalid(start, "this text has no `.source_end`"))?;
                    self.resume_at(start.end as usize + length);
                }
                _ => {}
            }
            self.advance();
        }
        Ok(())
    }

    /// `.loc file line column`, and optionally `, function_name label, inlined_at file line column`.
    pub(super) fn loc(&mut self) -> Result<Loc> {
        self.advance();
        let mut loc = Loc { position: self.position()?, inlined_at: None };
        while self.eat(b',') {
            if self.eat_word("inlined_at") {
                loc.inlined_at = Some(self.position()?);
            } else if self.eat_word("function_name") {
                if !self.eat_word(".debug_str") {
                    self.name("a label")?;
                }
                self.offset()?;
            } else {
                return Err(self.expected("`function_name` or `inlined_at`"));
            }
        }
        Ok(loc)
    }

    fn position(&mut self) -> Result<Position> {
        Ok(Position { file: self.integer_u32()?, line: self.integer_u32()?, column: self.integer_u32()? })
    }
}

/// Compilers double the backslashes of a path, and write bytes beyond ASCII in octal.
fn unescape_path(written: &str) -> String {
    let mut path = Vec::new();
    let mut rest = written.as_bytes();
    loop {
        let (byte, length) = match *rest {
            [] => return String::from_utf8_lossy(&path).into_owned(),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', a @ b'2'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                (((a - b'0') << 6) | ((b - b'0') << 3) | (c - b'0'), 4)
            }
            [byte, ..] => (byte, 1),
        };
        path.push(byte);
        rest = &rest[length..];
    }
}
