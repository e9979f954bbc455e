//! The summary, the tables and the plot.

use serde_json::{Value, json};

use crate::support::{folder, ptxlab_in};
use crate::{assert_has, by_type, classic, compare, data, results, state, statuses};

/// `factor` gives the time of a key type at 2^exponent elements.
fn grid(factor: fn(&str, u32) -> f64) -> Value {
    let mut states = Vec::new();
    for key in ["I8", "I16", "I32", "I64"] {
        for exponent in [28, 16, 24, 20] {
            for unroll in ["1", "2", "4"] {
                let axes = [("KeyT", key), ("Elements", &(1u64 << exponent).to_string()), ("Unroll", unroll)];
                states.push(state(&axes, classic(1e-3 * factor(key, exponent), 0.01)));
            }
        }
    }
    results(states)
}

#[test]
fn the_summary_names_the_axis_values_that_carry_the_change() {
    let changed = grid(|key, exponent| match (key, exponent) {
        ("I32", 24..) => 1.15,
        ("I8" | "I64", 16) => 0.9,
        _ => 1.001,
    });
    let run = compare(&grid(|_, _| 1.0), &changed, "");
    let top = run.stdout.split("scan on").next().unwrap();
    assert_has(top, &["Slower in 6 and faster in 6 of 48 states", "6 SLOW, 6 FAST, 36 SAME, 0 UNKNOWN"]);
    assert_has(
        top,
        &["+15%  6 of 6 SLOW  KeyT=I32, Elements from 2^24\n", "-10%  6 of 6 FAST  KeyT=I8/I64, Elements=2^16\n"],
    );
    // (1.15^6 x 0.9^6 x 1.001^36)^(1/48)
    assert_has(top, &["Geometric mean: +0.51%", "Worst", "Best"]);
    assert_eq!(run.status, 1);
}

#[test]
fn markdown_has_the_table_of_nvbench_compare() {
    let file = |times: [f64; 2]| {
        let mut file = results([("1024", times[0]), ("2048", times[1])].map(|(elements, mean)| {
            state(&[("T{ct}", "I8"), ("Elements", elements), ("Share", "0.000012345678")], classic(mean, 0.005))
        }));
        (0..2).for_each(|index| file["benchmarks"][0]["states"][index]["axis_values"][2]["type"] = json!("float64"));
        file
    };
    let expected = "
# scan

## [0] GPU

|  T{ct}  |  Elements  |   Share    |   Ref Time |   Ref Noise |   Cmp Time |   Cmp Noise |         Diff |   %Diff |  Status  |
|---------|------------|------------|------------|-------------|------------|-------------|--------------|---------|----------|
|   I8    |    2^10    | 1.2346e-05 |  20.000 ms |       0.50% |  15.000 ms |       0.50% | -5000.000 us | -25.00% |  🟢 FAST  |
|   I8    |    2^11    | 1.2346e-05 |    1.000 s |       0.50% |    1.020 s |       0.50% |    20.000 ms |   2.00% |  🔴 SLOW  |
";
    let (reference, compared) = (file([0.02, 1.0]), file([0.015, 1.02]));
    assert_has(&compare(&reference, &compared, "--format markdown --no-color").stdout, &[expected]);

    for threshold in ["0.05", "5%"] {
        let run = compare(&reference, &compared, &format!("--format markdown --threshold-diff {threshold}"));
        assert!(run.stdout.contains("🟢 FAST") && !run.stdout.contains("🔴 SLOW"));
        assert_eq!(run.status, 1);
    }
}

#[test]
fn json_has_a_row_for_each_state_however_many_are_slow() {
    let file = |mean| results((0..256).map(|n| state(&[("n", &n.to_string())], classic(mean, 0.01))));
    let run = compare(&file(2.0), &file(2.5), "--format json");
    assert_eq!((run.status, statuses(&run).matches("SLOW").count()), (1, 256));
    let expected = json!({
        "benchmark": "scan", "device": "[0] GPU", "axes": { "n": "7" }, "ref_time": 2.0, "ref_noise": 0.01,
        "cmp_time": 2.5, "cmp_noise": 0.01, "diff": 0.25, "status": "SLOW", "rule": "classic",
    });
    assert_eq!(run.json()["rows"][7], expected);
    assert_eq!(run.json()["summary"]["carriers"][0]["conditions"], json!([]));
}

#[test]
fn axis_values_stay_text_in_markdown_the_terminal_and_the_plot() {
    let file = |mean| {
        let values = ["<b>&|x", "[a](b) @me *c*", "two\nlines\u{1b}[31m", "www.example.org"];
        by_type(&values.map(|value| (value, mean))).to_string()
    };
    let folder = folder([("ref.json", file(1.0)), ("cmp.json", file(2.0))]);
    let markdown = ptxlab_in(folder.path(), "compare ref.json cmp.json --format markdown --plot change.svg").stdout;
    assert_has(&markdown, &[" `<b>&\\|x` ", " `[a](b) @me *c*` ", " `two\\nlines\\u{1b}[31m` ", " `www.example.org` "]);
    assert!(!ptxlab_in(folder.path(), "compare ref.json cmp.json").stdout.contains('\u{1b}'));
    let svg = std::fs::read_to_string(folder.path().join("change.svg")).unwrap();
    assert_has(&svg, &[">&lt;b&gt;&amp;|x</text>", ">+100%<"]);
    assert!(!svg.contains("<b>") && !svg.contains('\u{1b}'));
    // One is in the legend.
    assert_eq!(svg.matches("<circle class=\"SLOW\"").count(), 5);
}

#[test]
fn code_changes_stand_beside_the_timings() {
    let with =
        |builds: &str| ptxlab_in(&data(), &format!("compare results/copy.json results/copy.json --code {builds}"));
    let changed = with("builds/stencil-base.fatbin builds/stencil-cand.fatbin");
    assert_has(&changed.stdout, &["No change in 4 states", "Device code changed", "Regs", "Stack", "Occupancy"]);
    assert_eq!(changed.status, 0);
    assert_has(
        &with("builds/stencil-base.fatbin builds/stencil-base.fatbin").stdout,
        &["No device code changed at all"],
    );
    let json = with("builds/stencil-base.fatbin builds/stencil-cand.fatbin --format json").json();
    assert!(json["code_changed"] == true && json["code"]["architectures"].is_object() && json["rows"].is_array());
}
