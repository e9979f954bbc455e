//! The report on two profiles.

use ptxlab::compare::{CounterChange, KernelChange, ProfileComparison, Status};
use ptxlab::inspect::demangle;

use super::figures::{change, counted, percentage};
use super::summary::counts;
use super::tables::status_cell;
use crate::cli::document::{Cell, Document};
use crate::cli::inspect::function_name;

fn name(kernel: &str) -> Cell {
    Cell::Name(function_name(kernel, &demangle(kernel)))
}

pub fn summary(document: &mut Document, comparison: &ProfileComparison<'_>, tolerance: f64) {
    let kernels = counted(comparison.kernels.len(), "kernel");
    document.heading(&match [Status::Slow, Status::Fast].map(|status| comparison.count(status)) {
        [0, 0] => format!("No change in the cost of {kernels}"),
        [0, fast] => format!("Less work in {fast} of {kernels}"),
        [slow, _] => format!("More work in {slow} of {kernels}"),
    });
    let tolerated = if tolerance > 0.0 { format!(", tolerating {}", percentage(tolerance)) } else { String::new() };
    let totals =
        format!(": {}{tolerated}. These are counts of PTX execution, not times.", counts(|s| comparison.count(s)));
    let [reference, compared] = [comparison.reference, comparison.compared].map(Cell::name);
    document.sentence([reference, Cell::words(" -> "), compared, Cell::Words(totals)]);
    let lone = [("only in REF", &comparison.only_in_ref), ("only in CMP", &comparison.only_in_cmp)];
    let rows = lone.iter().flat_map(|(why, kernels)| kernels.iter().map(move |&k| vec![Cell::words(why), name(k)]));
    document.table(&["Not compared", "Kernel"], rows.collect::<Vec<_>>().into_iter(), usize::MAX);
}

/// A table for each kernel with a counter that changed by more than `tolerance`.
pub fn kernels(document: &mut Document, comparison: &ProfileComparison<'_>, tolerance: f64) {
    for KernelChange { kernel, status, active_lane_share, counters } in &comparison.kernels {
        let is_shown = |counter: &&CounterChange| counter.diff.is_none_or(|diff| diff.abs() > tolerance);
        let rows: Vec<_> = counters.iter().filter(is_shown).map(row).collect();
        if rows.is_empty() {
            continue;
        }
        let lanes = match active_lane_share.map(|share| share.map(percentage)) {
            [Some(old), Some(new)] if old != new => format!(", active lanes {old} -> {new}"),
            _ => String::new(),
        };
        document.sentence([status_cell(*status), Cell::words(": "), name(kernel), Cell::Words(lanes)]);
        document.table(&["Counter", "Ref", "Cmp", "Change", "Status", "Most from"], rows.into_iter(), usize::MAX);
    }
}

fn row(counter: &CounterChange) -> Vec<Cell> {
    let lines: Vec<_> = counter.lines.iter().map(|(place, count)| format!("{place} ({count})")).collect();
    vec![
        Cell::name(&counter.counter),
        Cell::figure(counter.reference),
        Cell::figure(counter.compared),
        Cell::Figure(counter.diff.map_or_else(|| "new".to_owned(), change)),
        counter.status.map_or(Cell::figure(""), status_cell),
        if lines.is_empty() { Cell::words("") } else { Cell::Name(lines.join(", ")) },
    ]
}
