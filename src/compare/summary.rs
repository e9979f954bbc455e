//! A comparison at a glance.

use rayon::prelude::*;

use super::{Carrier, Comparison, Row, Status, Table, carriers, geometric_mean};

/// For each direction.
const EXTREME_ROWS: usize = 3;
const MOST_CARRIERS: usize = 5;

/// A comparison at a glance.
#[derive(Debug)]
pub struct Summary<'a> {
    /// The number of states that both sides measured.
    pub states: usize,
    /// The geometric mean of their changes, as a fraction.
    pub geometric_mean: f64,
    /// The slow rows that changed most, the worst first.
    pub worst: Vec<(&'a Table, &'a Row)>,
    /// The fast rows that changed most, the best first.
    pub best: Vec<(&'a Table, &'a Row)>,
    /// The groups of states that carry the change: the slow ones, then the fast, each by weight.
    pub carriers: Vec<Carrier<'a>>,
    counts: [usize; 4],
}

impl Summary<'_> {
    /// How many states have this status.
    pub fn count(&self, status: Status) -> usize {
        self.counts[status as usize]
    }
}

impl Comparison {
    /// Counts the verdicts, and finds where the change is.
    pub fn summary(&self) -> Summary<'_> {
        let mut counts = [0; 4];
        self.rows().for_each(|(_, row)| counts[row.verdict.status as usize] += 1);
        Summary {
            states: counts.iter().sum(),
            geometric_mean: geometric_mean(self.rows().map(|(_, row)| row)).unwrap_or(0.0),
            worst: self.extremes(Status::Slow),
            best: self.extremes(Status::Fast),
            carriers: [Status::Slow, Status::Fast].into_par_iter().flat_map(|status| self.carriers(status)).collect(),
            counts,
        }
    }

    fn extremes(&self, status: Status) -> Vec<(&Table, &Row)> {
        let mut rows: Vec<_> = self.rows().filter(|(_, row)| row.verdict.status == status).collect();
        // Positive floats are ordered as their bits are.
        rows.sort_by_cached_key(|(_, row)| !row.verdict.diff().unwrap_or(0.0).abs().to_bits());
        rows.truncate(EXTREME_ROWS);
        rows
    }

    fn carriers(&self, status: Status) -> Vec<Carrier<'_>> {
        let mut found: Vec<_> = self.tables.iter().flat_map(|table| carriers::find(table, status)).collect();
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        found.truncate(MOST_CARRIERS);
        found
    }
}
