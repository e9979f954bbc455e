//! What a checked device found, as a report.

mod suppressions;

use std::collections::HashMap;

pub use ptxlab_engine::{Finding, FindingKind, Location};
use serde::{Deserialize, Serialize};
pub use suppressions::{SuppressionError, Suppressions};

/// The version of the report's format. Fields may be added without a new one.
pub const SCHEMA_VERSION: u32 = 1;

/// What `--report` writes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// [`SCHEMA_VERSION`] when it was written.
    pub schema_version: u32,
    /// In the order that they were first seen.
    pub findings: Vec<Finding>,
    /// How many more there were, which suppressions matched.
    pub suppressed: usize,
}

/// What tells one fault from another: its kind, its kernel and its lines, or without lines its message.
type Identity = (FindingKind, Option<String>, Vec<(String, u32)>, String);

/// Gathers findings from many launches or processes. Those of the same fault become one, which tells the first's story.
#[derive(Default)]
pub struct Findings {
    all: Vec<Finding>,
    places: HashMap<Identity, usize>,
}

impl Findings {
    /// Adds a finding, or its count to one like it.
    pub fn add(&mut self, finding: Finding) {
        let mut lines: Vec<_> =
            finding.locations.iter().map(|location| (location.file.clone(), location.line)).collect();
        lines.sort_unstable();
        lines.dedup();
        let words = finding.message.split(' ').filter(|word| lines.is_empty() && !word.starts_with("0x")).collect();
        let place = *self.places.entry((finding.kind, finding.kernel.clone(), lines, words)).or_insert(self.all.len());
        match self.all.get_mut(place) {
            Some(known) => known.count = known.count.saturating_add(finding.count),
            None => self.all.push(finding),
        }
    }

    /// The findings so far.
    pub fn as_slice(&self) -> &[Finding] {
        &self.all
    }

    /// Leaves out what `suppressions` match.
    pub fn report(self, suppressions: &Suppressions) -> Report {
        let (suppressed, findings): (Vec<_>, _) =
            self.all.into_iter().partition(|finding| suppressions.matches(finding));
        Report { schema_version: SCHEMA_VERSION, findings, suppressed: suppressed.len() }
    }
}
