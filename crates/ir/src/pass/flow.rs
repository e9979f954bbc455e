//! Tidies the control flow.

use std::mem::take;

use crate::analysis::dominators::Walk;
use crate::{BlockData, Def, Ending, Function, Prim};

/// Folds constant branches, then drops and merges blocks. Says whether a branch was folded.
pub fn tidy(function: &mut Function) -> bool {
    let folded = fold_branches(function);
    keep_reachable(function);
    remove_trivial_params(function);
    merge_blocks(function);
    keep_reachable(function);
    folded
}

fn keep_reachable(function: &mut Function) {
    function.order = Walk::of(function).postorder;
    function.order.reverse();
}

fn fold_branches(function: &mut Function) -> bool {
    let mut folded = false;
    for position in 0..function.order.len() {
        let block = function.order[position];
        let Ending::Branch(condition) = function.blocks[block].ending else { continue };
        if let Some(holds) = function.as_constant(condition) {
            let edge = function.blocks[block].edges.swap_remove(usize::from(holds == 0));
            function.blocks[block].jump(edge.target, edge.args);
            folded = true;
        } else if let Some((Prim::NotPred, &[opposite])) = function.as_prim(condition) {
            function.blocks[block].ending = Ending::Branch(opposite);
            function.blocks[block].edges.reverse();
        }
    }
    folded
}

/// Replaces each block parameter that can only be one other value.
pub fn remove_trivial_params(function: &mut Function) {
    let incoming = function.incoming();
    let (mut order, mut changed) = (function.order.clone(), true);
    while take(&mut changed) {
        for &block in &order {
            for index in 0..function.blocks[block].params.len() {
                let param = function.blocks[block].params[index];
                if function.def(param) != Def::Param {
                    continue;
                }
                let args = incoming[block].iter().map(|&(source, edge)| {
                    let arg = function.blocks[source].edges[edge].args[index];
                    function.resolve(arg)
                });
                let mut others = args.filter(|&arg| arg != param);
                if let Some(only) = others.next().filter(|&first| others.all(|arg| arg == first)) {
                    function.alias(param, only);
                    changed = true;
                }
            }
        }
        // Joins settle from the first on, but nested loops from the innermost out.
        order.reverse();
    }
    function.retain_params(|function, param| function.def(param) == Def::Param);
    function.resolve_aliases();
}

/// Joins a block that has one way in to its predecessor, if that only jumps to it or it only jumps on.
fn merge_blocks(function: &mut Function) {
    let incoming = function.incoming();
    for &block in function.order.iter() {
        let mut data = take(&mut function.blocks[block]);
        let mut number = 0;
        while let Some(edge) = data.edges.get_mut(number) {
            let next = &mut function.blocks[edge.target];
            if incoming[edge.target].len() != 1 || !next.params.is_empty() {
                number += 1;
            } else if data.ending == Ending::Jump {
                let mut next = take(next);
                data.insts.append(&mut next.insts);
                (data.ending, data.edges, data.origin) = (next.ending, next.edges, next.origin);
            } else if next.insts.is_empty() && next.ending == Ending::Jump {
                *edge = take(next).edges.remove(0);
            } else {
                number += 1;
            }
        }
        function.blocks[block] = data;
    }
}

/// Ends a block after each instruction that can suspend, so that threads only ever wait between blocks.
pub fn split_after_suspensions(function: &mut Function) {
    for mut block in take(&mut function.order) {
        function.order.push(block);
        for inst in take(&mut function.blocks[block].insts) {
            let data = &mut function.blocks[block];
            data.insts.push(inst);
            if function.insts[inst].op.suspends() {
                let rest = BlockData {
                    ending: data.ending,
                    edges: take(&mut data.edges),
                    origin: data.origin,
                    ..Default::default()
                };
                let rest = function.blocks.push(rest);
                function.blocks[block].jump(rest, Vec::new());
                function.blocks[block].origin = function.insts[inst].origin;
                function.order.push(rest);
                block = rest;
            }
        }
    }
}
