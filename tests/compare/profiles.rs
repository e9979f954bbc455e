//! Two profiles as a gate. profile-v1.json stands for the files that users have stored, so it never changes.

use serde_json::{Value, json};

use crate::{assert_has, compare, data, statuses};

fn stored() -> Value {
    serde_json::from_slice(&std::fs::read(data().join("results/profile-v1.json")).unwrap()).unwrap()
}

fn with(counter: &str, value: u64) -> Value {
    let mut profile = stored();
    profile["kernels"][0]["counters"][counter] = json!(value);
    profile
}

#[test]
fn every_counter_of_the_first_version_still_opens() {
    let run = compare(&stored(), &stored(), "--format json");
    assert_eq!((&*statuses(&run), run.status), ("SAME SAME", 0));
    let read = run.json()["rows"][0]["counters"].take();
    for (name, value) in stored()["kernels"][0]["counters"].as_object().unwrap() {
        assert!(read.as_array().unwrap().iter().any(|row| row["counter"] == **name && row["ref"] == *value), "{name}");
    }
}

#[test]
fn a_rise_in_a_cost_fails_and_names_its_lines() {
    let run = compare(&with("global_store_sectors", 256), &stored(), "");
    assert_has(&run.stdout, &["More work in 1 of 2 kernels", "SLOW: transpose(float const*, float*, int)"]);
    assert_has(&run.stdout, &["256  2048   +700%    SLOW  transpose.cu:9 (2000), transpose.cu:7 (48)"]);
    assert_eq!(run.status, 1);
}

#[test]
fn the_gate_takes_a_tolerance_and_a_choice_of_counters() {
    for (compared, options, status) in [
        (with("instructions", 1001), "", "SLOW"),
        (with("instructions", 999), "", "FAST"),
        (with("instructions", 1050), " --threshold-diff 5%", "SAME"),
        (with("instructions", 1051), " --threshold-diff 5%", "SLOW"),
        (with("instructions", 2000), " --fail-on atomics,barriers", "SAME"),
        (with("thread_instructions", 32_000), "", "SAME"),
        (with("global_load_sectors_needed", 512), " --fail-on global_load_sectors_needed", "SLOW"),
    ] {
        let run = compare(&stored(), &compared, &format!("--format json{options}"));
        assert_eq!((statuses(&run), run.status), (format!("{status} SAME"), i32::from(status == "SLOW")), "{options}");
    }
    assert_eq!(compare(&with("local_load_bytes", 0), &stored(), "--threshold-diff 50%").status, 1);
}

#[test]
fn kernels_pair_across_builds_or_are_listed() {
    let named = |name: &str| {
        let mut profile = stored();
        profile["kernels"][1]["name"] = json!(name);
        profile
    };
    let run = compare(
        &named("_ZN3cub17CUB_200700_900_NS4scanEv"),
        &named("_ZN3cub17CUB_200800_900_NS4scanEv"),
        "--format json",
    );
    assert_eq!(statuses(&run), "SAME SAME");
    assert_has(&compare(&stored(), &named("clear"), "").stdout, &["only in REF   fill", "only in CMP   clear"]);

    let run = compare(&stored(), &json!({ "schema_version": 1, "kernels": [] }), "");
    assert!(run.status == 2 && run.stderr.contains("cmp.json has no launch"));
    let run = compare(&stored(), &json!({ "schema_version": 99, "kernels": 0 }), "");
    assert!(run.status == 2 && run.stderr.contains("upgrade"));
}
