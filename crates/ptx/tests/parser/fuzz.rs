//! Seeded mutation fuzzing. `PTXLAB_FUZZ_CASES=1000000 cargo test -p ptxlab-ptx fuzz` runs it for longer.

use std::panic::catch_unwind;

use fastrand::Rng;
use ptxlab_ptx::{Statement, demangle};

use crate::{SAMPLE, parse_all};

const DEFAULT_CASES: u64 = 20_000;

/// What the sample lacks: edge values, and the starts and ends of things.
const FRAGMENTS: &str = "{ } ( ) [ ] < > , ; : :: . .. \" /* */ // # #1 @ @@DWARF \n \r \0 é \u{feff} _ % $ - ! ~ ? | << / = [] \
    0 0x 0f 0d 1e+ .5 4294967295 4294967296 0x80000000 9223372036854775808 0xffffffffffffffff (.s64) /-1 \
    .align .v4 .b128 .pred .extern .func .entry .alias .nv_intermediate_source_section{ .source_begin generic( WARP_SZ";

fn cases() -> u64 {
    std::env::var("PTXLAB_FUZZ_CASES").map_or(DEFAULT_CASES, |cases| cases.parse().expect("a number of cases"))
}

fn mutate(original: &str, seed: u64) -> Vec<u8> {
    let mut rng = Rng::with_seed(seed);
    let fragments: Vec<_> = FRAGMENTS.split(' ').collect();
    let mut bytes = original.as_bytes().to_vec();
    for _ in 0..rng.usize(1..=3) {
        let start = rng.usize(..=bytes.len());
        let removed = match rng.u8(..16) {
            0 => bytes.len(),
            1..8 => 0,
            _ => rng.usize(..8),
        };
        let inserted = match rng.u8(..4) {
            0 => Vec::new(),
            1 => vec![rng.u8(..)],
            2 => original.bytes().skip(rng.usize(..original.len())).take(rng.usize(..60)).collect(),
            _ => fragments[rng.usize(..fragments.len())].into(),
        };
        bytes.splice(start..bytes.len().min(start + removed), inserted);
    }
    bytes
}

/// Checks what callers rely on, and returns whether the text parsed.
fn check(bytes: &[u8]) -> bool {
    let module = match parse_all(bytes) {
        Ok(module) => module,
        Err(error) => {
            let (shown, lines) = (error.to_string(), bytes.split(|&byte| byte == b'\n').count());
            assert!((1..=lines).contains(&(error.location().line as usize)), "{shown}");
            assert!(shown.len() < 2000 && !shown.contains(|c: char| c.is_control() && c != '\n'), "{shown:?}");
            return false;
        }
    };
    for variable in &module.variables {
        assert!(variable.align.is_power_of_two());
        assert!(variable.init.len() as u64 * u64::from(variable.ty.bits() / 8) <= variable.size());
    }
    for function in module.functions.iter().filter(|function| function.body.is_some()) {
        assert_eq!(module.source.slice(function.span), function.name);
        assert!(function.params.iter().map(|param| param.size()).sum::<u64>() <= function.param_layout().1);
        let mut depth = 0u32;
        for statement in module.body(function).unwrap().statements {
            match statement {
                Statement::Open => depth += 1,
                Statement::Close => depth = depth.checked_sub(1).unwrap(),
                Statement::Instruction(it) => assert!(module.source.slice(it.span).starts_with(it.opcode)),
                _ => {}
            }
        }
        assert_eq!(depth, 0);
    }
    true
}

#[test]
fn mutated_modules_parse_or_get_a_sound_error() {
    let parses = |&seed: &u64| catch_unwind(|| check(&mutate(SAMPLE, seed))).unwrap_or_else(|_| panic!("seed {seed}"));
    let parsed = (0..cases()).filter(parses).count() as u64;
    assert!((cases() / 20..cases() / 2).contains(&parsed), "{parsed} parsed: the mutations are too harsh or too mild");
}

#[test]
fn mutated_names_demangle_or_stay() {
    for seed in 0..cases() {
        let bytes = mutate("_ZN3cub6detail4scanINS0_6policyIiLi128EEEPKfN4cuda3std4plusIvEEEEvT0_PNT_4typeET1_", seed);
        let name = String::from_utf8_lossy(&bytes);
        let readable = demangle(&name);
        assert!(readable == name || name.starts_with("_Z") && !readable.is_empty(), "seed {seed}");
    }
}
