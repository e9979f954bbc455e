//! Checks that a function is well-formed:
//!
//! - Each value that is read is a constant, or is defined where it dominates the read.
//! - A primitive has operands and a result of the types that the table gives.
//! - The parts of an address have the widths that [`Address`] needs.
//! - An ending has the right number of edges, and each passes a value of the right type to each parameter.

use cranelift_entity::SecondaryMap;

use crate::analysis::dominators::Dominators;
use crate::{Address, Block, Ending, Function, InstData, Op, Type, Value, Widen};

/// Panics with the printed function if `pass` left it ill-formed.
pub fn verify(function: &Function, pass: &str) {
    if let Err(place) = check(function) {
        panic!("the IR is ill-formed after {pass}, at {place}\n{function}");
    }
}

fn check(function: &Function) -> Result<(), String> {
    let dominators = Dominators::new(function);
    let mut defined_in = SecondaryMap::<Value, Option<Block>>::new();
    for (index, &block) in dominators.reverse_postorder().iter().enumerate() {
        let data = &function.blocks[block];
        let available = |defined_in: &SecondaryMap<Value, Option<Block>>, value| {
            function.as_constant(value).is_some() || defined_in[value].is_some_and(|at| dominators.dominates(at, block))
        };
        data.params.iter().for_each(|&param| defined_in[param] = Some(block));
        let prologues = function.launch_prologue.iter().chain(&function.block_prologue).filter(|_| index == 0);
        for &inst in prologues.chain(&data.insts) {
            let inst_data = &function.insts[inst];
            if !inst_data.args.iter().all(|&arg| available(&defined_in, arg)) || !well_typed(function, inst_data) {
                return Err(function.describe(inst));
            }
            inst_data.results.iter().for_each(|&result| defined_in[result] = Some(block));
        }
        let edges_fit = match data.ending {
            Ending::Jump => data.edges.len() == 1,
            Ending::Branch(condition) => data.edges.len() == 2 && function.ty(condition) == Type::Pred,
            Ending::Switch(index) => function.ty(index) == Type::B32,
            _ => data.edges.is_empty(),
        };
        let types = |values: &[Value]| values.iter().map(|&value| function.ty(value)).collect::<Vec<_>>();
        let args_fit = data.edges.iter().all(|edge| types(&edge.args) == types(&function.blocks[edge.target].params));
        if !edges_fit || !args_fit || !data.ending_uses().all(|value| available(&defined_in, value)) {
            return Err(format!("the end of {block}"));
        }
    }
    Ok(())
}

fn well_typed(function: &Function, inst: &InstData) -> bool {
    let types: Vec<_> = inst.args.iter().map(|&arg| function.ty(arg)).collect();
    if let Op::Prim(prim) = inst.op {
        let (operands, result) = prim.signature();
        return operands.into_iter().flatten().eq(types) && function.ty(inst.results[0]) == result;
    }
    inst.op.access().is_none_or(|access| {
        let (address, data) = Address::split(&types);
        let index = if access.widen == Widen::No { Type::B64 } else { Type::B32 };
        // In a checked kernel the shadows follow.
        let data = &data[..data.len().min(access.count.into())];
        let element = if access.element_size == 8 { Type::B64 } else { Type::B32 };
        address.operands() == [Type::Pred, Type::B64, Type::B64, Type::B32, index]
            && data.iter().all(|&ty| ty == element)
    })
}
