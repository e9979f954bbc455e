//! `inspect` and `diff`, on builds of the sources in tests/data/builds and on files that the tests put together.
#![cfg(feature = "cli")]

mod bad_input;
mod commands;
mod containers;
mod files;
mod fuzz;
mod ptx;
mod verdicts;

use std::path::{Path, PathBuf};
use std::process::Command;

use ptxlab::diff::{self, Diff, Reason};
use ptxlab::inspect::{self, Launch, Options, Report};
use tempfile::TempDir;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/builds").join(name)
}

fn fixture_bytes(name: &str) -> Vec<u8> {
    std::fs::read(fixture(name)).unwrap()
}

/// A folder with these files in it.
fn folder<B: AsRef<[u8]>>(files: impl IntoIterator<Item = (&'static str, B)>) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    folder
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

struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Run {
    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}", self.stderr))
    }
}

/// Runs `ptxlab` in `folder`, with no nvdisasm to be found.
fn ptxlab_in(folder: &Path, arguments: &str) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ptxlab"));
    command.args(arguments.split(' ')).current_dir(folder).env("PATH", "").env("NO_COLOR", "1");
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run { status: output.status.code().unwrap(), stdout, stderr }
}

fn ptxlab(arguments: &str) -> Run {
    ptxlab_in(&fixture(""), arguments)
}
