//! `--check` and `--profile` as commands. The engine's own tests have the checks and the counters.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

/// Nine threads read `x`, which has eight values.
const OVERRUN: &str = "run saxpy.ptx --grid 1 --block 32 9 2.0 range:f32:8 fill:f32:9:1";
const CORRECT: &str = "run saxpy.ptx --grid 1 --block 32 8 2.0 range:f32:8 fill:f32:9:1";

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("saxpy.ptx", include_str!("../examples/saxpy.ptx"));
        folder
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.0.path().join(name)).unwrap()).unwrap()
    }

    /// The exit status, stdout and stderr.
    fn ptxlab(&self, args: &str) -> (i32, String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ptxlab"));
        let output =
            command.current_dir(&self.0).env_remove("GITHUB_WORKSPACE").args(args.split(' ')).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        (output.status.code().unwrap(), stdout, stderr)
    }
}

#[test]
fn a_finding_is_shown_reported_and_annotated() {
    let folder = Folder::new();
    let (status, stdout, stderr) = folder.ptxlab(&format!("{OVERRUN} --check --report r.json --format github"));
    assert_eq!(status, 1, "{stderr}");
    assert!(stderr.contains("error[out-of-bounds]: read of 4 bytes at offset 32, just past the end"), "{stderr}");
    let report = folder.json("r.json");
    let finding = &report["findings"][0];
    assert_eq!(
        [&report["schema_version"], &finding["kind"], &finding["count"]],
        [&json!(1), &json!("out-of-bounds"), &json!(1)]
    );
    assert_eq!(finding["locations"][0]["note"], "read by block (0, 0, 0), thread (8, 0, 0)");
    let (file, line) = (finding["locations"][0]["file"].as_str().unwrap(), &finding["locations"][0]["line"]);
    let annotation = format!("::error file={file},line={line},title=ptxlab out-of-bounds::read of 4 bytes");
    assert!(stdout.lines().last().unwrap().starts_with(&annotation), "{stdout}");

    assert_eq!(folder.ptxlab(&format!("{CORRECT} --check --report r.json")).0, 0);
    assert_eq!(folder.json("r.json")["findings"], json!([]));
}

#[test]
fn suppressions_match_whole_names_of_their_kind() {
    let folder = Folder::new();
    let run = |rules: &str| {
        folder.write("known.txt", rules);
        folder.ptxlab(&format!("{OVERRUN} --check --suppressions known.txt"))
    };
    for rules in ["out-of-bounds:saxpy", "\u{feff}# why\r\n\r\n * : sax*  # because\r\n", "*:saxpy.*:*"] {
        let (status, _, stderr) = run(rules);
        assert!(status == 0 && stderr.contains("no findings, 1 suppressed"), "{rules}: {stderr}");
    }
    for rules in ["", "race:saxpy", "*:sax", "*:saxpy.*:999"] {
        assert_eq!(run(rules).0, 1, "{rules}");
    }
    for (rules, message) in
        [("\nraces:saxpy", "line 2: `races` is no kind"), ("saxpy", "line 1: expected KIND:PATTERN")]
    {
        let (status, stdout, stderr) = run(rules);
        assert!(status == 2 && stdout.is_empty() && stderr.contains(message), "{rules}: {stderr}");
    }
}

#[test]
fn a_profile_compares_with_another() {
    let folder = Folder::new();
    assert_eq!(folder.ptxlab(&format!("{CORRECT} --profile base.json")).0, 0);
    let counters = &folder.json("base.json")["kernels"][0]["counters"];
    assert_eq!([&counters["global_load_sectors"], &counters["global_store_sectors"]], [&json!(2), &json!(1)]);
    assert_eq!(folder.ptxlab(&format!("{OVERRUN} --profile cand.json")).0, 0);
    assert_eq!(
        [folder.ptxlab("compare base.json base.json").0, folder.ptxlab("compare base.json cand.json").0],
        [0, 1]
    );
}

#[cfg(all(target_os = "linux", target_env = "gnu", feature = "gpu"))]
#[test]
fn exec_merges_its_processes_even_if_it_dies() {
    let folder = Folder::new();
    // Under `exec`, the GPU is our library.
    let child = format!("'{}' {OVERRUN} --device gpu\n", env!("CARGO_BIN_EXE_ptxlab"));
    folder.write("twice.sh", &child.repeat(2));
    folder.write("dies.sh", &format!("{child}kill -9 $$\n"));
    for (script, status, count) in [("twice.sh", 1, 2), ("dies.sh", 137, 1)] {
        assert_eq!(folder.ptxlab(&format!("exec --check --report r.json -- sh {script}")).0, status);
        let findings = &folder.json("r.json")["findings"];
        assert_eq!((findings.as_array().unwrap().len(), &findings[0]["count"]), (1, &json!(count)));
    }
    assert_eq!(folder.ptxlab("exec --profile p.json -- sh twice.sh").0, 0);
    assert_eq!(folder.json("p.json")["kernels"][0]["launches"], 2);
}
