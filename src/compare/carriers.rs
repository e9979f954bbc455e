//! Finds the axis values that carry a change, such as `KeyT=I32, Elements from 2^24`.
//!
//! A group of states is a choice of values on each axis. Its score is (sum of the changes)² / states: the part of the
//! squared changes that one common figure explains. The search narrows or widens one axis at a time while the score
//! grows, takes that group out, and starts again.

use super::{Axis, Row, Status, Table, geometric_mean};

/// For each direction in one table.
const MOST_GROUPS: usize = 4;
/// A group with less than this share of the first one's score is left to the table.
const MINOR: f64 = 0.03;
/// A further condition must raise the score by this factor to be worth reading.
const WORTHWHILE: f64 = 1.05;
/// On an axis with more values, a range starts at the first, ends at the last, or holds one.
const ALL_RANGES_UP_TO: usize = 256;
const NAMED_VALUES: usize = 4;

/// A group of states that changed alike.
#[derive(Debug)]
pub struct Carrier<'a> {
    /// The table that has them.
    pub table: &'a Table,
    /// What selects them, such as `KeyT=I32` and `Elements from 2^24`. Empty for the whole table.
    pub conditions: Vec<String>,
    /// Slow or fast.
    pub status: Status,
    /// How many states the conditions select.
    pub states: usize,
    /// How many of those have the status.
    pub changed: usize,
    /// The geometric mean of the change of all of them.
    pub diff: f64,
    pub(super) score: f64,
}

/// The changes of some states, and their number.
#[derive(Clone, Copy, Default)]
struct Mass {
    sum: f64,
    count: f64,
}

impl Mass {
    fn plus(self, other: Self) -> Self {
        Self { sum: self.sum + other.sum, count: self.count + other.count }
    }

    fn mean(self) -> f64 {
        self.sum / self.count.max(1.0)
    }

    fn score(self) -> f64 {
        self.sum * self.mean()
    }
}

/// For each axis, whether each of its values is taken.
type Choice = Vec<Vec<bool>>;

fn selects(choice: &Choice, row: &Row) -> bool {
    choice.iter().zip(&row.coordinates).all(|(taken, &value)| taken[value])
}

pub(super) fn find(table: &Table, status: Status) -> Vec<Carrier<'_>> {
    let change = |row: &Row| row.verdict.log_ratio().filter(|_| row.verdict.status == status).map_or(0.0, f64::abs);
    let mut changes: Vec<_> = table.rows.iter().map(change).collect();
    let is_only_change = table.rows.len() > 1 && changes.iter().filter(|&&change| change > 0.0).count() == 1;
    let mut carriers = Vec::new();
    for _ in 0..MOST_GROUPS {
        if changes.iter().all(|&change| change == 0.0) {
            break;
        }
        let (choice, score) = search(table, &changes);
        let mut rows = Vec::new();
        for (row, change) in table.rows.iter().zip(&mut changes).filter(|(row, _)| selects(&choice, row)) {
            rows.push(row);
            *change = 0.0;
        }
        let changed = rows.iter().filter(|row| row.verdict.status == status).count();
        let diff = geometric_mean(rows.iter().copied()).unwrap_or(0.0);
        // Changes that are scattered among the states follow no axis, and one of many is only the worst row.
        let is_group = 2 * changed > rows.len() && (changed > 1 || is_only_change);
        if is_group && Status::of_change(diff) == status {
            let conditions = table.axes.iter().zip(&choice).filter_map(|(axis, taken)| describe(axis, taken)).collect();
            carriers.push(Carrier { table, conditions, status, states: rows.len(), changed, diff, score });
        }
    }
    let least = carriers.first().map_or(0.0, |first| first.score * MINOR);
    carriers.retain(|carrier| carrier.score >= least);
    carriers
}

fn search(table: &Table, changes: &[f64]) -> (Choice, f64) {
    let mut choice: Choice = table.axes.iter().map(|axis| vec![true; axis.values.len()]).collect();
    let mut score = Mass { sum: changes.iter().sum(), count: changes.len() as f64 }.score();
    for _ in 0..2 * table.axes.len() {
        let masses = masses(table, changes, &choice);
        let steps = table.axes.iter().zip(&masses).map(|(axis, masses)| best_values(axis, masses)).enumerate();
        match steps.max_by(|(_, a), (_, b)| a.1.total_cmp(&b.1)) {
            Some((axis, (taken, better))) if better > score * WORTHWHILE => (choice[axis], score) = (taken, better),
            _ => break,
        }
    }
    (choice, score)
}

/// For each value of each axis, the states with that value which the choice on the other axes selects.
fn masses(table: &Table, changes: &[f64], choice: &Choice) -> Vec<Vec<Mass>> {
    let mut masses: Vec<_> = choice.iter().map(|taken| vec![Mass::default(); taken.len()]).collect();
    for (row, &sum) in table.rows.iter().zip(changes) {
        let mut misses = (0..choice.len()).filter(|&axis| !choice[axis][row.coordinates[axis]]);
        let axes = match (misses.next(), misses.next()) {
            (None, _) => 0..choice.len(),
            (Some(axis), None) => axis..axis + 1,
            _ => continue,
        };
        for axis in axes {
            let mass = &mut masses[axis][row.coordinates[axis]];
            *mass = mass.plus(Mass { sum, count: 1.0 });
        }
    }
    masses
}

/// The best range of a numeric axis or set of another, and its score.
fn best_values(axis: &Axis, masses: &[Mass]) -> (Vec<bool>, f64) {
    let count = masses.len();
    let mut order: Vec<_> = (0..count).collect();
    if !axis.is_numeric {
        // The best set is some first few of these.
        order.sort_by(|&a, &b| masses[b].mean().total_cmp(&masses[a].mean()));
    }
    let mut before = vec![Mass::default()];
    for (position, &value) in order.iter().enumerate() {
        before.push(before[position].plus(masses[value]));
    }
    let (mut best, mut score) = (0..count, 0.0);
    for start in 0..if axis.is_numeric { count } else { 1 } {
        let step = if start == 0 || count <= ALL_RANGES_UP_TO { 1 } else { (count - start - 1).max(1) };
        for end in (start + 1..=count).step_by(step) {
            let mass =
                Mass { sum: before[end].sum - before[start].sum, count: before[end].count - before[start].count };
            if mass.score() > score {
                (best, score) = (start..end, mass.score());
            }
        }
    }
    let mut taken = vec![false; count];
    order[best].iter().for_each(|&value| taken[value] = true);
    (taken, score)
}

fn describe(axis: &Axis, taken: &[bool]) -> Option<String> {
    let labels = |wanted: bool| -> Vec<&str> {
        axis.values.iter().zip(taken).filter(|&(_, &taken)| taken == wanted).map(|(value, _)| &*value.label).collect()
    };
    let (name, chosen, others) = (&axis.name, labels(true), labels(false));
    Some(match (&chosen[..], axis.is_numeric) {
        _ if others.is_empty() => return None,
        ([only], _) => format!("{name}={only}"),
        ([first, ..], true) if taken.last() == Some(&true) => format!("{name} from {first}"),
        ([.., last], true) if taken[0] => format!("{name} up to {last}"),
        ([first, .., last], true) => format!("{name} from {first} to {last}"),
        _ if chosen.len() <= NAMED_VALUES => format!("{name}={}", chosen.join("/")),
        _ if others.len() <= NAMED_VALUES => format!("{name} other than {}", others.join("/")),
        _ => format!("{name}={} and {} more", chosen[..NAMED_VALUES].join("/"), chosen.len() - NAMED_VALUES),
    })
}
