//! Loads with indices that come from memory, in the patterns that have paths of their own, up to an array's ends.

use crate::case::{Case, HEADER, engines};
use crate::rng::Rng;

const THREADS: usize = 250;
const ROUNDS: usize = 32;
/// The input's 64-bit words. It starts with the indices, and all of it is the array.
const WORDS: usize = 8192;
/// An index that says not to load.
const SKIP: i32 = i32::MIN;

/// Indices count from the middle of the array.
fn case(size: usize, indices: &[i32]) -> Case {
    let ptx = format!(
        "{HEADER}.entry test(.param .u64 output, .param .u64 input) {{
            .reg .pred p; .reg .b32 i, index; .reg .b64 out, in, at, value;
            ld.param.u64 out, [output]; ld.param.u64 in, [input]; mov.u32 i, %tid.x;
        again:
            mad.wide.u32 at, i, 4, in; ld.global.u32 index, [at];
            setp.ne.s32 p, index, {SKIP}; mov.b64 value, 0;
            mad.wide.s32 at, index, {size}, in; @p ld.global.u{} value, [at + {}];
            mad.wide.u32 at, i, 8, out; st.global.u64 [at], value;
            add.u32 i, i, {THREADS}; setp.lt.u32 p, i, {}; @p bra again;
        }}",
        8 * size,
        4 * WORDS,
        indices.len()
    );
    let mut rng = Rng(2);
    let mut input: Vec<u64> = (0..WORDS).map(|_| rng.next()).collect();
    bytemuck::cast_slice_mut(&mut input)[..indices.len()].copy_from_slice(indices);
    Case { input: input.into(), output_words: indices.len(), ..Case::new("indexing", ptx, THREADS as u32) }
}

/// Each round rises at its own rate, and is clamped to `-half..half`.
fn indices(rng: &mut Rng, half: i32) -> Vec<i32> {
    let mut indices = Vec::new();
    for _ in 0..ROUNDS {
        let start = rng.pick(&[-half - 20, -100, half - 260, half - 100]);
        let (quarters, rarity) = (rng.pick(&[0, 2, 4, 4, 4, 8, 9]), rng.pick(&[3, 40, 1000]));
        indices.extend((0..THREADS as i32).map(|lane| match rng.below(2 * rarity) {
            0 => SKIP,
            1 if lane >= 16 => rng.below(2 * half as u64) as i32 - half,
            _ => (start + lane * quarters / 4).clamp(-half, half - 1),
        }));
    }
    indices
}

#[test]
fn loads_give_the_indexed_elements_and_stop_at_the_ends() {
    let (engines, mut rng) = (engines(), Rng(3));
    for size in [1, 2, 4, 8] {
        let half = (4 * WORDS / size) as i32;
        let mut indices = indices(&mut rng, half);
        let good = case(size, &indices);
        let bytes: &[u8] = bytemuck::cast_slice(&good.input);
        let element = |index: i32| {
            let bytes = &bytes[(index + half) as usize * size..][..size];
            bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
        };
        let expected: Vec<_> = indices.iter().map(|&index| if index == SKIP { 0 } else { element(index) }).collect();
        for (options, engine) in &engines {
            assert!(good.run(engine).unwrap() == expected, "elements of {size} bytes with {options:?}");
        }

        for outside in [half, -half - 1] {
            let last_round = &mut indices[(ROUNDS - 1) * THREADS..];
            last_round.fill(outside.clamp(-half, half - 1));
            last_round[100] = outside;
            for (_, engine) in &engines {
                let message = case(size, &indices).run(engine).unwrap_err().to_string();
                assert!(message.contains("illegal read") && message.contains("thread (100, 0, 0)"), "{message}");
            }
        }
    }
}
