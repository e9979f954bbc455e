//! Gives each thread its own copy of a value that it takes out of a loop which threads leave at different times.

use cranelift_entity::SecondaryMap;

use crate::analysis::divergence::Divergence;
use crate::{Function, Inst, Op, Origin, Shape, Value};

/// Varying values get a copy too, so that the address pass does not look through them for uniform parts.
pub fn insert(function: &mut Function, divergence: &Divergence) {
    let mut spreads = SecondaryMap::<Value, Option<Inst>>::new();
    function.map_uses(|function, position, value| {
        if !divergence.escapes(value, position) {
            return value;
        }
        let ty = function.ty(value);
        let spread =
            *spreads[value].get_or_insert_with(|| function.new_inst(Op::Spread, &[value], &[ty], Origin::default()));
        let copy = function.insts[spread].results[0];
        function.shapes[copy] = Shape::Varying;
        copy
    });
    for &block in &function.order {
        let data = &mut function.blocks[block];
        let mut insts: Vec<_> = data.params.iter().filter_map(|&param| spreads[param]).collect();
        for &inst in &data.insts {
            insts.push(inst);
            insts.extend(function.insts[inst].results.iter().filter_map(|&result| spreads[result]));
        }
        data.insts = insts;
    }
}

/// Removes the copies of values that are varying anyway.
pub fn remove_needless(function: &mut Function) {
    for position in 0..function.order.len() {
        let block = function.order[position];
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        insts.retain(|&inst| {
            let data = &function.insts[inst];
            let needless = data.op == Op::Spread && function.shapes[data.args[0]].is_varying();
            if needless {
                function.alias(data.results[0], data.args[0]);
            }
            !needless
        });
        function.blocks[block].insts = insts;
    }
    function.resolve_aliases();
}
