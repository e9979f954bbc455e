//! The top of the report on timings.

use std::collections::BTreeMap;

use ptxlab::compare::{Carrier, Comparison, Row, Rule, Status, Summary, Table};

use super::figures::{change, counted, duration};
use crate::cli::document::{Cell, Document};

pub fn headline(comparison: &Comparison, summary: &Summary<'_>) -> String {
    let [slow, fast, same, unknown] = Status::ALL.map(|status| summary.count(status));
    let states = counted(summary.states, "state");
    match (slow, fast) {
        (1.., 1..) => format!("Slower in {slow} and faster in {fast} of {states}"),
        (1.., 0) => format!("Slower in {slow} of {states}"),
        _ if !comparison.problems.is_empty() => "Incomplete: some results are unusable".to_owned(),
        (0, 1..) => format!("Faster in {fast} of {states}"),
        _ if unknown > 0 => format!("No verdict for {unknown} of {states}"),
        _ => format!("No change in {}", counted(same, "state")),
    }
}

pub fn counts(count: impl Fn(Status) -> usize) -> String {
    Status::ALL.map(|status| format!("{} {status}", count(status))).join(", ")
}

pub fn conditions(carrier: &Carrier<'_>) -> String {
    if carrier.conditions.is_empty() { "all states".to_owned() } else { carrier.conditions.join(", ") }
}

pub fn write(document: &mut Document, comparison: &Comparison) {
    let summary = comparison.summary();
    document.heading(&headline(comparison, &summary));
    let mut totals = format!(": {}", counts(|status| summary.count(status)));
    let unpaired = comparison.omitted.iter().filter(|omitted| omitted.why.is_unpaired()).count();
    for (count, what) in [(unpaired, "unpaired"), (comparison.omitted.len() - unpaired, "skipped")] {
        if count > 0 {
            totals += &format!("; {count} {what}");
        }
    }
    totals += &format!(". Geometric mean: {}.", change(summary.geometric_mean));
    let [reference, compared] = [&comparison.reference, &comparison.compared].map(Cell::name);
    document.sentence([reference, Cell::words(" -> "), compared, Cell::Words(totals)]);

    let place = |table: &Table, states: String| match (comparison.tables.len(), states.is_empty()) {
        (_, true) => Cell::name(&table.title),
        (1, _) => Cell::Name(states),
        _ => Cell::Name(format!("{}: {states}", table.title)),
    };
    let figure = |diff: f64| if diff > 0.0 { Cell::Alarm(change(diff)) } else { Cell::Figure(change(diff)) };
    let carrier = |carrier: &Carrier<'_>| {
        let share = format!("{} of {} {}", carrier.changed, carrier.states, carrier.status);
        vec![figure(carrier.diff), Cell::Figure(share), place(carrier.table, conditions(carrier))]
    };
    if summary.states > 1 {
        document.table(&["Change", "States", "Where the change is"], summary.carriers.iter().map(carrier), usize::MAX);
        let row = |&(table, row): &(&Table, &Row)| {
            let verdict = row.verdict;
            let [old, new] = [verdict.reference, verdict.compared].map(|side| duration(side.time.unwrap_or(0.0)));
            let diff = figure(verdict.diff().unwrap_or(0.0));
            vec![diff, Cell::Figure(old), Cell::Figure(new), place(table, table.state_name(row))]
        };
        for (title, rows) in [("Worst", &summary.worst), ("Best", &summary.best)] {
            document.table(&[title, "Ref Time", "Cmp Time", "State"], rows.iter().map(row), usize::MAX);
        }
    }
    caveats(document, comparison, summary.states);
}

fn caveats(document: &mut Document, comparison: &Comparison, states: usize) {
    let robust = comparison.rows().filter(|(_, row)| row.verdict.rule != Rule::Classic).count();
    if robust > 0 {
        let scope = if robust == states { "Times".to_owned() } else { format!("In {robust} of the states, times") };
        document.sentence([Cell::words(format!("{scope} are medians and noise is the interquartile range."))]);
    }
    let mut doubts = BTreeMap::new();
    for doubt in comparison.rows().filter_map(|(_, row)| row.verdict.doubt) {
        *doubts.entry(doubt).or_insert(0) += 1;
    }
    for (doubt, count) in doubts {
        document.sentence([Cell::words(format!("UNKNOWN in {}: {doubt}.", counted(count, "state")))]);
    }
    document.table(&["Unusable"], comparison.problems.iter().map(|problem| vec![Cell::name(problem)]), usize::MAX);
}
