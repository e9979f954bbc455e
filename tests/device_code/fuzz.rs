//! Mutated files get a report or an error, and never a panic. `PTXLAB_FUZZ_ROUNDS` makes the run longer.

use ptxlab::diff::Diff;
use ptxlab::inspect::{self, Launch, Options};

use crate::support::Random;
use crate::{files, fixture, fixture_bytes, folder};

/// Packed entries would rarely survive a mutation, so each image is also a seed of its own.
fn seeds() -> Vec<Vec<u8>> {
    let fatbin = fixture_bytes("callee-base.fatbin");
    let library = files::elf(false, &[(".nv_fatbin", &fatbin), (".rodata", &fatbin)]);
    let mut seeds = vec![
        fixture_bytes("tables-0.fatbin"),
        fixture_bytes("stencil-base.json"),
        files::dll(b".nv_fatb", &fatbin),
        files::archive(&[("a.o", &library), ("b.o", &fatbin)]),
        files::wheel(&[("a.so", &library)]),
    ];
    for name in ["kernels-cand.fatbin", "caller.fatbin", "callee-base.fatbin", "linked-base.fatbin"] {
        let images = tempfile::tempdir().unwrap();
        let report = inspect::read(&fixture(name), &Options::default()).unwrap();
        for path in inspect::extract(&report, images.path()).unwrap() {
            let bytes = std::fs::read(&path).unwrap();
            // In a fatbin, PTX bodies reach the normaliser without being parsed first.
            let is_ptx = path.extension().is_some_and(|extension| extension == "ptx");
            seeds.push(if is_ptx { files::fatbin(files::PTX, 0, &bytes, 0) } else { bytes });
        }
    }
    seeds
}

#[test]
fn mutated_files_never_panic() {
    let rounds = std::env::var("PTXLAB_FUZZ_ROUNDS").map_or(150, |rounds| rounds.parse().unwrap());
    let mut random = Random(1);
    for seed in seeds() {
        let folder = folder([("input", &seed)]);
        let path = folder.path().join("input");
        let original = inspect::read(&path, &Options::default()).unwrap();
        let mut refused = 0;
        for _ in 0..rounds {
            let mut bytes = seed.clone();
            (0..1 + random.below(6)).for_each(|_| random.mutate(&mut bytes));
            std::fs::write(&path, &bytes).unwrap();
            match inspect::read(&path, &Options::default()) {
                Ok(mut report) => {
                    report.demangle();
                    report.estimate_occupancy(Launch::default());
                    assert!(!Diff::new(&report, &report).has_changes());
                    serde_json::to_vec(&Diff::new(&original, &report)).unwrap();
                }
                Err(error) => {
                    assert!(error.to_string().starts_with(&*path.to_string_lossy()), "{error}");
                    refused += 1;
                }
            }
        }
        assert!(refused > 0, "the mutations reach nothing that is checked");
    }
}
