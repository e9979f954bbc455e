//! Joins two integer primitives into one where the engine has it, which saves a trip through the register file.

use cranelift_entity::SecondaryMap;
use smallvec::{SmallVec, smallvec};

use crate::{Block, Function, Op, Prim, Shape, Type, Value};

pub fn run(function: &mut Function) {
    let mut uses = SecondaryMap::<Value, u32>::new();
    let mut defined_in = SecondaryMap::<Value, Option<Block>>::new();
    function.map_uses(|_, _, value| {
        uses[value] += 1;
        value
    });
    for position in 0..function.order.len() {
        let block = function.order[position];
        for index in 0..function.blocks[block].insts.len() {
            let inst = function.blocks[block].insts[index];
            let data = &function.insts[inst];
            let (Op::Prim(prim), &[a, b]) = (data.op, &data.args[..]) else { continue };
            let result = data.results[0];
            let shape = function.shapes[result];
            // The inner operation must vanish, and must not have been cheaper where it was.
            let absorbable =
                |value| uses[value] == 1 && defined_in[value] == Some(block) && function.shapes[value] == shape;
            let absorb =
                |inner: Value, other: Value| match (prim, function.as_prim(inner).filter(|_| absorbable(inner))?) {
                    (Prim::Add32, (Prim::Mul32, &[x, y])) => Some((Prim::Mad32, smallvec![x, y, other])),
                    (Prim::Xor32, (Prim::Xor32, &[x, y])) => Some((Prim::XorXor32, smallvec![x, y, other])),
                    _ => None,
                };
            let combined = absorb(a, b).or_else(|| absorb(b, a));
            if let Some((prim, args)) = combined.or_else(|| widening_product(function, prim, a, b)) {
                let data = &mut function.insts[inst];
                (data.op, data.args) = (Op::Prim(prim), args);
            }
            defined_in[result] = Some(block);
        }
    }
}

/// A 64-bit product of two extended words, or of one and a constant that fits a word.
fn widening_product(function: &mut Function, prim: Prim, a: Value, b: Value) -> Option<(Prim, SmallVec<[Value; 6]>)> {
    let (extend, &[x]) = function.as_prim(a).filter(|_| function.shapes[a] == Shape::Varying)? else { return None };
    let wide = match extend {
        Prim::ZeroExtend => Prim::MulWideU,
        Prim::SignExtend => Prim::MulWideS,
        _ => return None,
    };
    let factor = match (prim, function.as_constant(b), function.as_prim(b)) {
        (Prim::Mul64, _, Some((other, &[y]))) if other == extend => return Some((wide, smallvec![x, y])),
        (Prim::Mul64, Some(factor), _) => factor,
        (Prim::Shl64, Some(shift @ ..31), _) => 1 << shift,
        _ => return None,
    };
    (extend.eval([factor, 0, 0]) == factor).then(|| (wide, smallvec![x, function.constant(Type::B32, factor)]))
}
