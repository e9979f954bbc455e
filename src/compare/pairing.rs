//! Finds each state's partner in the other file, and puts the pairs into tables.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use foldhash::HashMap;
use serde_json::Value;

use super::results::{Benchmark, State, Timing};
use super::statistics::Quartiles;
use super::{Axis, AxisValue, Comparison, Omission, Omitted, Options, Results, Row, Table, Verdict};
use crate::inspect::{Error, Result};

/// Pairs items with equal keys, repeated ones in their order. Follows `new`, and ends with what is left of `old`.
pub(super) fn pair_by<'a, T, K: Hash + Eq>(
    [old, new]: [&'a [T]; 2],
    key: impl Fn(usize, &'a T) -> K,
) -> Vec<[Option<&'a T>; 2]> {
    // Each key leads to a chain through `next`.
    let mut first = HashMap::<K, Option<usize>>::with_capacity_and_hasher(old.len(), Default::default());
    let mut next = vec![None; old.len()];
    for (index, item) in old.iter().enumerate().rev() {
        next[index] = first.insert(key(0, item), Some(index)).flatten();
    }
    let mut left: Vec<_> = old.iter().map(Some).collect();
    let mut partner = |item| {
        let chain = first.get_mut(&key(1, item))?;
        let index = (*chain)?;
        *chain = next[index];
        left[index].take()
    };
    let mut pairs: Vec<_> = new.iter().map(|item| [partner(item), Some(item)]).collect();
    pairs.extend(left.into_iter().flatten().map(|item| [Some(item), None]));
    pairs
}

/// Adds the comparison of two files. In a folder, one may be missing.
pub(super) fn add_files(
    comparison: &mut Comparison,
    file: Option<&str>,
    files: [Option<&Results>; 2],
    options: Options,
) -> Result<()> {
    if let ([Some(old), Some(new)], false) = (files, options.ignore_devices) {
        check_devices(old, new)?;
    }
    let benchmarks = files.map(|results| results.map_or(&[][..], |results| &results.benchmarks));
    let mut builder = Builder { comparison, file, files, unread_samples: 0 };
    for pair in pair_by(benchmarks, |_, benchmark| &benchmark.name) {
        builder.add_benchmark(pair);
    }
    if let (count @ 1.., [Some(old), Some(new)]) = (builder.unread_samples, files) {
        let (old, new) = (old.path.display(), new.path.display());
        comparison.notes.push(format!(
            "{old} and {new}: the sample files of {count} state(s) are missing, damaged or the same for both, \
             so their means are compared"
        ));
    }
    Ok(())
}

fn check_devices(old: &Results, new: &Results) -> Result<()> {
    if old.devices == new.devices {
        return Ok(());
    }
    let difference = old.devices.iter().zip(&new.devices).find_map(|(old, new)| {
        let mut keys = ["name"].into_iter().chain(old.keys().chain(new.keys()).map(String::as_str));
        let key = keys.find(|&key| old.get(key) != new.get(key))?;
        let [old, new] = [old, new].map(|device| device.get(key).unwrap_or(&Value::Null));
        Some(format!("`{key}` is {old} and {new}"))
    });
    let difference = difference.unwrap_or_else(|| format!("they list {} and {}", old.devices.len(), new.devices.len()));
    let (old, new) = (old.path.display(), new.path.display());
    Err(Error::new(format!("{old} and {new} have different devices: {difference}; --ignore-devices compares anyway")))
}

struct Builder<'a> {
    comparison: &'a mut Comparison,
    file: Option<&'a str>,
    files: [Option<&'a Results>; 2],
    unread_samples: usize,
}

impl Builder<'_> {
    fn add_benchmark(&mut self, pair: [Option<&Benchmark>; 2]) {
        let Some(Benchmark { name, .. }) = pair[0].or(pair[1]) else { return };
        let states = pair.map(|benchmark| benchmark.map_or(&[][..], |benchmark| &benchmark.states));
        // Devices pair by position, so that a run on GPU 1 compares with one on GPU 0; else by number.
        let [old, new] = states.map(|states| states.iter().map(|state| state.device).collect::<BTreeSet<_>>());
        let renumbered: BTreeMap<_, _> = old.iter().zip(&new).filter(|_| old.len() == new.len()).collect();
        let device = |side, state: &State| match renumbered.get(&state.device) {
            Some(&&device) if side == 0 => device,
            _ => state.device,
        };

        let mut by_device = BTreeMap::<_, Vec<_>>::new();
        for pair in pair_by(states, |side, state| (device(side, state), identity(state))) {
            let (why, state) = match pair {
                [Some(old), Some(new)] => match (&old.skip_reason, &new.skip_reason) {
                    (None, None) => {
                        by_device.entry([old.device, new.device]).or_default().push([old, new]);
                        continue;
                    }
                    (Some(_), None) => (Omission::SkippedInRef, old),
                    (None, Some(_)) => (Omission::SkippedInCmp, new),
                    (Some(_), Some(_)) => (Omission::SkippedInBoth, new),
                },
                [Some(old), None] => (Omission::OnlyInRef, old),
                [None, Some(new)] => (Omission::OnlyInCmp, new),
                [None, None] => continue,
            };
            let (file, skip_reason) = (self.file.map(str::to_owned), state.skip_reason.clone());
            let omitted = Omitted { file, benchmark: name.clone(), state: state.name.clone(), why, skip_reason };
            self.comparison.omitted.push(omitted);
        }
        let has_several_devices = by_device.len() > 1;
        for (devices, pairs) in by_device {
            let device = self.device_title(devices);
            let mut title = self.file.map_or_else(|| name.clone(), |file| format!("{file}: {name}"));
            if has_several_devices {
                title = format!("{title} on {device}");
            }
            let (axes, coordinates) = lay_out(&pairs);
            let row = |(&pair, coordinates)| Row { coordinates, verdict: self.judge(name, pair) };
            let rows = pairs.iter().zip(coordinates).map(row).collect();
            let file = self.file.map(str::to_owned);
            self.comparison.tables.push(Table { file, benchmark: name.clone(), device, title, axes, rows });
        }
    }

    fn device_title(&self, ids: [Option<i64>; 2]) -> String {
        let [old, new] = [0, 1].map(|side| {
            let Some(id) = ids[side] else { return "CPU".to_owned() };
            let mut devices = self.files[side].iter().flat_map(|results| &results.devices);
            let device = devices.find(|device| device.get("id").and_then(Value::as_i64) == Some(id));
            format!("[{id}] {}", device.and_then(|device| device.get("name")?.as_str()).unwrap_or("unknown device"))
        });
        if old == new { new } else { format!("{old} vs. {new}") }
    }

    fn judge(&mut self, benchmark: &str, states: [&State; 2]) -> Verdict {
        for (state, results) in states.into_iter().zip(self.files) {
            if let (Err(problem), Some(Results { path, .. })) = (&state.timing, results) {
                let (path, state) = (path.display(), &state.name);
                self.comparison.problems.push(format!("{path}: state `{state}` of `{benchmark}`: {problem}"));
            }
        }
        let timings = states.map(|state| state.timing.as_ref().ok());
        match timings {
            [Some(old), Some(new)] if let Some([a, b]) = self.quartiles([old, new]) => {
                Verdict::robust([(old, a), (new, b)])
            }
            _ => Verdict::classic(timings),
        }
    }

    /// From the summaries, or else from the sample files.
    fn quartiles(&mut self, timings: [&Timing; 2]) -> Option<[Quartiles; 2]> {
        if timings.iter().any(|timing| timing.quartiles.is_none() && timing.sample_file.is_none()) {
            return None;
        }
        let paths = [0, 1].map(|side| match timings[side].quartiles {
            Some(_) => None,
            None => timings[side].find_samples(&self.files[side]?.path),
        });
        // A result that was renamed still points to the samples that the next run has overwritten.
        let is_overwritten = paths[0] == paths[1] && timings[0].mean != timings[1].mean;
        let [old, new] = [0, 1].map(|side| {
            let read = || timings[side].read_samples(paths[side].as_ref().filter(|_| !is_overwritten)?);
            timings[side].quartiles.or_else(read)
        });
        self.unread_samples += usize::from(old.is_none() || new.is_none());
        Some([old?, new?])
    }
}

/// The axis values in any order. The name rounds floats, so it serves only where there are none.
fn identity(state: &State) -> Vec<(&str, &str)> {
    let mut values: Vec<_> = state.axes.iter().map(|value| (&*value.axis, &*value.text)).collect();
    values.sort_unstable();
    if values.is_empty() {
        let after_device = state.name.strip_prefix("Device=").map(|rest| rest.split_once(' ').unwrap_or_default().1);
        values.push(("", after_device.unwrap_or(&state.name)));
    }
    values
}

/// The axes of a table, and the coordinates of each pair.
fn lay_out(pairs: &[[&State; 2]]) -> (Vec<Axis>, Vec<Vec<usize>>) {
    let mut names = Vec::<&str>::new();
    for value in pairs.iter().flat_map(|[_, state]| &state.axes) {
        if !names.contains(&&*value.axis) {
            names.push(&value.axis);
        }
    }
    let mut coordinates: Vec<_> = pairs.iter().map(|_| Vec::with_capacity(names.len())).collect();
    let mut axes = Vec::new();
    for name in names {
        let absent = AxisValue { axis: name.to_owned(), ..AxisValue::default() };
        let (mut values, mut indices, mut column) = (Vec::new(), HashMap::default(), Vec::new());
        for [_, state] in pairs {
            let value = state.axes.iter().find(|value| value.axis == name).map_or(&absent, |value| value);
            column.push(*indices.entry(&value.text).or_insert_with(|| {
                values.push((values.len(), value));
                values.len() - 1
            }));
        }
        let is_numeric = values.iter().all(|(_, value)| value.number.is_some());
        if is_numeric {
            values.sort_by(|(_, a), (_, b)| a.number.unwrap_or(0.0).total_cmp(&b.number.unwrap_or(0.0)));
        }
        let mut ranks = vec![0; values.len()];
        values.iter().enumerate().for_each(|(rank, &(index, _))| ranks[index] = rank);
        coordinates.iter_mut().zip(column).for_each(|(row, index)| row.push(ranks[index]));
        let values = values.into_iter().map(|(_, value)| value.clone()).collect();
        axes.push(Axis { name: name.to_owned(), values, is_numeric });
    }
    (axes, coordinates)
}
