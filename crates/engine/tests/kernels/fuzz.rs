//! No mutation of a good kernel may crash the compiler or the engine, or touch the host's memory.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use crate::case::{Case, Patience, engines};
use crate::rng::Rng;
use crate::{files, forms, random};

pub fn count(default: usize) -> usize {
    std::env::var("PTXLAB_FUZZ_CASES").map_or(default, |count| count.parse().unwrap())
}

fn words(text: &str) -> Vec<&str> {
    text.split_inclusive(|c: char| !c.is_ascii_alphanumeric()).collect()
}

#[test]
fn mutated_kernels_fail_cleanly() {
    let forms = forms::cases().into_iter().step_by(16);
    let programs = (0..40).map(random::program).filter(|case| case.grid[0] < 100);
    let seeds: Vec<Case> =
        files::cases().into_iter().filter(|case| case.grid[0] < 100).chain(programs).chain(forms).collect();
    let (engines, mut rng) = (engines(), Rng(7));
    let mut ran = 0;
    for round in 0..count(4000) {
        let (seed, donor) = (&seeds[round % seeds.len()], &seeds[rng.below(seeds.len() as u64) as usize]);
        let mut mutated = words(&seed.ptx);
        let others = if round % 3 == 0 { words(&donor.ptx) } else { mutated.clone() };
        // A word is mostly replaced by one that ends alike, which keeps the syntax and so gets to the later stages.
        let place = rng.below(mutated.len() as u64) as usize;
        let alike: Vec<_> =
            others.iter().copied().filter(|word| word.chars().last() == mutated[place].chars().last()).collect();
        mutated[place] = if alike.is_empty() || round % 7 == 0 {
            rng.pick(&["", "4294967295,", "-1;", "_,", "0"])
        } else {
            rng.pick(&alike)
        };
        let case = Case { ptx: mutated.concat(), ..seed.clone() };
        let engine = &engines[round % engines.len()].1;
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            case.run_watched(engine, &mut Patience(Duration::from_millis(50))).is_ok()
        }));
        ran += usize::from(outcome.unwrap_or_else(|_| panic!("round {round} crashed, on a mutation of {}", case.name)));
    }
    assert!(ran > count(4000) / 20, "only {ran} mutations ran to their end");
}
