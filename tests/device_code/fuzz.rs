//! Mutated files get a report or an error, and never a panic. `PTXLAB_FUZZ_ROUNDS` makes the run longer.

use ptxlab::diff::Diff;
use ptxlab::inspect::{self, Launch, Options};

use crate::{files, fixture, fixture_bytes, folder};

/// SplitMix64
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % limit as u64) as usize
    }

    fn mutate(&mut self, bytes: &mut [u8]) {
        let at = self.below(bytes.len());
        let extremes = [0, 1, 0x7fff_ffff, u32::MAX.into(), i64::MAX as u64, u64::MAX, bytes.len() as u64];
        let (at, patch) = match self.below(5) {
            0 => (at, vec![bytes[at] ^ 1 << self.below(8)]),
            1 => (at, vec![self.below(256) as u8]),
            2 => (at & !3, extremes[self.below(extremes.len())].to_le_bytes()[..4 << self.below(2)].to_vec()),
            3 => (at, ["é", "/*", "//", "\"", "<", ":", ";", ".", "99999999999"][self.below(9)].into()),
            _ => (at, bytes[self.below(bytes.len())..].iter().copied().take(1 + self.below(32)).collect()),
        };
        bytes[at..].iter_mut().zip(patch).for_each(|(byte, new)| *byte = new);
    }
}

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
