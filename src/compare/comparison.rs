//! The comparison of two sets of timings, as data.

use std::path::Path;

use serde::Serialize;

use super::{AxisValue, Options, Results, Verdict, pairing};
use crate::inspect::{Error, Result};

/// The comparison of two sets of timings. It serialises as the JSON of `compare`.
#[derive(Debug, Default)]
pub struct Comparison {
    /// The file or folder from before the change.
    pub reference: String,
    /// That from after it.
    pub compared: String,
    /// One for each benchmark and device.
    pub tables: Vec<Table>,
    /// The states that were not measured on both sides.
    pub omitted: Vec<Omitted>,
    /// What should have been there and is unusable, each naming its file and state.
    pub problems: Vec<String>,
    /// What made a verdict less sure than it could be.
    pub notes: Vec<String>,
}

/// The states of one benchmark on one device.
#[derive(Debug)]
pub struct Table {
    /// The file's name within the folders, if folders are compared.
    pub file: Option<String>,
    /// The benchmark's name.
    pub benchmark: String,
    /// Such as `[0] NVIDIA H100`, or two of those around `vs.`.
    pub device: String,
    /// What tells it from the other tables.
    pub title: String,
    /// The axes, in the order of the file.
    pub axes: Vec<Axis>,
    /// The states, in the order of the compared file. There is at least one.
    pub rows: Vec<Row>,
}

/// A parameter that a benchmark sweeps.
#[derive(Debug)]
pub struct Axis {
    /// Its name.
    pub name: String,
    /// The values that the table has: ascending if all are numbers, and else as they first occur.
    pub values: Vec<AxisValue>,
    /// Whether all values are numbers.
    pub is_numeric: bool,
}

/// One state in both files.
#[derive(Debug)]
pub struct Row {
    /// For each axis of the table, an index into its values.
    pub coordinates: Vec<usize>,
    /// What became of it.
    pub verdict: Verdict,
}

/// A state without a verdict.
#[derive(Debug, Serialize)]
pub struct Omitted {
    /// As in [`Table::file`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The benchmark's name.
    pub benchmark: String,
    /// nvbench's name for the state.
    pub state: String,
    /// Why it has no verdict.
    pub why: Omission,
    /// The reason that the benchmark gave for skipping it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip_reason: Option<String>,
}

/// Why a state has no verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Omission {
    /// Only the reference has it.
    OnlyInRef,
    /// Only the compared side has it.
    OnlyInCmp,
    /// The compared side skipped it.
    SkippedInCmp,
    /// The reference skipped it.
    SkippedInRef,
    /// Both sides skipped it.
    SkippedInBoth,
}

impl Omission {
    /// As opposed to skipped.
    pub fn is_unpaired(self) -> bool {
        matches!(self, Self::OnlyInRef | Self::OnlyInCmp)
    }
}

impl Comparison {
    /// Pairs the states of two files and judges each pair. Fails if not one can be compared.
    pub fn new(reference: &Results, compared: &Results, options: Options) -> Result<Self> {
        let mut comparison = Self::between(&reference.path, &compared.path);
        pairing::add_files(&mut comparison, None, [Some(reference), Some(compared)], options)?;
        comparison.checked()
    }

    /// Every row, with its table.
    pub fn rows(&self) -> impl Iterator<Item = (&Table, &Row)> {
        self.tables.iter().flat_map(|table| table.rows.iter().map(move |row| (table, row)))
    }

    pub(super) fn between(reference: &Path, compared: &Path) -> Self {
        Self { reference: reference.display().to_string(), compared: compared.display().to_string(), ..Self::default() }
    }

    pub(super) fn append(&mut self, other: Self) {
        self.tables.extend(other.tables);
        self.omitted.extend(other.omitted);
        self.problems.extend(other.problems);
        self.notes.extend(other.notes);
    }

    /// A comparison of nothing must not pass for one without regressions.
    pub(super) fn checked(self) -> Result<Self> {
        if self.rows().any(|(_, row)| row.verdict.diff().is_some()) {
            return Ok(self);
        }
        let example = |why| {
            let Omitted { file, benchmark, state, .. } = self.omitted.iter().find(|omitted| omitted.why == why)?;
            let within = file.as_ref().map_or_else(String::new, |file| format!(" in {file}"));
            let state = format!("state `{state}` of `{benchmark}`{within}");
            Some(match why {
                Omission::OnlyInRef => format!("only {} has {state}", self.reference),
                Omission::OnlyInCmp => format!("only {} has {state}", self.compared),
                Omission::SkippedInRef => format!("{} skipped {state}", self.reference),
                Omission::SkippedInCmp => format!("{} skipped {state}", self.compared),
                Omission::SkippedInBoth => format!("both skipped {state}"),
            })
        };
        use Omission::*;
        let omitted = [OnlyInRef, OnlyInCmp, SkippedInRef, SkippedInCmp, SkippedInBoth].into_iter().filter_map(example);
        let causes: Vec<_> = self.problems.iter().take(2).cloned().chain(omitted).collect();
        let causes = if causes.is_empty() { "neither has any state".to_owned() } else { causes.join("; ") };
        let Self { reference, compared, .. } = self;
        Err(Error::new(format!("{reference} and {compared} have no measured state in common: {causes}")))
    }
}

impl Table {
    /// The axis values of one of its rows.
    pub fn values<'a>(&'a self, row: &'a Row) -> impl Iterator<Item = &'a AxisValue> {
        self.axes.iter().zip(&row.coordinates).map(|(axis, &index)| &axis.values[index])
    }

    /// Such as `T=I32 Elements=2^24`.
    pub fn state_name(&self, row: &Row) -> String {
        self.values(row).map(|value| format!("{}={}", value.axis, value.label)).collect::<Vec<_>>().join(" ")
    }
}

/// The geometric mean of the ratios of the times, less 1.
pub fn geometric_mean<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Option<f64> {
    let logs = rows.into_iter().filter_map(|row| row.verdict.log_ratio());
    let (sum, count) = logs.fold((0.0, 0.0), |(sum, count), log| (sum + log, count + 1.0));
    (count > 0.0).then(|| f64::exp_m1(sum / count))
}
