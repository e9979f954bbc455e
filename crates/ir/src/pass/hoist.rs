//! Moves what does not change within a launch or a block of threads to the prologues.

use crate::analysis::shape::Rules;
use crate::{Function, Shape};

/// Each hoisted pattern keeps a register for the whole launch.
const MAX_PATTERNS: usize = 1024;

pub fn run(function: &mut Function, rules: Rules) {
    let mut patterns = 0;
    for &block in &function.order {
        function.blocks[block].insts.retain(|&inst| {
            let data = &function.insts[inst];
            let mut shape = rules.of_results(data, |value| function.shapes[value]);
            patterns += usize::from(shape == Shape::Pattern);
            if shape == Shape::Pattern && patterns > MAX_PATTERNS && !data.args.is_empty() {
                shape = Shape::Varying;
            }
            data.results.iter().for_each(|&result| function.shapes[result] = shape);
            match shape {
                Shape::Launch | Shape::Pattern => function.launch_prologue.push(inst),
                Shape::Block => function.block_prologue.push(inst),
                Shape::Uniform | Shape::Varying => {}
            }
            !shape.is_invariant()
        });
    }
}
