//! The JSON of `compare`, for timings.

use serde::{Serialize, Serializer};

use super::{Carrier, Comparison, Omitted, Row, Rule, Status, Table, Verdict};

pub(super) const SCHEMA_VERSION: u32 = 1;

#[derive(Serialize)]
struct Document<'a> {
    schema_version: u32,
    kind: &'static str,
    #[serde(rename = "ref")]
    reference: &'a str,
    cmp: &'a str,
    summary: Summary<'a>,
    rows: Rows<'a>,
    unpaired: Vec<&'a Omitted>,
    skipped: Vec<&'a Omitted>,
    problems: &'a [String],
    notes: &'a [String],
}

#[derive(Serialize)]
struct Summary<'a> {
    states: usize,
    slow: usize,
    fast: usize,
    same: usize,
    unknown: usize,
    geometric_mean: f64,
    worst: Vec<State<'a>>,
    best: Vec<State<'a>>,
    carriers: Vec<Group<'a>>,
}

#[derive(Serialize)]
struct Place<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    benchmark: &'a str,
    device: &'a str,
}

#[derive(Serialize)]
struct Group<'a> {
    #[serde(flatten)]
    place: Place<'a>,
    conditions: &'a [String],
    status: Status,
    states: usize,
    changed: usize,
    diff: f64,
}

#[derive(Serialize)]
struct State<'a> {
    #[serde(flatten)]
    place: Place<'a>,
    axes: Axes<'a>,
    ref_time: Option<f64>,
    ref_noise: Option<f64>,
    cmp_time: Option<f64>,
    cmp_noise: Option<f64>,
    diff: Option<f64>,
    status: Status,
    rule: Rule,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'static str>,
}

struct Rows<'a>(&'a Comparison);
struct Axes<'a>(&'a Table, &'a Row);

impl Serialize for Comparison {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let summary = self.summary();
        let [slow, fast, same, unknown] = Status::ALL.map(|status| summary.count(status));
        let (unpaired, skipped) = self.omitted.iter().partition(|omitted| omitted.why.is_unpaired());
        let document = Document {
            schema_version: SCHEMA_VERSION,
            kind: "timings",
            reference: &self.reference,
            cmp: &self.compared,
            summary: Summary {
                states: summary.states,
                slow,
                fast,
                same,
                unknown,
                geometric_mean: summary.geometric_mean,
                worst: summary.worst.iter().copied().map(state).collect(),
                best: summary.best.iter().copied().map(state).collect(),
                carriers: summary.carriers.iter().map(group).collect(),
            },
            rows: Rows(self),
            unpaired,
            skipped,
            problems: &self.problems,
            notes: &self.notes,
        };
        document.serialize(serializer)
    }
}

impl Serialize for Rows<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.rows().map(state))
    }
}

impl Serialize for Axes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.values(self.1).map(|value| (&value.axis, &value.text)))
    }
}

fn place(table: &Table) -> Place<'_> {
    Place { file: table.file.as_deref(), benchmark: &table.benchmark, device: &table.device }
}

fn group<'a>(carrier: &'a Carrier<'_>) -> Group<'a> {
    let &Carrier { table, ref conditions, status, states, changed, diff, .. } = carrier;
    Group { place: place(table), conditions, status, states, changed, diff }
}

fn state<'a>((table, row): (&'a Table, &'a Row)) -> State<'a> {
    let Verdict { reference, compared, status, rule, doubt } = row.verdict;
    State {
        place: place(table),
        axes: Axes(table, row),
        ref_time: reference.time,
        ref_noise: reference.noise,
        cmp_time: compared.time,
        cmp_noise: compared.noise,
        diff: row.verdict.diff(),
        status,
        rule,
        reason: doubt,
    }
}
