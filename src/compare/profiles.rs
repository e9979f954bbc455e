//! Compares the counters of two profiles.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::pairing::pair_by;
use super::{Status, json};
use crate::inspect::identity::names::stable_name;
use crate::inspect::{Error, Result};
use crate::profile::{self, Counters, KernelProfile, Profile};

const NAMED_LINES: usize = 3;
/// These describe the work rather than its cost, so by default their rise is no regression.
const DESCRIPTIVE: [&str; 4] = ["launches", "thread_instructions", "branches", "*_needed"];

pub(super) fn parse(json: &[u8]) -> Result<Profile> {
    #[derive(Deserialize)]
    struct Header {
        schema_version: u32,
    }

    let invalid = |error| Error::new(format!("not nvbench's JSON or a ptxlab profile: {error}"));
    let (Header { schema_version }, ours) = (serde_json::from_slice(json).map_err(invalid)?, profile::SCHEMA_VERSION);
    if schema_version > ours {
        return Err(Error::new(format!(
            "schema_version is {schema_version}, and this ptxlab reads {ours}; upgrade it"
        )));
    }
    serde_json::from_slice(json).map_err(invalid)
}

/// What counts as a regression.
#[derive(Clone, Debug, Default)]
pub struct Gate {
    /// A change of up to this fraction is none.
    pub tolerance: f64,
    /// The counters that decide; if empty, all that are a cost.
    pub counters: Vec<String>,
}

impl Gate {
    /// The names that [`Gate::counters`] may hold.
    pub fn known_counters() -> impl Iterator<Item = &'static str> {
        ["launches"].into_iter().chain(Counters::default().named().map(|(name, _)| name))
    }

    fn judge(&self, counter: &str, old: u64, new: u64) -> Option<Status> {
        let fits = |name: &&str| name.strip_prefix('*').map_or(*name == counter, |end| counter.ends_with(end));
        let decides = match &self.counters[..] {
            [] => !DESCRIPTIVE.iter().any(fits),
            chosen => chosen.iter().any(|name| name == counter),
        };
        let is_same = old.abs_diff(new) as f64 <= self.tolerance * old as f64;
        decides.then_some(if is_same {
            Status::Same
        } else if new > old {
            Status::Slow
        } else {
            Status::Fast
        })
    }
}

/// The comparison of two profiles. It serialises as the JSON of `compare`.
#[derive(Debug, Serialize)]
pub struct ProfileComparison<'a> {
    schema_version: u32,
    kind: &'static str,
    /// The name of the profile from before the change.
    #[serde(rename = "ref")]
    pub reference: &'a str,
    /// That of the one from after it.
    #[serde(rename = "cmp")]
    pub compared: &'a str,
    /// The kernels that both ran, the worst first.
    #[serde(rename = "rows")]
    pub kernels: Vec<KernelChange<'a>>,
    /// The kernels that only the reference ran.
    pub only_in_ref: Vec<&'a str>,
    /// The kernels that only the compared side ran.
    pub only_in_cmp: Vec<&'a str>,
}

/// One kernel in both profiles.
#[derive(Debug, Serialize)]
pub struct KernelChange<'a> {
    /// Its name in the compared profile's PTX.
    pub kernel: &'a str,
    /// Slow if any counter is, else fast if any is.
    pub status: Status,
    /// The share of active lanes before and after.
    pub active_lane_share: [Option<f64>; 2],
    /// The counters that are not 0 on both sides, then the classes of instructions as `instructions.CLASS`.
    pub counters: Vec<CounterChange>,
}

/// One counter of one kernel.
#[derive(Debug, Serialize)]
pub struct CounterChange {
    /// Its name in the profile.
    pub counter: String,
    /// Its value before the change.
    #[serde(rename = "ref")]
    pub reference: u64,
    /// Its value after it.
    #[serde(rename = "cmp")]
    pub compared: u64,
    /// The change as a fraction, unless it rose from 0.
    pub diff: Option<f64>,
    /// Absent for a counter that does not decide.
    pub status: Option<Status>,
    /// For a slow one, the places that now cause most of it, as `file:line`, with their counts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<(String, u64)>,
}

impl<'a> ProfileComparison<'a> {
    /// Pairs the kernels of two named profiles, and judges their counters. Fails if they have none in common.
    pub fn new(reference: (&'a str, &'a Profile), compared: (&'a str, &'a Profile), gate: &Gate) -> Result<Self> {
        let sides = [&reference.1.kernels[..], &compared.1.kernels];
        // A name that both have pairs as it is. Others may differ in a path hash or a library's version.
        let [old, new] = sides.map(|kernels| kernels.iter().map(|kernel| &kernel.name).collect::<BTreeSet<_>>());
        let key = |_, KernelProfile { name, .. }: &'a KernelProfile| {
            (stable_name(name), (old.contains(name) && new.contains(name)).then_some(name))
        };
        let (mut kernels, mut only_in_ref, mut only_in_cmp) = (Vec::new(), Vec::new(), Vec::new());
        for pair in pair_by(sides, key) {
            match pair {
                [Some(old), Some(new)] => kernels.push(KernelChange::new(old, new, gate)),
                [old, new] => {
                    only_in_ref.extend(old.map(|kernel| &*kernel.name));
                    only_in_cmp.extend(new.map(|kernel| &*kernel.name));
                }
            }
        }
        let (reference, compared) = (reference.0, compared.0);
        if kernels.is_empty() {
            let has = |file, names: &[&str]| match names.first() {
                Some(name) => format!("only {file} has `{name}`"),
                None => format!("{file} has no launch"),
            };
            let (old, new) = (has(reference, &only_in_ref), has(compared, &only_in_cmp));
            return Err(Error::new(format!("{reference} and {compared} have no kernel in common: {old}; {new}")));
        }
        kernels.sort_by(|a, b| (b.status as u8).cmp(&(a.status as u8)).then(b.worst_rise().total_cmp(&a.worst_rise())));
        let (schema_version, kind) = (json::SCHEMA_VERSION, "profiles");
        Ok(Self { schema_version, kind, reference, compared, kernels, only_in_ref, only_in_cmp })
    }

    /// How many kernels have this status.
    pub fn count(&self, status: Status) -> usize {
        self.kernels.iter().filter(|kernel| kernel.status == status).count()
    }
}

impl<'a> KernelChange<'a> {
    fn new(old: &KernelProfile, new: &'a KernelProfile, gate: &Gate) -> Self {
        let totals =
            |kernel: &KernelProfile| [("launches", kernel.launches)].into_iter().chain(kernel.counters.named());
        let mut counters = Vec::new();
        for ((name, before), (_, after)) in totals(old).zip(totals(new)) {
            let mut change = CounterChange::new(name.to_owned(), before, after);
            change.status = gate.judge(name, before, after);
            if change.status == Some(Status::Slow) {
                change.lines = heaviest_lines(new, name);
            }
            counters.push(change);
        }
        for class in old.instructions_by_class.keys().chain(new.instructions_by_class.keys()).collect::<BTreeSet<_>>() {
            let [before, after] = [old, new].map(|kernel| kernel.instructions_by_class.get(class).map_or(0, |&n| n));
            counters.push(CounterChange::new(format!("instructions.{class}"), before, after));
        }
        counters.retain(|change| change.reference > 0 || change.compared > 0);
        let status = counters.iter().filter_map(|change| change.status).max_by_key(|&status| status as u8);
        let active_lane_share = [old, new].map(|kernel| kernel.counters.active_lane_share());
        Self { kernel: &new.name, status: status.unwrap_or(Status::Same), active_lane_share, counters }
    }

    fn worst_rise(&self) -> f64 {
        let slow = self.counters.iter().filter(|change| change.status == Some(Status::Slow));
        slow.map(|change| change.diff.unwrap_or(f64::INFINITY)).fold(0.0, f64::max)
    }
}

impl CounterChange {
    fn new(counter: String, reference: u64, compared: u64) -> Self {
        let diff = (reference > 0).then(|| (i128::from(compared) - i128::from(reference)) as f64 / reference as f64);
        Self { counter, reference, compared, diff, status: None, lines: Vec::new() }
    }
}

fn heaviest_lines(kernel: &KernelProfile, counter: &str) -> Vec<(String, u64)> {
    let count = |counters: &Counters| counters.named().find(|&(name, count)| name == counter && count > 0);
    let mut lines: Vec<_> = kernel.lines.iter().filter_map(|line| Some((line, count(&line.counters)?.1))).collect();
    lines.sort_by_key(|&(_, count)| Reverse(count));
    lines.into_iter().take(NAMED_LINES).map(|(line, count)| (format!("{}:{}", line.file, line.line), count)).collect()
}
