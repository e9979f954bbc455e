//! The two commands, as users run them.

use std::process::Command;

use serde_json::json;

use crate::{files, fixture, fixture_bytes, folder, ptxlab, ptxlab_in};

const STENCILS: &str = "diff stencil-base.fatbin stencil-cand.fatbin";

#[test]
fn resources_equal_those_of_cuobjdump() {
    let report = ptxlab("inspect stencil-cand.fatbin --format json").json();
    let expected = String::from_utf8(fixture_bytes("stencil-cand.res-usage")).unwrap();
    let lines: Vec<_> = expected.lines().map(str::trim).collect();
    assert_eq!(lines.len(), 12);
    for [name, figures] in lines.as_chunks().0 {
        let ours = &report["architectures"]["sm_90"]["functions"][name["Function ".len()..].trim_end_matches(':')];
        let [registers, stack, shared, local, constant] =
            ["registers", "stack_bytes", "static_shared_bytes", "local_bytes", "constant_bytes"].map(|key| &ours[key]);
        let text = format!("REG:{registers} STACK:{stack} SHARED:{shared} LOCAL:{local} CONSTANT[0]:{constant} ");
        assert!(figures.starts_with(&text), "{name} {figures} is not {text}");
    }
}

#[test]
fn inspect_gives_names_bounds_parameters_and_occupancy() {
    let report = ptxlab("inspect stencil-cand.fatbin --format json --block-size 128").json();
    let functions = &report["architectures"]["sm_90"]["functions"];
    let churn = &functions["_Z5churnPfi"];
    assert_eq!(churn["demangled"], "churn(float*, int)");
    assert_eq!(churn["launch_bounds"], json!({"max_threads": [256, 1, 1], "max_registers": 32}));
    assert_eq!(churn["parameters"], json!([{"offset": 0, "bytes": 8}, {"offset": 8, "bytes": 4}]));
    assert!(churn["spill_instructions"].as_u64() > Some(0));
    // Six blocks of 33 KiB fit in 228 KiB, and their 24 warps are 3/8 of 64.
    let expected = json!({"percent": 37.5, "block_size": 128, "blocks": 6, "limited_by": ["shared"]});
    assert_eq!(functions["_Z7reverseIdLi4096EEvPT_"]["occupancy"], expected);
}

#[test]
fn inspect_filters_sorts_and_summarises() {
    for (options, wanted, unwanted) in [
        ("--kernel reverse<int", "reverse<int, 1024>(int*)", "churn"),
        ("--arch compute_90", "has PTX to run for 6 of 6 kernels", "sm_90"),
        ("--sort shared --top 1", "reverse<double, 4096>", "reverse<int"),
        ("--sort stack --top 1 --arch sm_90", "churn", "PTX"),
        ("--duplicates --arch sm_90", "768       2      2  sm_90  reverse<int, 1024>", "churn"),
        ("--space --arch sm_90", "2304          3  reverse\n", "reverse<"),
    ] {
        let text = ptxlab(&format!("inspect stencil-cand.fatbin {options}")).stdout;
        assert!(text.contains(wanted) && !text.contains(unwanted), "{options}: {text}");
    }
    assert!(ptxlab("inspect tables.cubin").stdout.contains("There is no PTX"));
    assert!(ptxlab("inspect caller.fatbin").stdout.contains("needs the device linker"));
}

#[test]
fn extract_writes_the_images_and_overwrites_nothing() {
    let cubin = fixture_bytes("tables.cubin");
    let folder = folder([("a.whl", files::wheel(&[("../../up.so", &files::fatbin(files::CUBIN, 0, &cubin, 0))]))]);
    let extract = || ptxlab_in(folder.path(), "inspect a.whl --extract out");
    let path = folder.path().join(extract().stdout.trim());
    assert_eq!(path, folder.path().join("out/up.1.sm_90.cubin"));
    assert_eq!((std::fs::read(&path).unwrap(), extract().status), (cubin, 0));
    std::fs::write(&path, "edited").unwrap();
    assert_eq!((extract().status, std::fs::read(&path).unwrap()), (2, b"edited".to_vec()));
}

#[test]
fn the_json_of_diff_has_its_documented_keys() {
    let report = ptxlab(&format!("{STENCILS} --format json")).json();
    assert_eq!(report["schema_version"], 1);
    assert_eq!(
        report["baseline"],
        json!({"path": "stencil-base.fatbin", "sha256": "3c3a5a9eb576dd5815162f96dd399471e7b6a759b4e7844c4d7b67d187bb895f"})
    );
    let code = &report["architectures"]["sm_90"];
    let counts = ["baseline_functions", "candidate_functions", "unchanged_instruction_bodies"].map(|key| &code[key]);
    assert_eq!(counts, [6, 6, 3]);
    assert_eq!(code["replaced_functions"], json!(["_Z5churnPfi", "_Z3mixPj", "_Z5weighPf"]));
    let weigh = &code["functions"]["_Z5weighPf"];
    assert_eq!((&weigh["identical"], &weigh["reasons"]), (&json!(false), &json!(["constant_data"])));
    assert_ne!(weigh["baseline_fingerprint"], weigh["candidate_fingerprint"]);
    let spilling = json!({"registers": 32, "stack_bytes": 240, "static_shared_bytes": 0, "local_bytes": 0});
    assert_eq!(code["resources"]["candidate"]["_Z5churnPfi"], spilling);
    assert!(code["normalization"].is_string());
}

#[test]
fn fail_on_decides_the_status() {
    let reversed = "diff stencil-cand.fatbin stencil-base.fatbin";
    let kernels = "diff kernels-base.fatbin kernels-cand.fatbin";
    for (command, options, status) in [
        (STENCILS, "--kernel reverse", 0),
        (STENCILS, "--kernel mix", 1),
        (STENCILS, "--fail-on never", 0),
        (STENCILS, "--fail-on stack", 1),
        (STENCILS, "--fail-on registers,shared,occupancy", 0),
        (reversed, "--fail-on stack", 0),
        (reversed, "--fail-on registers", 1),
        (reversed, "--fail-on occupancy", 1),
        (kernels, "--fail-on shared", 1),
        // The new kernel's dynamic shared memory adds reserved bytes and padding to all the others.
        (kernels, "--fail-on shared --kernel same_", 0),
        (kernels, "--kernel added_kernel", 1),
    ] {
        assert_eq!(ptxlab(&format!("{command} {options}")).status, status, "{command} {options}");
    }
}

#[test]
fn ptx_decides_a_regression_only_without_machine_code() {
    let cubin = files::fatbin(files::CUBIN, 0, &fixture_bytes("tables.cubin"), 0);
    let build = |body: &str| {
        [&cubin[..], &files::fatbin(files::PTX, 0, &files::ptx(&format!(".entry k() {{ {body} }}")), 0)].concat()
    };
    let folder = folder([("base", build("ret;")), ("cand", build(".local .b8 scratch[64]; ret;"))]);
    assert_eq!(ptxlab_in(folder.path(), "diff base cand --fail-on stack").status, 0);
    assert_eq!(ptxlab_in(folder.path(), "diff base cand --fail-on stack --arch compute_90").status, 1);
}

/// stencil-base.json was written by version 0.1.0 and is never written again. If a change to the fingerprints breaks
/// this test, raise their version, and add a second report beside this one.
#[test]
fn a_stored_report_stands_in_for_its_binary() {
    assert_eq!(ptxlab("diff stencil-base.json stencil-base.fatbin").status, 0);
    let stored = ptxlab("diff stencil-base.json stencil-cand.fatbin --format json").json();
    let direct = ptxlab(&format!("{STENCILS} --format json")).json();
    assert_eq!(stored["architectures"], direct["architectures"]);
    assert_eq!(stored["baseline"]["sha256"], direct["baseline"]["sha256"]);
}

#[test]
fn a_stored_report_keeps_its_filter_and_its_fingerprint_version() {
    let narrow = ptxlab("inspect stencil-base.fatbin --format json --kernel reverse --arch sm_90").stdout;
    let folder = folder([
        ("old.json", narrow.replace("\"fingerprint_version\": 1", "\"fingerprint_version\": 0").into_bytes()),
        ("narrow.json", format!("\u{feff}{narrow}").into_bytes()),
        ("cand", fixture_bytes("stencil-cand.fatbin")),
    ]);
    assert_eq!(ptxlab_in(folder.path(), "diff narrow.json cand").status, 0);
    let old = ptxlab_in(folder.path(), "diff old.json cand");
    assert!(old.status == 1 && old.stdout.contains("fingerprints of another version"));
}

#[test]
fn markdown_for_thousands_of_kernels_fits_a_comment_and_starts_with_the_worst() {
    let module = |prefix: &str, body: &str| {
        let kernel = |name: String, body: &str| format!(".entry {name}_{}() {{ {body} }}\n", "x".repeat(300));
        let kernels = (0..3000).map(|n| kernel(format!("k{n}"), body) + &kernel(format!("{prefix}{n}"), "ret;"));
        files::ptx(&(kernels.collect::<String>() + &kernel("spills".into(), &body.replace("trap", ".local .b8 a[64]"))))
    };
    let folder = folder([("base", module("old", "ret;")), ("cand", module("new", "trap;"))]);
    for options in ["", " --show xxx"] {
        let text = ptxlab_in(folder.path(), &format!("diff base cand --format markdown{options}")).stdout;
        assert!(text.len() < 65_536 && text.contains("| compute_90 | 3001 | 3000 | 3000 | 0 |"));
        assert!(text.find("`spills_").unwrap() < text.find("`k0_").unwrap());
        assert_eq!(text.matches(" more; ").count(), 3);
        assert_eq!(text.matches("```").count() % 2, 0);
    }
}

#[test]
fn show_prints_the_ptx_that_differs() {
    let text = ptxlab(&format!("{STENCILS} --show mix --show weigh")).stdout;
    let signed: Vec<_> = text.lines().filter(|line| line.starts_with(['-', '+'])).collect();
    assert_eq!(signed, ["- mad.lo.s32 %r3, %r2, -1640531535, 17;", "+ mad.lo.s32 %r3, %r2, -1640531535, 19;"]);
    assert!(text.contains("compute_90: weigh(float*) has the same listing; changed: constant data."));
    assert!(text.contains("sm_90: mix(unsigned int*) is not shown: nvdisasm is not on PATH"));
}

#[test]
#[ignore = "needs nvdisasm"]
fn show_prints_the_machine_code_that_differs() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ptxlab"));
    let output = command.args(STENCILS.split(' ')).args(["--show", "mix"]).current_dir(fixture("")).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("- IMAD R5, R0, R5, 0x11 ;\n+ IMAD R5, R0, R5, 0x13 ;\n"));
}
