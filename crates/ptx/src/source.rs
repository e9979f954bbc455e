//! PTX text and places in it.

use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use crate::limits::MAX_MODULE_BYTES;
use crate::{Error, ErrorKind, printable};

/// The most bytes of a line that a [`Location`] keeps before the place, and from the place on.
const CONTEXT_BYTES: usize = 120;

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// The module size limit keeps offsets within 32 bits.
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// The text of a module and the name that messages give it.
#[derive(Clone)]
pub struct Source {
    name: String,
    text: String,
    /// For linked modules, where each starts and its name.
    parts: Vec<(u32, String)>,
    line_starts: OnceLock<Vec<u32>>,
}

impl Source {
    pub(crate) fn new(name: &str, text: String) -> Self {
        Self { name: name.to_owned(), text, parts: Vec::new(), line_starts: OnceLock::new() }
    }

    /// The texts one after another, and the span of each.
    pub(crate) fn join(sources: &[Self]) -> Result<(Self, Vec<Span>), Error> {
        let names: Vec<_> = sources.iter().map(Self::name).collect();
        let (mut joined, mut spans) = (Self::new(&names.join(" + "), String::new()), Vec::new());
        for source in sources {
            let span = Span::new(joined.text.len(), joined.text.len() + source.text.len());
            if span.end as usize > MAX_MODULE_BYTES {
                let message = format!("with this module the link has more than {MAX_MODULE_BYTES} bytes");
                return Err(source.error(ErrorKind::Limit, Span::default(), message));
            }
            joined.text.extend([&source.text, "\n"]);
            joined.parts.push((span.start, source.name.clone()));
            spans.push(span);
        }
        Ok((joined, spans))
    }

    /// Which of the joined texts has `place`.
    pub(crate) fn part_at(&self, place: Span) -> usize {
        self.parts.partition_point(|part| part.0 <= place.start).saturating_sub(1)
    }

    /// What messages call the text.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text, without a byte-order mark or trailing NULs.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text of `span`, which must come from this source.
    pub fn slice(&self, span: Span) -> &str {
        &self.text[span.range()]
    }

    /// The line and column where `span` starts.
    pub fn locate(&self, span: Span) -> Location {
        let text = self.text.as_str();
        let line_starts = self.line_starts.get_or_init(|| {
            let after_newlines = memchr::memchr_iter(b'\n', text.as_bytes()).map(|newline| newline as u32 + 1);
            [0].into_iter().chain(after_newlines).collect()
        });
        let start = text.floor_char_boundary(span.start as usize);
        let line = line_starts.partition_point(|&line_start| line_start as usize <= start);
        let line_start = line_starts[line - 1] as usize;
        let line_end = line_starts.get(line).map_or(text.len(), |&next| next as usize);
        let (before, rest) = (&text[line_start..start], text[start..line_end].trim_end());

        let kept_before = &before[before.ceil_char_boundary(before.len().saturating_sub(CONTEXT_BYTES))..];
        let kept_rest = &rest[..rest.floor_char_boundary(CONTEXT_BYTES)];
        let (marked, after) = kept_rest.split_at(kept_rest.floor_char_boundary(span.range().len()));
        let mut shown = String::from(if kept_before.len() < before.len() { "..." } else { "" });
        let mut show = |part: &str| {
            shown += &printable(&part.replace('\t', "    "));
            shown.chars().count()
        };
        let carets = show(kept_before)..show(marked);
        show(after);
        if kept_rest.len() < rest.len() {
            show("...");
        }
        let (part_start, name) = self.parts.get(self.part_at(span)).map_or((0, &self.name), |part| (part.0, &part.1));
        let line = line - line_starts.partition_point(|&line_start| line_start < part_start);
        let (file, column) = (printable(name).into_owned(), before.chars().count() as u32 + 1);
        Location { file, line: line as u32, column, text: shown, carets }
    }

    /// An error about `span`.
    #[cold]
    pub fn error(&self, kind: ErrorKind, span: Span, message: impl Into<String>) -> Error {
        Error::new(kind, message.into(), self.locate(span))
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("name", &self.name).finish_non_exhaustive()
    }
}

/// A place in a [`Source`], for people. It displays as `file:line:column`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The name of the source.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The character in the line, from 1.
    pub column: u32,
    /// The source line, cut around the place when very long, and safe to print on a terminal.
    pub text: String,
    /// The characters of `text` that are meant.
    pub carets: Range<usize>,
}

impl Location {
    /// ` --> file:line:column`, then the source line with carets under the place. It ends without a newline.
    pub fn snippet(&self) -> String {
        let Self { line, text, carets, .. } = self;
        let gutter = " ".repeat(line.to_string().len());
        if text.is_empty() {
            return format!("{gutter}--> {self}");
        }
        let (indent, carets) = (" ".repeat(carets.start), "^".repeat(carets.len().max(1)));
        format!("{gutter}--> {self}\n{gutter} |\n{line} | {text}\n{gutter} | {indent}{carets}")
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
