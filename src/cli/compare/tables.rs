//! The rows of the report on timings, in the columns of nvbench_compare.

use std::borrow::Cow;

use ptxlab::compare::{Comparison, Omission, Omitted, Row, Status, Table, Verdict};

use super::figures::{counted, duration, percentage};
use crate::cli::document::{Cell, Document, Format};

const FIGURES: [&str; 6] = ["Ref Time", "Ref Noise", "Cmp Time", "Cmp Noise", "Diff", "%Diff"];

pub fn write(document: &mut Document, comparison: &Comparison, threshold: f64, format: Format) {
    let is_shown = |row: &&Row| row.verdict.diff().is_none_or(|diff| diff.abs() >= threshold);
    let hidden = comparison.rows().filter(|(_, row)| !is_shown(row)).count();
    if hidden > 0 {
        let (rows, threshold) = (counted(hidden, "row"), percentage(threshold));
        document.sentence([Cell::words(format!("Counted above but not shown: {rows} within {threshold}."))]);
    }
    let mut previous = None;
    for table in &comparison.tables {
        let rows: Vec<_> = table.rows.iter().filter(is_shown).collect();
        if rows.is_empty() {
            continue;
        }
        let name =
            table.file.as_ref().map_or_else(|| table.benchmark.clone(), |file| format!("{} ({file})", table.benchmark));
        if format != Format::Markdown {
            document.titled(1, &format!("{name} on {}", table.device));
            text_table(document, table, &rows);
            continue;
        }
        if previous.as_ref() != Some(&name) {
            document.titled(1, &name);
        }
        document.titled(2, &table.device);
        markdown_table(document, table, &rows);
        previous = Some(name);
    }
    omitted(document, comparison);
}

fn figures(verdict: &Verdict) -> [String; 6] {
    let time = |time: Option<f64>| time.map_or_else(|| "n/a".to_owned(), duration);
    let noise = |noise: Option<f64>| noise.map_or_else(|| "inf".to_owned(), percentage);
    let (old, new) = (verdict.reference, verdict.compared);
    let diff = verdict.diff().map_or_else(|| "n/a".to_owned(), percentage);
    [time(old.time), noise(old.noise), time(new.time), noise(new.noise), time(verdict.diff_time()), diff]
}

pub fn status_cell(status: Status) -> Cell {
    if status == Status::Slow { Cell::Alarm(status.to_string()) } else { Cell::figure(status) }
}

fn text_table(document: &mut Document, table: &Table, rows: &[&Row]) {
    let names: Vec<_> = table.axes.iter().map(|axis| document.plain(&axis.name, true)).collect();
    let headers: Vec<_> = names.iter().map(String::as_str).chain(FIGURES).chain(["Status"]).collect();
    let cells = |row: &&Row| {
        let values = table.values(row).map(|value| Cell::name(&value.label));
        values.chain(figures(&row.verdict).map(Cell::Figure)).chain([status_cell(row.verdict.status)]).collect()
    };
    document.table(&headers, rows.iter().map(cells), usize::MAX);
}

/// Padded as nvbench_compare pads it, so that it also reads well unrendered.
fn markdown_table(document: &mut Document, table: &Table, rows: &[&Row]) {
    let escape = |text: &str| document.plain(text, true);
    let labels: Vec<Vec<_>> =
        table.axes.iter().map(|axis| axis.values.iter().map(|value| escape(&value.label)).collect()).collect();
    let names = table.axes.iter().map(|axis| escape(&axis.name).into());
    let mut lines: Vec<Vec<Cow<'_, str>>> =
        vec![names.chain(FIGURES.map(Cow::from)).chain(["Status".into()]).collect()];
    lines.extend(rows.iter().map(|row| {
        let status = match row.verdict.status {
            Status::Same => "🔵 SAME",
            Status::Fast => "🟢 FAST",
            Status::Slow => "🔴 SLOW",
            Status::Unknown => "🟡 ????",
        };
        let values = labels.iter().zip(&row.coordinates).map(|(labels, &index)| Cow::from(&labels[index]));
        values.chain(figures(&row.verdict).map(Cow::from)).chain([status.into()]).collect()
    }));

    let mut widths: Vec<_> = lines[0].iter().map(|header| header.chars().count() + 2).collect();
    for line in &lines {
        widths.iter_mut().zip(line).for_each(|(width, cell)| *width = cell.chars().count().max(*width));
    }
    let figure_columns = labels.len()..labels.len() + FIGURES.len();
    let mut out = String::new();
    for (number, line) in lines.iter().enumerate() {
        for (column, (cell, width)) in line.iter().zip(&widths).enumerate() {
            let padding = width - cell.chars().count();
            let before = if figure_columns.contains(&column) { padding } else { padding / 2 };
            out.push('|');
            out.extend(std::iter::repeat_n(' ', before + 1));
            out += cell;
            out.extend(std::iter::repeat_n(' ', padding - before + 1));
        }
        out += "|\n";
        if number == 0 {
            out.extend(widths.iter().map(|width| format!("|{}", "-".repeat(width + 2))));
            out += "|\n";
        }
    }
    document.block(&out);
}

fn omitted(document: &mut Document, comparison: &Comparison) {
    if comparison.omitted.is_empty() {
        return;
    }
    let mut omitted: Vec<_> = comparison.omitted.iter().collect();
    omitted.sort_by_key(|omitted| omitted.why);
    let row = |Omitted { file, benchmark, state, why, skip_reason }: &Omitted| {
        let why = match why {
            Omission::OnlyInRef => "only in REF",
            Omission::OnlyInCmp => "only in CMP",
            Omission::SkippedInRef => "skipped in REF",
            Omission::SkippedInCmp => "skipped in CMP",
            Omission::SkippedInBoth => "skipped in both",
        };
        let benchmark = file.as_ref().map_or_else(|| benchmark.clone(), |file| format!("{file}: {benchmark}"));
        let reason = skip_reason.as_ref().filter(|reason| !reason.is_empty()).map_or(Cell::words(""), Cell::name);
        vec![Cell::words(why), Cell::Name(benchmark), Cell::name(state), reason]
    };
    document.titled(1, "Not compared");
    document.table(&["Why", "Benchmark", "State", "Reason"], omitted.into_iter().map(row), usize::MAX);
}
