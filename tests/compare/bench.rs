//! `bench`. Under `ptxlab exec` it runs whole on the CPU, where all but the times mean the same.

use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Run, folder, ptxlab_in};
use crate::{assert_has, data, statuses};

fn with_kernels() -> TempDir {
    folder([("versions.ptx", std::fs::read(data().join("bench/versions.ptx")).unwrap())])
}

fn on_the_cpu(folder: &TempDir, arguments: &str) -> Run {
    let ptxlab = env!("CARGO_BIN_EXE_ptxlab");
    let mut command = Command::new(ptxlab);
    command.args(["exec", "--", ptxlab, "bench", "--max-time=0.01", "--min-samples=5"]).args(arguments.split(' '));
    Run::of(command.current_dir(folder))
}

#[test]
fn without_a_gpu_it_points_to_profiles() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ptxlab"));
    command.args("bench bench/versions.ptx -k plain -g 1 -b 1 1 1 zeros:f32:1".split(' '));
    let run = Run::of(command.current_dir(data()).env("CUDA_VISIBLE_DEVICES", ""));
    assert_has(&run.stderr, &["no GPU", "--profile"]);
    assert_eq!(run.status, 2);
}

#[test]
fn mistakes_are_found_before_a_gpu_is_needed() {
    for (options, cause) in [
        ("-a n=1,2 -g 1", "nothing uses the axis n"),
        ("-g {m}", "no axis is called m"),
        ("-g 1 --cand-kernel slower --json a.json", "give --json twice"),
        ("-g 1 --json absent/a.json", "cannot write"),
    ] {
        let run = ptxlab_in(with_kernels().path(), &format!("bench versions.ptx -k plain -b 1 {options} 1 1 0"));
        assert!(run.status == 2 && run.stderr.contains(cause), "{options}: {}", run.stderr);
    }
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_sweep_is_saved_in_nvbench_s_layout_and_survives_a_bad_state() {
    let folder = with_kernels();
    let arguments = "versions.ptx -k plain -a n=2^5,2^6 -a b=32,2048 -g {cdiv(n,b)} -b {b} {n} 3 random:f32:{n}";
    let run = on_the_cpu(&folder, &format!("{arguments} --json out.json --jsonbin"));
    assert!(run.status == 2 && run.stderr.contains("n=2^6 b=2048: cannot launch"), "{}", run.stderr);
    assert_has(&run.stdout, &["Bandwidth", "2^5", "2^6"]);

    let saved: Value = serde_json::from_slice(&std::fs::read(folder.path().join("out.json")).unwrap()).unwrap();
    let (benchmark, states) = (&saved["benchmarks"][0], &saved["benchmarks"][0]["states"]);
    assert_eq!(
        benchmark["axes"][0]["values"][1],
        json!({ "input_string": "6", "description": "2^6 = 64", "value": 64 })
    );
    assert_eq!(states[1]["name"], "Device=0 n=2^6 b=32");
    assert_eq!(states[1]["axis_values"][0], json!({ "name": "n", "type": "int64", "value": "64" }));
    assert_eq!((&states[1]["is_skipped"], &states[2]["is_skipped"]), (&json!(false), &json!(true)));
    let value = |tag: &str| -> f64 {
        let summary = states[1]["summaries"].as_array().unwrap().iter().find(|summary| summary["tag"] == tag);
        summary.unwrap()["data"][0]["value"].as_str().unwrap().parse().unwrap()
    };
    assert_eq!((value("nv/cold/bw/global/bytes_per_second") * value("nv/cold/time/gpu/mean")).round(), 256.0);
    let samples = std::fs::read(folder.path().join("out.json-bin/1.bin")).unwrap();
    assert_eq!(samples.len() as f64, 4.0 * value("nv/cold/sample_size"));
    assert_eq!(statuses(&ptxlab_in(folder.path(), "compare out.json out.json --format json")), "SAME SAME");
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn two_kernels_start_from_the_same_inputs_and_must_agree() {
    let folder = with_kernels();
    let against =
        |options: &str| on_the_cpu(&folder, &format!("versions.ptx {options} -k plain -g 1 -b 8 8 1 x=fill:f32:8:2"));
    assert_has(&against("versions.ptx").stdout, &["The outputs agree exactly."]);
    // One round makes (2 x 2 - 1.5) / 2 of 2.
    for options in ["--cand-kernel inexact", "--cand-kernel inexact --rtol 9e-4"] {
        let run = against(options);
        assert_has(&run.stderr, &["1 of 8 elements of x, first [5] with 1.25 and 1.25125"]);
        assert_eq!((run.status, &*run.stdout), (1, ""));
    }
    assert_has(&against("--cand-kernel inexact --rtol 2e-3").stdout, &["agree within --rtol 2e-3"]);
    assert_has(&against("--cand-kernel inexact --no-check").stdout, &["not checked"]);
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_second_file_is_the_candidate_only_if_it_holds_code() {
    let saxpy = include_str!("../../examples/saxpy.ptx");
    let keep = ".version 8.0\n.target sm_80\n.address_size 64\n.entry keep(.param .u64 data) { ret; }";
    let folder = folder([("old/k.ptx", saxpy), ("new/k.ptx", saxpy), ("keep.ptx", keep), ("data.bin", "1234")]);
    assert_has(&on_the_cpu(&folder, "old new -g 1 -b 4 4 2.0 range:f32:4 range:f32:4").stdout, &["old -> new"]);
    assert!(on_the_cpu(&folder, "keep.ptx data.bin -g 1 -b 1").stdout.starts_with("keep (keep.ptx)"));
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu_a_kernel_equals_itself_and_three_percent_show() {
    for (candidate, status) in [("plain", "SAME"), ("slower", "SLOW")] {
        let arguments = format!(
            "bench bench/versions.ptx -k plain --cand-kernel {candidate} -g 4096 -b 256 1048576 1000 \
             random:f32:1048576 --format json"
        );
        let agreeing = (0..20).filter(|_| statuses(&ptxlab_in(&data(), &arguments)) == status).count();
        assert!(agreeing >= 19, "{status} in {agreeing} of 20 runs");
    }
}
