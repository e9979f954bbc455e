//! Which states pair, and what becomes of them.

use serde_json::{Value, json};

use crate::support::{folder, ptxlab_in};
use crate::{assert_has, by_type, classic, compare, data, results, state, statuses, summary, time};

fn verdict(reference: Vec<Value>, compared: Vec<Value>) -> (String, i32) {
    let run = compare(&results([state(&[], reference)]), &results([state(&[], compared)]), "--format json");
    (statuses(&run), run.status)
}

/// In microseconds. By the means, any two of these would differ.
fn quartiles([min, q1, median, q3]: [f64; 4]) -> Vec<Value> {
    let statistics = [("min", min), ("q1", q1), ("median", median), ("q3", q3)];
    [classic(median * 1e-6, 1e-9), statistics.map(|(name, value)| time(name, value * 1e-6)).to_vec()].concat()
}

#[test]
fn the_classic_rule_holds_the_change_against_the_smaller_noise() {
    let without_noise = |mean| {
        vec![
            time("mean", mean),
            json!({ "tag": "nv/cold/time/gpu/stdev/relative", "data": [{ "name": "value", "type": "float64", "value": null }] }),
        ]
    };
    for (reference, compared, status, exit) in [
        (classic(1.0, 0.25), classic(1.25, 0.5), "SAME", 0),
        (classic(1.0, 0.5), classic(1.3, 0.25), "SLOW", 1),
        (classic(1.0, 0.25), classic(0.7, 0.5), "FAST", 0),
        (classic(1.0, 0.0), classic(2.0, 0.1), "UNKNOWN", 0),
        (without_noise(1.0), classic(2.0, 0.1), "SLOW", 1),
        (without_noise(1.0), without_noise(2.0), "UNKNOWN", 0),
        (quartiles([99.0, 99.5, 100.0, 100.5]), classic(100.2e-6, 0.1), "SLOW", 1),
    ] {
        assert_eq!(verdict(reference, compared), (status.to_owned(), exit));
    }
}

#[test]
fn with_quartiles_only_a_clear_gap_counts() {
    let base = [98.0, 99.8, 100.0, 100.2];
    for (reference, compared, status) in [
        (base, [98.0, 100.1, 100.4, 100.6], "SAME"),
        (base, [98.0, 102.8, 103.0, 103.2], "SLOW"),
        (base, [95.0, 96.8, 97.0, 97.2], "FAST"),
        ([80.0, 95.0, 100.0, 105.0], [80.0, 97.0, 103.0, 108.0], "SAME"),
        (base, [98.0, 100.0, 130.0, 160.0], "UNKNOWN"),
        // Most samples move to the next tick of a coarse timer.
        ([4.096; 4], [4.096, 5.12, 5.12, 5.12], "UNKNOWN"),
        ([0.2; 4], [0.4; 4], "SLOW"),
    ] {
        assert_eq!(verdict(quartiles(reference), quartiles(compared)).0, status, "{reference:?} {compared:?}");
    }
}

#[test]
fn a_slower_clock_is_no_regression() {
    let at = |clock: f64, t: f64| [quartiles([t; 4]), vec![summary("nv/cold/sm_clock_rate/mean", clock)]].concat();
    assert_eq!(verdict(at(2e9, 100.0), at(1.6e9, 125.0)).0, "UNKNOWN");
    assert_eq!(verdict(at(2e9, 100.0), at(1.9e9, 125.0)).0, "SLOW");
}

#[test]
fn stored_results_of_an_h100_keep_their_verdicts() {
    // The second kernel copies 3% more, which vanishes in the cost of a launch at the smallest size.
    let run = ptxlab_in(&data().join("results"), "compare copy.json copy-more.json --format json");
    assert_eq!((&*statuses(&run), &run.json()["rows"][0]["rule"]), ("SAME SLOW SLOW SLOW", &json!("interleaved")));
    // The extremes of 20 runs of the same code.
    let run = ptxlab_in(&data().join("results"), "compare saxpy-fastest.json saxpy-slowest.json --format json");
    assert_eq!((&*statuses(&run), &run.json()["rows"][0]["rule"]), ("SAME SAME", &json!("quartiles")));
}

#[test]
fn sample_files_outvote_a_mean_that_outliers_moved() {
    let file = |mean: f64, name: &str| {
        let data = json!([{ "name": "filename", "value": name }, { "name": "size", "value": "10" }]);
        let samples = json!({ "tag": "nv/json/bin:nv/cold/sample_times", "data": data });
        results([state(&[], [classic(mean, 0.001), vec![samples]].concat())]).to_string().into_bytes()
    };
    let samples = |last: f32| [1e-3; 9].into_iter().chain([last]).flat_map(f32::to_le_bytes).collect::<Vec<_>>();
    let folder = folder([
        ("ref.json", file(1e-3, "ref.json-bin/0.bin")),
        ("moved/cmp.json", file(1.1e-3, "/where/it/ran/cmp.json-bin/0.bin")),
        ("overwritten.json", file(1.1e-3, "ref.json-bin/0.bin")),
        ("lost.json", file(1.1e-3, "lost.json-bin/0.bin")),
        ("ref.json-bin/0.bin", samples(1e-3)),
        ("moved/cmp.json-bin/0.bin", samples(2e-3)),
    ]);
    for (name, status) in [("moved/cmp", "SAME"), ("overwritten", "SLOW"), ("lost", "SLOW")] {
        let run = ptxlab_in(folder.path(), &format!("compare ref.json {name}.json --format json"));
        assert_eq!((&*statuses(&run), run.stderr.contains("their means are compared")), (status, status == "SLOW"));
    }
}

#[test]
fn states_pair_by_their_values_and_the_rest_are_listed() {
    let reference = by_type(&[("I8", 1.0), ("I16", 2.0), ("I32", 3.0), ("I8", 5.0), ("F32", 1.0)]);
    let mut compared = by_type(&[("I32", 3.0), ("I8", 1.0), ("I64", 4.0), ("I8", 5.0), ("F32", 1.0)]);
    let skipped = &mut compared["benchmarks"][0]["states"][4];
    (skipped["is_skipped"], skipped["skip_reason"], skipped["summaries"]) =
        (json!(true), json!("too big"), json!(null));
    let run = compare(&reference, &compared, "--format json");
    assert_eq!((&*statuses(&run), run.status), ("SAME SAME SAME", 0));
    let lone = |value, why| json!({ "benchmark": "scan", "state": format!("Device=0 T={value}"), "why": why });
    assert_eq!(run.json()["unpaired"], json!([lone("I64", "only_in_cmp"), lone("I16", "only_in_ref")]));
    assert_eq!(run.json()["skipped"][0]["skip_reason"], "too big");
    assert_has(&compare(&reference, &compared, "").stdout, &["2 unpaired; 1 skipped", "skipped in CMP", "T=I16"]);
}

#[test]
fn each_state_counts_once_under_its_own_device() {
    let on_devices = |ids: &[i32], mean: f64| {
        let on = |&id: &i32| {
            let mut state = state(&[("T", "I8")], classic(if id == 1 { mean } else { 1.0 }, 0.01));
            state["device"] = json!(id);
            state
        };
        results(ids.iter().map(on))
    };
    assert_eq!(statuses(&compare(&on_devices(&[0, 1], 1.0), &on_devices(&[0, 1], 2.0), "--format json")), "SAME SLOW");
    assert_eq!(statuses(&compare(&on_devices(&[0], 1.0), &on_devices(&[1], 2.0), "--format json")), "SLOW");
}

#[test]
fn folders_pair_their_files_by_path() {
    let file = |mean| by_type(&[("I8", mean)]).to_string();
    let folder = folder([
        ("ref/a.json", file(1.0)),
        ("ref/deep/b.json", file(1.0)),
        ("ref/gone.json", file(1.0)),
        ("ref/notes.txt", "ignored".to_owned()),
        ("cmp/a.json", file(0.5)),
        ("cmp/deep/b.json", file(1.0)),
    ]);
    let run = ptxlab_in(folder.path(), "compare ref cmp --format json");
    assert_eq!(
        (&*statuses(&run), run.status, &run.json()["unpaired"][0]["file"]),
        ("FAST SAME", 0, &json!("gone.json"))
    );

    std::fs::write(folder.path().join("cmp/gone.json"), "").unwrap();
    let run = ptxlab_in(folder.path(), "compare ref cmp --format json");
    assert_eq!((&*statuses(&run), run.status), ("FAST SAME", 2));
    assert_has(&run.stderr, &["gone.json", "the file is empty"]);
}
