//! Recursive descent with one token of lookahead. This file has the steps that all rules share.

mod debug;
mod decode;
mod expression;
mod function;
mod initializer;
mod lexer;
mod literal;
mod module;
mod operand;
mod skip;
mod statement;
mod variable;

pub(crate) use decode::decode;
pub(crate) use module::{module, unit};
pub(crate) use statement::body;

use crate::limits::{MAX_LIST_LENGTH, MAX_NESTING, MAX_RANGE_EXCESS_BYTES};
use crate::{Error, ErrorKind, Name, Source, Span, printable};
use lexer::{Kind, Token};

type Result<T> = std::result::Result<T, Error>;

/// The most bytes of a token that a message repeats.
const QUOTED_BYTES: usize = 60;

struct Parser<'a> {
    source: &'a Source,
    /// The source up to the end of the part being parsed.
    text: &'a str,
    /// The next token, which is not yet consumed.
    token: Token,
    /// Where the last consumed token ends.
    consumed: u32,
    nesting: usize,
    declared_bytes: u64,
    /// How many more bytes of names ranges may write out.
    range_budget: usize,
}

impl<'a> Parser<'a> {
    fn new(source: &'a Source, part: Span) -> Self {
        let text = &source.text()[..part.end as usize];
        Self {
            source,
            text,
            token: lexer::token_from(text, part.start as usize),
            consumed: part.start,
            nesting: 0,
            declared_bytes: 0,
            range_budget: part.range().len() + MAX_RANGE_EXCESS_BYTES,
        }
    }

    /// Consumes the next token.
    fn advance(&mut self) -> Span {
        let span = self.token.span;
        self.resume_at(span.end as usize);
        span
    }

    fn resume_at(&mut self, offset: usize) {
        self.consumed = offset as u32;
        self.token = lexer::token_from(self.text, offset);
    }

    /// The token after the next.
    fn second(&self) -> Token {
        lexer::token_from(self.text, self.token.span.end as usize)
    }

    fn token_text(&self) -> &'a str {
        &self.text[self.token.span.range()]
    }

    /// From `start` to the end of the last consumed token.
    fn span_from(&self, start: Span) -> Span {
        Span { start: start.start, end: self.consumed }
    }

    fn at(&self, punctuation: u8) -> bool {
        self.token.kind == Kind::Punctuation(punctuation)
    }

    fn eat(&mut self, punctuation: u8) -> bool {
        let found = self.at(punctuation);
        if found {
            self.advance();
        }
        found
    }

    fn expect(&mut self, punctuation: u8) -> Result<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.missing(punctuation)) }
    }

    /// The next token without its dot, if it is a `.word`.
    fn dotted(&self) -> Option<&'a str> {
        (self.token.kind == Kind::Dotted).then(|| &self.token_text()[1..])
    }

    /// Consumes a keyword, which is given with its dot if it has one.
    fn eat_word(&mut self, word: &str) -> bool {
        let found = self.token_text() == word;
        if found {
            self.advance();
        }
        found
    }

    fn name(&mut self, what: &str) -> Result<Name<'a>> {
        if self.token.kind != Kind::Name {
            return Err(self.expected(what));
        }
        Ok(Name { text: self.token_text(), span: self.advance() })
    }

    /// What stands between the quotes of a string.
    fn string(&mut self) -> Result<&'a str> {
        if self.token.kind != Kind::String {
            return Err(self.expected("a string in double quotes"));
        }
        let quoted = self.token_text();
        self.advance();
        Ok(&quoted[1..quoted.len() - 1])
    }

    /// One or more items with commas between them.
    fn list(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        for _ in 0..MAX_LIST_LENGTH {
            item(self)?;
            if !self.eat(b',') {
                return Ok(());
            }
        }
        Err(self.list_too_long())
    }

    /// Any number of items with commas between them, and then `close`.
    fn list_until<T>(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        if !self.at(close) {
            self.list(|parser| item(parser).map(|item| items.push(item)))?;
        }
        self.expect(close)?;
        Ok(items)
    }

    /// Runs a rule that may come back to itself, within the nesting limit.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return Err(self.past_limit(self.token.span, "levels of nesting", MAX_NESTING as u64));
        }
        self.nesting += 1;
        let result = rule(self);
        self.nesting -= 1;
        result
    }

    /// The N of a `<N>`, if one is next.
    fn range(&mut self) -> Result<Option<u64>> {
        if !self.eat(b'<') {
            return Ok(None);
        }
        let count = self.integer()?;
        self.expect(b'>')?;
        Ok(Some(count))
    }

    /// The names that `prefix<count>` stands for.
    fn write_out_range(&mut self, prefix: Name<'_>, count: u64) -> Result<Vec<String>> {
        let write_out = |index| {
            let name = format!("{}{index}", prefix.text);
            self.range_budget = self.range_budget.checked_sub(name.len())?;
            Some(name)
        };
        (0..count).map(write_out).collect::<Option<_>>().ok_or_else(|| {
            let what = "bytes of names in ranges, beyond the size of the text itself";
            self.past_limit(self.span_from(prefix.span), what, MAX_RANGE_EXCESS_BYTES as u64)
        })
    }

    /// `.pragma "a", "b";`, which never changes what a program computes.
    fn pragma(&mut self) -> Result<()> {
        self.advance();
        self.list(|parser| parser.string().map(drop))?;
        self.expect(b';')
    }

    #[cold]
    fn invalid(&self, span: Span, message: impl Into<String>) -> Error {
        self.source.error(ErrorKind::Invalid, span, message)
    }

    #[cold]
    fn past_limit(&self, span: Span, what: &str, limit: u64) -> Error {
        self.source.error(ErrorKind::Limit, span, format!("too many {what}: the limit is {limit}"))
    }

    #[cold]
    fn list_too_long(&self) -> Error {
        self.past_limit(self.token.span, "items in one list", MAX_LIST_LENGTH as u64)
    }

    /// The error for a next token that is not `what`.
    #[cold]
    fn expected(&self, what: &str) -> Error {
        self.expected_at(self.token.span, what)
    }

    #[cold]
    fn missing(&self, punctuation: u8) -> Error {
        // What was forgotten at the end of a line is shown there, and not on the line that follows.
        let gap = &self.text[self.consumed as usize..self.token.span.start as usize];
        let span = if gap.contains('\n') { self.end_of_consumed() } else { self.token.span };
        self.expected_at(span, &format!("`{}`", char::from(punctuation)))
    }

    fn end_of_consumed(&self) -> Span {
        Span { start: self.consumed, end: self.consumed }
    }

    fn expected_at(&self, span: Span, what: &str) -> Error {
        let text = self.token_text();
        let message = match self.token.kind {
            Kind::End => {
                return self.invalid(self.end_of_consumed(), format!("expected {what}, but the text ends here"));
            }
            Kind::OpenComment => "this comment has no closing `*/`".into(),
            Kind::OpenString => "this string has no closing `\"` on its line".into(),
            Kind::Preprocessor => format!("{} needs the C preprocessor: run the file through `cpp` first", quote(text)),
            Kind::Stray => {
                let code = text.chars().next().map_or(0, u32::from);
                format!("the character {} (U+{code:04X}) can stand only in a comment or a string", quote(text))
            }
            _ => return self.invalid(span, format!("expected {what}, found {}", quote(text))),
        };
        self.invalid(self.token.span, message)
    }
}

/// Source text in backticks, short and safe enough for a message.
fn quote(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(QUOTED_BYTES)];
    format!("`{}{}`", printable(kept), if kept.len() < text.len() { "..." } else { "" })
}
