//! Drops instructions, block parameters and results of atomics that nothing needs.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::{Block, Def, Function, Op, Value};

pub fn run(function: &mut Function) {
    let incoming = function.incoming();
    let mut param_places = SecondaryMap::<Value, (Block, u32)>::new();
    let mut stack: Vec<Value> = Vec::new();
    for &block in &function.order {
        let data = &function.blocks[block];
        data.params.iter().zip(0..).for_each(|(&param, index)| param_places[param] = (block, index));
        stack.extend(data.ending.selector());
    }
    stack.extend(function.body().filter(|inst| inst.op.has_effect()).flat_map(|inst| &inst.args));

    let mut needed = EntitySet::with_capacity(function.values().len());
    while let Some(value) = stack.pop() {
        match function.def(value) {
            _ if !needed.insert(value) => {}
            Def::Result(inst) => stack.extend(&function.insts[inst].args),
            Def::Param => {
                let (block, index) = param_places[value];
                let edges = incoming[block].iter().map(|&(source, edge)| &function.blocks[source].edges[edge]);
                stack.extend(edges.map(|edge| edge.args[index as usize]));
            }
            Def::Const(_) | Def::Alias(_) => {}
        }
    }

    function.retain_params(|_, param| needed.contains(param));
    for &block in &function.order {
        function.blocks[block].insts.retain(|&inst| {
            let data = &mut function.insts[inst];
            let used = data.results.iter().any(|&result| needed.contains(result));
            if !used && matches!(data.op, Op::Atomic(..)) {
                data.results.clear();
            }
            used || data.op.has_effect()
        });
    }
}
