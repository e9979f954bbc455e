//! Finds the volatile loads that poll: those that decide whether a loop around them goes on.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::{Address, Def, Function, InstData, Op, Order, Origin, Value};

fn is_volatile_load(inst: &InstData) -> bool {
    matches!(inst.op, Op::Load(access) if access.order == Order::Volatile)
}

/// The loops of `function` have been arranged.
pub fn loads(function: &Function) -> Vec<Origin> {
    if !function.body().any(is_volatile_load) {
        return Vec::new();
    }
    let (positions, arguments) = (function.positions(), function.arguments_by_param());
    let mut defined_at = SecondaryMap::<Value, usize>::new();
    for (position, data) in function.order.iter().map(|&block| &function.blocks[block]).enumerate() {
        let results = data.insts.iter().flat_map(|&inst| &function.insts[inst].results);
        data.params.iter().chain(results).for_each(|&value| defined_at[value] = position);
    }
    let targets =
        |position: usize| function.blocks[function.order[position]].edges.iter().map(|edge| positions[edge.target]);

    let mut polling = Vec::new();
    for end in 0..function.order.len() {
        let Some(start) = targets(end).filter(|&start| start <= end).min() else { continue };
        let inside = start..=end;
        let exits = inside.clone().filter(|&position| targets(position).any(|target| !inside.contains(&target)));
        let mut stack: Vec<_> =
            exits.filter_map(|position| function.blocks[function.order[position]].ending.selector()).collect();
        let mut seen = EntitySet::new();
        while let Some(value) = stack.pop() {
            match function.def(value) {
                _ if !inside.contains(&defined_at[value]) || !seen.insert(value) => {}
                Def::Result(inst) if is_volatile_load(&function.insts[inst]) => polling.push(&function.insts[inst]),
                Def::Result(inst) => stack.extend(&function.insts[inst].args),
                Def::Param => stack.extend(&arguments[value]),
                Def::Const(_) | Def::Alias(_) => {}
            }
        }
    }
    // Compilers peel the first round off such a loop, so every load from the same address counts.
    let place = |inst: &InstData| {
        let access = inst.op.access().expect("a load");
        (access.offset, access.index_offset, Address::split(&inst.args).0.operands()[1..].to_vec())
    };
    let polled: rustc_hash::FxHashSet<_> = polling.into_iter().map(place).collect();
    function
        .body()
        .filter(|inst| is_volatile_load(inst) && polled.contains(&place(inst)))
        .map(|inst| inst.origin)
        .collect()
}
