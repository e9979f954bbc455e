//! The report of `diff` as text or Markdown.

use ptxlab::diff::{CodeDiff, Diff, Line, Listing, Pair, Regression, Side};
use ptxlab::inspect::{self, Function, Input};

use crate::cli::document::{COMMENT_BYTES, Cell, Document, Format};
use crate::cli::inspect::{function_name, occupancy_text, registers_text, stack_text};

const FIGURES: [&str; 5] = ["Regs", "Stack", "Shared", "Occupancy", "Code"];

pub fn page(diff: &Diff<'_>, listings: &[Listing<'_>], format: Format) -> Document {
    // Each part may fill the comment up to its mark, so that a long one leaves room for those after it.
    let mark = |percent: usize| if format == Format::Markdown { COMMENT_BYTES * percent / 100 } else { usize::MAX };
    let marks = if listings.is_empty() { [10, 75, 88, 99] } else { [10, 25, 30, 35] }.map(mark);
    let mut document = Document::new(format);
    summary(&mut document, diff, marks[0]);

    let changed = diff.changed();
    if !changed.is_empty() {
        document.heading("Changed, worst first");
        let headers = [&["Arch"][..], &FIGURES, &["Reason", "Function"]].concat();
        document.table(&headers, changed.into_iter().map(changed_row), marks[1]);
    }
    let codes = || diff.architectures.values();
    lone_table(&mut document, "Added", codes().flat_map(|code| &code.added).collect(), marks[2]);
    lone_table(&mut document, "Removed", codes().flat_map(|code| &code.removed).collect(), marks[3]);
    for (shown, listing) in listings.iter().enumerate() {
        if document.bytes() > mark(95) {
            document.sentence([Cell::words(format!("And {} more instruction diffs.", listings.len() - shown))]);
            break;
        }
        instruction_diff(&mut document, listing, mark(99));
    }
    document
}

fn summary(document: &mut Document, diff: &Diff<'_>, limit: usize) {
    document.heading(if diff.has_changes() { "Device code changed" } else { "Device code is unchanged" });
    let path = |input: &Input| Cell::name(input.stored_report.as_ref().unwrap_or(&input.path));
    let mut sentence = vec![path(&diff.baseline.input), Cell::words(" -> "), path(&diff.candidate.input)];
    for filter in &diff.baseline.filters {
        let kept = [&filter.architectures[..], &filter.kernels].concat();
        sentence.extend([Cell::words(", only "), Cell::Name(kept.join(", "))]);
    }
    document.sentence(sentence);

    let listed: Vec<_> = diff.architectures.iter().filter(|(_, code)| counts(code) != [0; 4]).collect();
    let row =
        |(architecture, code)| [Cell::words(architecture)].into_iter().chain(counts(code).map(Cell::figure)).collect();
    document.table(&["Arch", "Changed", "Added", "Removed", "Unchanged"], listed.into_iter().map(row), limit);

    let opaque = diff.architectures.iter().filter_map(|(architecture, code)| {
        let opaque = code.opaque.as_ref()?;
        Some(vec![
            Cell::words(architecture),
            Cell::Figure(change(opaque.baseline.len().to_string(), opaque.candidate.len().to_string())),
            Cell::words(if opaque.is_identical { "same" } else { "changed" }),
            Cell::Name(opaque.reasons.iter().copied().collect::<Vec<_>>().join("; ")),
        ])
    });
    let headers = ["Arch", "Entries", "Verdict", "Compared as opaque bytes"];
    document.table(&headers, opaque.collect::<Vec<_>>().into_iter(), limit);
    if diff.baseline.fingerprint_version != diff.candidate.fingerprint_version {
        document.sentence([Cell::words(
            "The stored report has fingerprints of another version, so every function counts as changed. \
             Its figures still compare. Write it again with `ptxlab inspect --format json`.",
        )]);
    }
}

fn counts(code: &CodeDiff<'_>) -> [usize; 4] {
    [code.pairs.len() - code.unchanged(), code.added.len(), code.removed.len(), code.unchanged()]
}

/// The columns of [`FIGURES`].
fn figures(function: &Function) -> [String; 5] {
    [
        registers_text(function),
        stack_text(function, function.thread_memory_bytes()),
        function.declared_shared_bytes().to_string(),
        occupancy_text(function),
        function.code_bytes.to_string(),
    ]
}

fn change(old: String, new: String) -> String {
    if old == new { new } else { format!("{old} -> {new}") }
}

fn name(side: &Side<'_>) -> Cell {
    Cell::Name(function_name(side.key, &inspect::demangle(side.key)))
}

fn reasons(pair: &Pair<'_>) -> String {
    pair.reasons.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

fn changed_row(pair: &Pair<'_>) -> Vec<Cell> {
    let regressions = pair.regressions();
    let columns = [Regression::Registers, Regression::Stack, Regression::Shared, Regression::Occupancy];
    let mut row = vec![Cell::words(pair.candidate.architecture)];
    for (column, (old, new)) in
        figures(pair.baseline.function).into_iter().zip(figures(pair.candidate.function)).enumerate()
    {
        let is_worse = columns.get(column).is_some_and(|kind| regressions.contains(kind));
        row.push(if is_worse { Cell::Alarm(change(old, new)) } else { Cell::Figure(change(old, new)) });
    }
    row.extend([Cell::Words(reasons(pair)), name(&pair.candidate)]);
    row
}

/// The functions that only one build has, those with the most stack first.
fn lone_table(document: &mut Document, heading: &str, mut sides: Vec<&Side<'_>>, limit: usize) {
    if sides.is_empty() {
        return;
    }
    sides.sort_by_key(|side| (side.architecture.kind, std::cmp::Reverse(side.function.thread_memory_bytes())));
    document.heading(heading);
    let row = |side: &Side<'_>| {
        let figures = figures(side.function).map(Cell::Figure);
        [Cell::words(side.architecture)].into_iter().chain(figures).chain([name(side)]).collect()
    };
    document.table(&[&["Arch"][..], &FIGURES, &["Function"]].concat(), sides.into_iter().map(row), limit);
}

fn instruction_diff(document: &mut Document, listing: &Listing<'_>, limit: usize) {
    let side = &listing.pair.candidate;
    let title = [Cell::words(format!("{}: ", side.architecture)), name(side)];
    let remark = match &listing.lines {
        Ok(lines) if lines.is_empty() => {
            Cell::words(format!(" has the same listing; changed: {}.", reasons(listing.pair)))
        }
        Ok(lines) => {
            document.sentence(title);
            return document.diff(&lines.iter().map(signed).collect::<Vec<_>>(), limit);
        }
        Err(error) => {
            return document
                .sentence(title.into_iter().chain([Cell::words(" is not shown: "), Cell::Name(error.to_string())]));
        }
    };
    document.sentence(title.into_iter().chain([remark]));
}

fn signed(line: &Line) -> String {
    match line {
        Line::Hunk(old, new) => format!("@@ -{old} +{new} @@"),
        Line::Same(text) => format!("  {text}"),
        Line::Removed(text) => format!("- {text}"),
        Line::Added(text) => format!("+ {text}"),
    }
}
