//! Occupancy against the answers of the toolkit's `cuda_occupancy.h`.

use ptxlab_binary::occupancy::{Block, Limit, occupancy};

#[test]
fn blocks_and_limits_equal_the_toolkits() {
    let by_bit = [Limit::Warps, Limit::Registers, Limit::Shared, Limit::Blocks, Limit::Barriers];
    for row in include_str!("data/occupancy.tsv").lines().skip(1) {
        let numbers: Vec<u32> = row.split('\t').map(|number| number.parse().unwrap()).collect();
        let [sm, threads, registers, shared, barriers, blocks, mask] = numbers[..] else { panic!("{row}") };
        let result = occupancy(sm, Block { threads, registers, shared_bytes: shared.into(), barriers }).unwrap();
        assert_eq!(result.blocks, blocks, "{row}");
        let limits: Vec<_> = (0..5).filter(|bit| mask >> bit & 1 == 1).map(|bit| by_bit[bit]).collect();
        // Where barriers are the tightest limit, the toolkit also keeps naming the next tightest.
        let expected = if result.limits == [Limit::Barriers] { &limits[limits.len() - 1..] } else { &limits };
        assert_eq!(result.limits, expected, "{row}");
    }
}

#[test]
fn an_unknown_architecture_has_no_answer() {
    assert_eq!(occupancy(990, Block { threads: 256, registers: 32, ..Block::default() }), None);
}
