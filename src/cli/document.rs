//! Headings, sentences, tables and diffs, written for a terminal or as Markdown. Text from an input stays text.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::{self, BufWriter, IsTerminal, Write};

use clap::ValueEnum;
use clap::builder::styling::{AnsiColor, Style};
use ptxlab_ptx::printable;
use serde::Serialize;

/// GitHub refuses a comment of more than 65,536 characters. The rest is left for what a workflow adds.
pub const COMMENT_BYTES: usize = 60_000;
/// C++ names run to thousands of characters. They are shortened to this many, except in a file or pipe.
const NAME_WIDTH: usize = 140;
const BOLD: Style = Style::new().bold();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Markdown,
    Json,
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    serde_json::to_writer_pretty(&mut out, value)?;
    writeln!(out)?;
    out.flush()
}

/// A piece of a sentence, or a cell of a table.
pub enum Cell {
    /// Our own words.
    Words(String),
    /// Our own figure, which is aligned to the right.
    Figure(String),
    /// A figure that got worse.
    Alarm(String),
    /// Text from an input.
    Name(String),
}

impl Cell {
    pub fn words(text: impl ToString) -> Self {
        Self::Words(text.to_string())
    }

    pub fn figure(value: impl ToString) -> Self {
        Self::Figure(value.to_string())
    }

    pub fn name(text: impl Into<String>) -> Self {
        Self::Name(text.into())
    }

    fn text(&self) -> &str {
        let (Self::Words(text) | Self::Figure(text) | Self::Alarm(text) | Self::Name(text)) = self;
        text
    }

    fn is_figure(&self) -> bool {
        matches!(self, Self::Figure(_) | Self::Alarm(_))
    }
}

pub struct Document {
    out: String,
    is_markdown: bool,
    shortens_names: bool,
    has_colour: bool,
}

impl Document {
    pub fn new(format: Format) -> Self {
        let is_markdown = format == Format::Markdown;
        let has_colour = !is_markdown && anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        Self { out: String::new(), is_markdown, shortens_names: is_markdown || io::stdout().is_terminal(), has_colour }
    }

    pub fn print(&self) -> io::Result<()> {
        match self.has_colour {
            true => anstream::stdout().write_all(self.out.as_bytes()),
            false => io::stdout().write_all(self.out.as_bytes()),
        }
    }

    pub fn bytes(&self) -> usize {
        self.out.len()
    }

    pub fn heading(&mut self, text: &str) {
        self.start_block();
        let line = if self.is_markdown { format!("### {text}") } else { self.styled(BOLD, text) };
        self.line(&line);
    }

    /// A heading of text from an input.
    pub fn titled(&mut self, level: usize, text: &str) {
        self.start_block();
        let text = self.plain(text, false);
        let line = if self.is_markdown { format!("{} {text}", "#".repeat(level)) } else { self.styled(BOLD, &text) };
        self.line(&line);
    }

    /// Text from an input, in a code span only if Markdown could take it for more than text.
    pub fn plain(&self, text: &str, in_table: bool) -> String {
        let text = self.shortened(text);
        if self.is_markdown && !is_inert(&text) { code_span(&text, in_table) } else { text.into_owned() }
    }

    /// Whole lines that are already rendered.
    pub fn block(&mut self, lines: &str) {
        self.start_block();
        self.out += lines;
    }

    pub fn append(&mut self, other: Self) {
        self.block(&other.out);
    }

    pub fn sentence(&mut self, pieces: impl IntoIterator<Item = Cell>) {
        self.start_block();
        let line: String = pieces.into_iter().map(|piece| self.render(&piece, false)).collect();
        self.line(&line);
    }

    /// Writes rows while the document stays under `limit` bytes, then says how many are left out.
    pub fn table(&mut self, headers: &[&str], mut rows: impl ExactSizeIterator<Item = Vec<Cell>>, limit: usize) {
        let total = rows.len();
        let Some(first) = rows.next() else { return };
        let is_figure: Vec<_> = first.iter().map(Cell::is_figure).collect();
        let rows = [first].into_iter().chain(rows);
        self.start_block();
        if !self.is_markdown {
            return self.text_table(headers, &is_figure, rows.collect());
        }
        self.line(&format!("| {} |", headers.join(" | ")));
        self.line(&format!(
            "|{}",
            is_figure.iter().map(|&right| if right { "--:|" } else { "---|" }).collect::<String>()
        ));
        for (written, row) in rows.enumerate() {
            let line =
                format!("| {} |", row.iter().map(|cell| self.render(cell, true)).collect::<Vec<_>>().join(" | "));
            if self.out.len() + line.len() > limit {
                return self.sentence([Cell::words(format!("And {} more; `--format json` has all.", total - written))]);
            }
            self.line(&line);
        }
    }

    /// The last column is not padded, since that is where names go.
    fn text_table(&mut self, headers: &[&str], is_figure: &[bool], rows: Vec<Vec<Cell>>) {
        let headers: Vec<_> = headers.iter().map(Cell::words).collect();
        let rows = || [&headers].into_iter().chain(&rows);
        let width = |cell: &Cell| cell.text().chars().count();
        let widest = |column: usize| rows().map(|row| width(&row[column])).max().unwrap_or(0);
        let widths: Vec<_> =
            (0..headers.len()).map(|c| if c + 1 < headers.len() || is_figure[c] { widest(c) } else { 0 }).collect();
        for row in rows() {
            for (column, cell) in row.iter().enumerate() {
                let (text, padding) = (self.render(cell, true), widths[column].saturating_sub(width(cell)));
                let (before, after) = if is_figure[column] { (padding, 0) } else { (0, padding) };
                self.out.extend(std::iter::repeat_n(' ', before));
                self.out += &text;
                self.out.extend(std::iter::repeat_n(' ', after + 2));
            }
            self.out.truncate(self.out.trim_end_matches(' ').len());
            self.out.push('\n');
        }
    }

    /// Writes the lines of a unified diff, each with its sign, while the document stays under `limit` bytes.
    pub fn diff(&mut self, lines: &[String], limit: usize) {
        self.start_block();
        // A fence closes only at one at least as long.
        let fence =
            "`".repeat(lines.iter().map(|line| longest_backtick_run(line) + 1).fold(3, usize::max).min(NAME_WIDTH + 1));
        if self.is_markdown {
            self.line(&format!("{fence}diff"));
        }
        for (written, line) in lines.iter().enumerate() {
            let line = self.shortened(line).into_owned();
            if self.out.len() + line.len() > limit {
                self.line(&format!("@@ and {} more lines @@", lines.len() - written));
                break;
            }
            self.line(&match line.as_bytes().first() {
                Some(b'-') => self.styled(RED, &line),
                Some(b'+') => self.styled(GREEN, &line),
                _ => line,
            });
        }
        if self.is_markdown {
            self.line(&fence);
        }
    }

    fn start_block(&mut self) {
        if !self.out.is_empty() {
            self.out.push('\n');
        }
    }

    fn line(&mut self, text: &str) {
        _ = writeln!(self.out, "{text}");
    }

    fn styled(&self, style: Style, text: &str) -> String {
        if self.has_colour { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }

    /// Keeps both ends of a long name, since instances of a template differ anywhere.
    fn shortened<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let text = printable(text);
        if !self.shortens_names || text.len() <= NAME_WIDTH {
            return text;
        }
        let (head, tail) = (NAME_WIDTH * 3 / 4, NAME_WIDTH / 4 - 3);
        format!("{}...{}", &text[..text.floor_char_boundary(head)], &text[text.ceil_char_boundary(text.len() - tail)..])
            .into()
    }

    fn render(&self, cell: &Cell, in_table: bool) -> String {
        match cell {
            Cell::Words(text) | Cell::Figure(text) => text.clone(),
            Cell::Alarm(text) if self.is_markdown => format!("**{text}**"),
            Cell::Alarm(text) => self.styled(RED, text),
            Cell::Name(text) if self.is_markdown => code_span(&self.shortened(text), in_table),
            Cell::Name(text) => self.shortened(text).into_owned(),
        }
    }
}

/// Whether it can hold no markup, link, mention or emoji.
fn is_inert(text: &str) -> bool {
    let is_harmless = |(at, c): (usize, char)| {
        let (before, after) = (text[..at].chars().next_back(), text[at + c.len_utf8()..].chars().next());
        match c {
            '_' => before.is_some_and(char::is_alphanumeric) && after.is_some_and(char::is_alphanumeric),
            '.' => after.is_none_or(|c| c == ' ') || before.is_some_and(|c| c.is_ascii_digit()),
            ']' => after.is_none_or(|c| c == ' '),
            _ => c.is_alphanumeric() || " ^+-,=/(){}[".contains(c),
        }
    };
    text.char_indices().all(is_harmless)
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// Within a code span nothing is a link, a mention or HTML. A table still splits it at a bar.
fn code_span(text: &str, in_table: bool) -> String {
    let ticks = "`".repeat(longest_backtick_run(text) + 1);
    let space = if ticks.len() > 1 || text.is_empty() { " " } else { "" };
    // Renderers disagree on whether a backslash before `\|` undoes it, so none is left there.
    let text = if in_table { text.replace("\\|", "\\ |").replace('|', "\\|") } else { text.to_owned() };
    format!("{ticks}{space}{text}{space}{ticks}")
}
