//! Finds the pointers that a kernel stores through. What it only reads cannot be raced on, and needs no records.

use cranelift_entity::EntitySet;
use ptxlab_ptx::Space;

use crate::{Address, Def, Function, Op, Prim, Value};

/// A value that may be a pointer into global memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoreBase {
    /// The 8 bytes at this offset of the kernel's parameters.
    Param(u32),
    /// A constant, such as the address of a variable.
    Constant(u64),
}

/// Adds those of `function`, which the passes have not seen, to `bases`. Gives none if it may store anywhere.
pub fn bases(function: &Function, mut bases: Vec<StoreBase>) -> Option<Vec<StoreBase>> {
    use Prim::*;
    let writes = function.body().filter(|inst| match inst.op {
        Op::Store(access) | Op::Atomic(access, _) => matches!(access.space, None | Some(Space::Global)),
        _ => false,
    });
    let mut stack: Vec<Value> = writes.map(|inst| Address::split(&inst.args).0.index).collect();
    let (arguments, mut seen) = (function.arguments_by_param(), EntitySet::new());
    while let Some(value) = stack.pop() {
        match function.def(value) {
            _ if !seen.insert(value) => {}
            Def::Const(bits) => bases.push(StoreBase::Constant(bits)),
            Def::Param => stack.extend(&arguments[value]),
            Def::Alias(other) => stack.push(other),
            Def::Result(inst) => match (function.insts[inst].op, &function.insts[inst].args[..]) {
                (Op::Param(offset), _) => bases.push(StoreBase::Param(offset)),
                (Op::Prim(Select64), [_, args @ ..]) | (Op::Prim(Add64 | Sub64 | And64 | Or64), args) => {
                    stack.extend(args)
                }
                // These make offsets.
                (Op::Prim(Mul64 | Shl64 | ZeroExtend | SignExtend | MulWideU | MulWideS), _) => {}
                _ => return None,
            },
        }
    }
    Some(bases)
}
