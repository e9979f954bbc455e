//! What cannot be compared never passes for a comparison without regressions.

use ptxlab::compare::{Comparison, Options, Results};
use serde_json::{Value, json};

use crate::support::{Random, Run, folder, ptxlab_in};
use crate::{assert_has, by_type, classic, compare, data, statuses};

#[track_caller]
fn refused(run: Run, parts: &[&str]) {
    assert_eq!((run.status, &*run.stdout), (2, ""), "{}", run.stderr);
    assert_has(&run.stderr, parts);
}

#[test]
fn a_file_that_is_not_nvbench_s_is_named() {
    let good = by_type(&[("I8", 1.0)]).to_string();
    for (text, cause) in [
        ("", "empty"),
        ("[1, 2]", "does not start with"),
        ("{\"a\": 1}", "no `benchmarks`"),
        (&good[..good.len() / 2], "EOF"),
        (r#"{"context": {}, "benchmarks": [{"name": "BM_sort", "real_time": 3}]}"#, "missing field `states`"),
        (r#"{"schema_version": 1, "kernels": []}"#, "one is a profile"),
    ] {
        let folder = folder([("ref.json", &*good), ("bad.json", text)]);
        refused(ptxlab_in(folder.path(), "compare ref.json bad.json"), &["bad.json", cause]);
    }
    let folder = folder([("ref.json", &*good), ("windows.json", &format!("\u{feff}{good}\r\n"))]);
    assert_eq!(ptxlab_in(folder.path(), "compare ref.json windows.json").status, 0);
    refused(ptxlab_in(folder.path(), "compare ref.json absent.json"), &["absent.json"]);
    refused(ptxlab_in(folder.path(), "compare ref.json ."), &["one is a folder"]);
    refused(ptxlab_in(folder.path(), "compare ref.json ref.json --plot ref.json"), &[".svg"]);
    refused(ptxlab_in(folder.path(), "compare ref.json ref.json --threshold-diff 0,05"), &["such as 0.05"]);
}

#[test]
fn an_unusable_state_is_named_and_fails_the_run() {
    let null_mean = json!([{ "tag": "nv/cold/time/gpu/mean", "data": [{ "name": "value", "value": null }] }]);
    for (summaries, cause) in [
        (Value::Null, "its summaries are null"),
        (json!([null]), "no mean GPU time"),
        (null_mean, "its mean time is null"),
        (classic(0.0, 0.01).into(), "its mean time is zero"),
        (classic(f64::NAN, 0.01).into(), "not a number"),
        (classic(-1.0, 0.01).into(), "negative"),
    ] {
        let good = by_type(&[("I8", 1.0), ("I16", 1.0)]);
        let mut bad = good.clone();
        bad["benchmarks"][0]["states"][1]["summaries"] = summaries;
        let run = compare(&bad, &good, "--format json");
        assert_eq!((&*statuses(&run), run.status), ("SAME UNKNOWN", 2));
        assert_has(&run.stderr, &["ref.json: state `Device=0 T=I16` of `scan`", cause]);
        assert!(compare(&good, &bad, "").stdout.starts_with("Incomplete"));
        refused(compare(&by_type(&[("I16", 1.0)]), &bad, ""), &["cmp.json: state `Device=0 T=I16`", cause]);
    }
}

#[test]
fn files_with_nothing_in_common_are_refused() {
    let run = compare(&by_type(&[("I8", 1.0)]), &by_type(&[("F32", 1.0)]), "");
    refused(run, &["only ref.json has state `Device=0 T=I8`", "only cmp.json has state `Device=0 T=F32`"]);
    refused(compare(&by_type(&[]), &by_type(&[]), ""), &["neither has any state"]);
}

#[test]
fn different_devices_need_the_flag() {
    let (reference, mut compared) = (by_type(&[("I8", 1.0)]), by_type(&[("I8", 1.0)]));
    compared["devices"][0]["name"] = json!("Other");
    refused(compare(&reference, &compared, ""), &["`name` is \"GPU\" and \"Other\"", "--ignore-devices"]);
    assert_has(&compare(&reference, &compared, "--ignore-devices").stdout, &["[0] GPU vs. [0] Other"]);
}

#[test]
fn mutated_files_get_a_report_or_an_error() {
    let original = std::fs::read(data().join("results/copy.json")).unwrap();
    let reference = Results::parse("ref.json".as_ref(), &original).unwrap();
    let (mut random, mut compared) = (Random(1), 0);
    for _ in 0..2000 {
        let mut bytes = original.clone();
        (0..=random.below(2)).for_each(|_| random.mutate(&mut bytes));
        let results = Results::parse("cmp.json".as_ref(), &bytes);
        if let Ok(comparison) = results.and_then(|results| Comparison::new(&reference, &results, Options::default())) {
            assert!(comparison.summary().geometric_mean.is_finite());
            compared += 1;
        }
    }
    assert!((100..1900).contains(&compared), "the files should be a mix, but {compared} were compared");
}
