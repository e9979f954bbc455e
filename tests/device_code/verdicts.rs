//! What counts as a change, on real builds.

use std::collections::BTreeSet;

use ptxlab::diff::Reason;

use crate::{files, fixture_bytes, ptxlab, verdicts};

/// Checks each kernel against the verdict that its name starts with, and returns how many there were.
fn check_named(baseline: &[u8], candidate: &[u8]) -> usize {
    let mut checked = 0;
    for (architecture, name, reasons) in verdicts(baseline, candidate) {
        let expected: &[Reason] = match name.rsplit("::").next().unwrap() {
            // The other global is also other data, and PTX declares a shared array among its instructions.
            "instructions_other_global" => &[Reason::Instructions, Reason::ConstantData],
            "attributes_shared_size" if architecture == "compute_90" => &[Reason::Instructions, Reason::Attributes],
            name => match name.split('_').next().unwrap() {
                "same" => &[],
                "instructions" => &[Reason::Instructions],
                "data" => &[Reason::ConstantData],
                "callee" => &[Reason::Callee],
                "attributes" => &[Reason::Attributes],
                _ => continue,
            },
        };
        assert_eq!(reasons, expected, "{name} on {architecture}");
        checked += 1;
    }
    checked
}

/// Among them are shifted address slots, shifted offsets in bank 3, and pointers in initialisers.
#[test]
fn each_kernel_gets_the_verdict_in_its_name() {
    let (kernels, architectures) = (18, 5);
    let checked = check_named(&fixture_bytes("kernels-base.fatbin"), &fixture_bytes("kernels-cand.fatbin"));
    assert_eq!(checked, kernels * architectures);
}

#[test]
fn added_and_removed_kernels_are_named() {
    let report = ptxlab("diff kernels-base.fatbin kernels-cand.fatbin --format json").json();
    for architecture in ["sm_61", "sm_75", "sm_90", "sm_120", "compute_90"] {
        assert_eq!(report["architectures"][architecture]["added_functions"], serde_json::json!(["added_kernel"]));
        assert_eq!(report["architectures"][architecture]["removed_functions"], serde_json::json!(["removed_kernel"]));
    }
}

#[test]
fn a_new_constant_table_changes_nothing_in_either_direction() {
    let (without, with) = (fixture_bytes("tables-0.fatbin"), fixture_bytes("tables-1.fatbin"));
    let both = [verdicts(&without, &with), verdicts(&with, &without)].concat();
    assert_eq!(both.iter().filter(|(_, _, reasons)| reasons.is_empty()).count(), 2 * 5 * 5);
}

#[test]
fn an_edited_constant_changes_each_kind_of_reader() {
    for (architecture, name, reasons) in verdicts(&fixture_bytes("tables-0.fatbin"), &fixture_bytes("tables-2.fatbin"))
    {
        let is_reader = ["indexed", "generic_address", "neighbours"].contains(&name.as_str());
        assert_eq!(reasons, Vec::from_iter(is_reader.then_some(Reason::ConstantData)), "{name} on {architecture}");
    }
}

#[test]
fn callees_are_followed_in_linked_code() {
    assert_eq!(check_named(&fixture_bytes("linked-base.fatbin"), &fixture_bytes("linked-cand.fatbin")), 4);
}

#[test]
fn callees_are_followed_across_the_objects_of_an_archive() {
    let object = |name| files::elf(true, &[("__nv_relfatbin", &fixture_bytes(name))]);
    let baseline =
        files::archive(&[("caller.o", &object("caller.fatbin")), ("callee.o", &object("callee-base.fatbin"))]);
    let candidate =
        files::archive(&[("callee.o", &object("callee-cand.fatbin")), ("caller.o", &object("caller.fatbin"))]);
    assert_eq!(check_named(&baseline, &candidate), 4 * 2);
}

#[test]
fn copies_of_one_name_pair_by_their_code() {
    let module = |value: u32| files::ptx(&format!(".entry k() {{ .reg .b32 r; mov.b32 r, {value}; ret; }}"));
    let library = |values: &[u32]| -> Vec<u8> {
        values.iter().flat_map(|&value| files::fatbin(files::PTX, 0, &module(value), 0)).collect()
    };
    let reasons: Vec<_> = verdicts(&library(&[1, 2, 3]), &library(&[3, 4, 1])).into_iter().map(|v| v.2).collect();
    assert_eq!(reasons, [vec![], vec![Reason::Instructions], vec![]]);
    let report = crate::read(&library(&[1, 1, 2])).unwrap();
    assert_eq!(report.functions().map(|(_, key, _)| key).collect::<BTreeSet<_>>(), ["k", "k#2", "k#3"].into());
}

#[test]
fn lto_ir_is_compared_as_bytes_and_said_so() {
    let changed = ptxlab("diff lto-base.fatbin lto-cand.fatbin");
    assert_eq!(changed.status, 1);
    assert!(changed.stdout.contains("Compared as opaque bytes") && changed.stdout.contains("LTO IR"));
    let same = ptxlab("diff lto-base.fatbin lto-base.fatbin --format json");
    assert_eq!((same.status, &same.json()["architectures"]["lto_90"]["opaque"]["identical"]), (0, &true.into()));
}

#[test]
fn future_formats_are_opaque() {
    let mut cubin = fixture_bytes("tables.cubin");
    cubin[8] = 9;
    for (bytes, architecture) in [
        (files::fatbin(77, 0, b"future", 0), "kind77_90"),
        (files::fatbin(files::CUBIN, 0, &cubin, 0), "sm_90"),
        (files::fatbin(files::CUBIN, 0x4000, b"packed anew", 500), "sm_90"),
        (files::fatbin(files::PTX, 0, b".version 99.0 .target sm_90", 0), "compute_90"),
    ] {
        let report = crate::read(&bytes).unwrap();
        assert_eq!(report.architectures[&architecture.parse().unwrap()].opaque_images().count(), 1);
    }
}
