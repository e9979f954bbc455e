//! `compare` and `bench`. `ptxlab bench` wrote the timings in tests/data/results on an H100.
#![cfg(feature = "cli")]

mod bad_input;
#[cfg(feature = "gpu")]
mod bench;
mod profiles;
mod reports;
#[path = "../support/mod.rs"]
mod support;
mod verdicts;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use support::{Run, folder, ptxlab_in};

fn data() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data")
}

fn summary(tag: &str, value: impl ToString) -> Value {
    json!({ "tag": tag, "data": [{ "name": "value", "type": "float64", "value": value.to_string() }] })
}

fn time(statistic: &str, value: impl ToString) -> Value {
    summary(&format!("nv/cold/time/gpu/{statistic}"), value)
}

fn classic(mean: f64, noise: f64) -> Vec<Value> {
    vec![time("mean", mean), time("stdev/relative", noise)]
}

/// A value in digits is an integer, and the axis `Elements` has powers of two.
fn state(axes: &[(&str, &str)], summaries: Vec<Value>) -> Value {
    let name: String = axes.iter().map(|(name, value)| format!(" {name}={value}")).collect();
    let kind = |value: &str| if value.parse::<i64>().is_ok() { "int64" } else { "string" };
    let values: Value = axes.iter().map(|(name, v)| json!({ "name": name, "type": kind(v), "value": v })).collect();
    let name = format!("Device=0{name}");
    json!({ "name": name, "device": 0, "axis_values": values, "summaries": summaries, "is_skipped": false })
}

fn results(states: impl IntoIterator<Item = Value>) -> Value {
    let axes = json!([{ "name": "Elements", "type": "int64", "flags": "pow2" }]);
    let benchmark = json!({ "name": "scan", "devices": [0], "axes": axes, "states": Value::from_iter(states) });
    json!({ "devices": [{ "id": 0, "name": "GPU" }], "benchmarks": [benchmark] })
}

/// One state for each value of the axis `T`, with 1% of noise.
fn by_type(times: &[(&str, f64)]) -> Value {
    results(times.iter().map(|&(name, mean)| state(&[("T", name)], classic(mean, 0.01))))
}

fn compare(reference: &Value, compared: &Value, options: &str) -> Run {
    let folder = folder([("ref.json", reference.to_string()), ("cmp.json", compared.to_string())]);
    ptxlab_in(folder.path(), format!("compare ref.json cmp.json {options}").trim_end())
}

fn statuses(run: &Run) -> String {
    let rows = run.json()["rows"].take();
    rows.as_array().unwrap().iter().map(|row| row["status"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
