//! Folds constants, applies the identities of `algebra`, and computes equal pure values once.

use rustc_hash::FxHashMap;

use super::algebra::{self, Rewrite};
use crate::analysis::bounds::Bounds;
use crate::analysis::dominators::Dominators;
use crate::{Block, Function, Inst, Op, Options, Value};

pub fn run(function: &mut Function, options: Options) {
    let dominators = Dominators::new(function);
    let mut bounds = Bounds::new(options);
    let mut seen = FxHashMap::<_, (Block, Value)>::default();
    for &block in dominators.reverse_postorder() {
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        insts.retain(|&inst| {
            function.map_args(inst, Function::resolve);
            let mut replacement = rewrite(function, &bounds, inst);
            let data = &function.insts[inst];
            if replacement.is_none() && data.op.is_pure() {
                let result = data.results[0];
                let args = [0, 1, 2].map(|index| data.args.get(index).copied());
                let earlier = seen.entry((data.op, args, function.ty(result), data.fusable)).or_insert((block, result));
                if !dominators.dominates(earlier.0, block) {
                    *earlier = (block, result);
                }
                replacement = Some(earlier.1).filter(|&earlier| earlier != result);
            }
            match replacement {
                Some(value) => function.alias(data.results[0], value),
                None => bounds.visit(function, inst),
            }
            replacement.is_none()
        });
        function.blocks[block].insts = insts;
    }
    function.resolve_aliases();
}

/// Rewrites `inst` in place as far as it goes, or gives the value that it equals.
fn rewrite(function: &mut Function, bounds: &Bounds, inst: Inst) -> Option<Value> {
    loop {
        let Op::Prim(prim) = function.insts[inst].op else { return None };
        let mut args = function.insts[inst].args.clone();
        let constants = [0, 1, 2].map(|index| args.get(index).map_or(Some(0), |&arg| function.as_constant(arg)));
        if let [Some(a), Some(b), Some(c)] = constants {
            return Some(function.constant(prim.signature().1, prim.eval([a, b, c])));
        }
        if prim.commutes() && (constants[0].is_some(), args[0]) > (constants[1].is_some(), args[1]) {
            args.swap(0, 1);
            function.insts[inst].args.swap(0, 1);
        }
        match algebra::rewrite(function, bounds, prim, &args)? {
            Rewrite::Value(value) => return Some(value),
            Rewrite::Prim(prim, args) => {
                let data = &mut function.insts[inst];
                (data.op, data.args) = (Op::Prim(prim), args);
            }
        }
    }
}
