//! `inspect` and `diff`, on builds of the sources in tests/data/builds and on files that the tests put together.
#![cfg(feature = "cli")]

mod bad_input;
mod commands;
mod containers;
mod files;
mod fuzz;
mod ptx;
#[path = "../support/mod.rs"]
mod support;
mod verdicts;

use std::path::{Path, PathBuf};

use ptxlab::diff::{self, Diff, Reason};
use ptxlab::inspect::{self, Launch, Options, Report};
use support::{Run, folder, ptxlab_in};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/builds").join(name)
}

fn fixture_bytes(name: &str) -> Vec<u8> {
    std::fs::read(fixture(name)).unwrap()
}

/// Reads `bytes` as a file called `input`.
fn read(bytes: &[u8]) -> inspect::Result<Report> {
    inspect::read(&folder([("input", bytes)]).path().join("input"), &Options::default())
}

/// The architecture, demangled name and reasons of each function that two builds share.
fn verdicts(baseline: &[u8], candidate: &[u8]) -> Vec<(String, String, Vec<Reason>)> {
    let folder = folder([("base", baseline), ("cand", candidate)]);
    let [baseline, candidate] = ["base", "cand"].map(|name| folder.path().join(name));
    let (baseline, candidate) = diff::read(&baseline, &candidate, &Options::default(), Launch::default()).unwrap();
    let pairs = Diff::new(&baseline, &candidate).architectures.into_values().flat_map(|code| code.pairs);
    pairs
        .map(|pair| (pair.baseline.architecture.to_string(), inspect::demangle(pair.baseline.key), pair.reasons))
        .collect()
}

fn ptxlab(arguments: &str) -> Run {
    ptxlab_in(&fixture(""), arguments)
}
