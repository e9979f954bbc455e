//! Makes docs/support.md from the code. After a change, `BLESS=1 cargo test --lib support` rewrites it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{env, fs};

use super::table::{self, Table};
use super::{driver, runtime};

/// The first family with a word that is in a function's name takes it.
const FAMILIES: &[(&str, &[&str])] = &[
    ("Graphics and other processes", &["Graphics", "GL", "VDPAU", "External", "Ipc", "Checkpoint"]),
    ("Graphs and capture", &["Graph", "Capture", "Capturing", "UserObject"]),
    ("Textures, surfaces and arrays", &["Tex", "Surf", "Array", "Channel", "Ato", "toA"]),
    ("Copies and memsets", &["Memcpy", "Memset"]),
    ("Memory", &["Mem", "alloc", "Alloc", "Free", "HostRe", "HostUn", "HostGet", "Pointer", "Multicast"]),
    ("Streams and events", &["Stream", "Event", "HostFunc"]),
    ("Code and launches", &["Module", "Library", "Link", "Func", "Kernel", "Launch", "Occupancy", "Symbol", "Param"]),
    ("Devices, contexts and errors", &[""]),
];

fn names(tables: &'static [Table]) -> BTreeSet<&'static str> {
    table::rows(tables).filter(|row| !row.symbol.starts_with("__")).map(|row| row.base()).collect()
}

fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(" ")
}

fn api(title: &str, present: BTreeSet<&str>, all_others: BTreeSet<&str>) -> String {
    let mut families: BTreeMap<usize, [Vec<&str>; 2]> = BTreeMap::new();
    for &name in present.union(&all_others) {
        let family = FAMILIES.iter().position(|(_, words)| words.iter().any(|word| name.contains(word))).unwrap();
        families.entry(family).or_default()[usize::from(!present.contains(name))].push(name);
    }
    let (count, all) = (present.len(), present.union(&all_others).count());
    let mut text =
        format!("## {title}\n\n{count} of {all} functions.\n\n| Family | Supported | Not supported |\n|---|---|---|\n");
    for (family, [supported, lacking]) in families {
        text += &format!("| {} | {} | {} |\n", FAMILIES[family].0, listed(supported), listed(lacking));
    }
    text + "\n"
}

/// From the arms of the two `match`es that choose an instruction's lowering.
fn instructions(lowering: &str) -> String {
    let (mut lists, mut pending) = ([BTreeSet::new(), BTreeSet::new()], Vec::new());
    for line in lowering.lines().map(str::trim_start).filter(|line| line.starts_with(['"', '|'])) {
        let (pattern, body) = line.split_once("=>").unzip();
        pending.extend(pattern.unwrap_or(line).split('"').skip(1).step_by(2));
        if let Some(body) = body {
            lists[usize::from(!body.contains("Self::"))].extend(pending.drain(..));
        }
    }
    let [supported, lacking] = lists;
    let lacking = listed(lacking.difference(&supported).copied());
    format!(
        "## PTX instructions\n\n| Supported | Not supported |\n|---|---|\n| {} | {lacking} |\n\n",
        listed(supported)
    )
}

/// A pinned client's line ends in a comment that says what it needs.
fn clients(requirements: &str) -> String {
    let rows = requirements.lines().filter_map(|line| {
        let (pin, note) = line.split_once("  # ")?;
        let (name, version) = pin.split_once("==")?;
        Some(format!("| {name} | {version} | {note} |\n"))
    });
    let cudarc = "| cudarc | 0.19.10 | Give it PTX, as its NVRTC wrapper does. |\n";
    format!("## Clients\n\n| Client | Tested version | Notes |\n|---|---|---|\n{}{cudarc}\n", rows.collect::<String>())
}

#[test]
fn the_page_is_up_to_date() {
    let path = |file: &str| Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    let read = |file: &str| fs::read_to_string(path(file)).unwrap_or_default();
    let page = [
        "# What `ptxlab exec` supports\n\n\
         Generated from the code by `BLESS=1 cargo test --lib support`. A function's `_v2` \
         and per-thread forms go with it.\n\
         Using anything that is not supported prints its name and keeps `exec` from exiting with 0.\n\n"
            .to_owned(),
        clients(&read("tests/clients/requirements.txt")),
        api("Runtime API", names(runtime::TABLES), names(&[runtime::MISSING])),
        api("Driver API", names(driver::TABLES), names(&[driver::MISSING])),
        instructions(&read("crates/ir/src/lower/instructions/mod.rs")),
    ];
    let page = format!("{}\n", page.concat().trim_end());
    if env::var_os("BLESS").is_some() {
        fs::write(path("docs/support.md"), &page).unwrap();
    }
    assert!(read("docs/support.md") == page, "docs/support.md is out of date; run `BLESS=1 cargo test --lib support`");
}
