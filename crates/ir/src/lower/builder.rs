//! Appends instructions to a function. It is shared, so that expressions can nest.

use std::cell::{Cell, RefCell};

use smallvec::SmallVec;

use super::expr::Expr;
use super::ssa::{Variable, Variables};
use crate::{Block, BlockData, Def, Edge, Ending, Function, Op, Origin, Special, Type, Value};

pub struct Builder {
    function: RefCell<Function>,
    variables: RefCell<Variables>,
    block: Cell<Block>,
    /// What new instructions come from.
    pub origin: Cell<Origin>,
}

impl Builder {
    pub fn new(address: u64) -> Self {
        let mut function = Function::default();
        let entry = function.blocks.push(BlockData::default());
        (function.address, function.order) = (address, vec![entry]);
        Self { function: function.into(), variables: RefCell::default(), block: entry.into(), origin: Cell::default() }
    }

    /// Gives nothing for a function that is too large.
    pub fn finish(self) -> Option<Function> {
        let mut function = self.function.into_inner();
        self.variables.into_inner().finish(&mut function)?;
        Some(function)
    }

    fn wrap(&self, value: Value, ty: Type) -> Expr<'_> {
        Expr { b: self, value, ty }
    }

    pub fn constant(&self, ty: Type, bits: u64) -> Expr<'_> {
        self.wrap(self.function.borrow_mut().constant(ty, bits), ty)
    }

    pub fn word(&self, bits: u32) -> Expr<'_> {
        self.constant(Type::B32, bits.into())
    }

    pub fn truth(&self, holds: bool) -> Expr<'_> {
        self.constant(Type::Pred, holds.into())
    }

    /// A word whose value `settle` gives later.
    pub fn unknown_word(&self) -> Expr<'_> {
        self.wrap(self.function.borrow_mut().new_param(Type::B32), Type::B32)
    }

    pub fn settle(&self, unknown: Expr, bits: u32) {
        let known = self.word(bits).value;
        self.function.borrow_mut().alias(unknown.value, known);
    }

    pub fn emit(&self, op: Op, args: &[Expr], types: &[Type]) -> SmallVec<[Expr<'_>; 4]> {
        let mut function = self.function.borrow_mut();
        let args: SmallVec<[Value; 8]> = args.iter().map(|arg| arg.value).collect();
        let inst = function.new_inst(op, &args, types, self.origin.get());
        function.blocks[self.block.get()].insts.push(inst);
        function.insts[inst].results.iter().zip(types).map(|(&value, &ty)| self.wrap(value, ty)).collect()
    }

    pub fn value(&self, op: Op, args: &[Expr], ty: Type) -> Expr<'_> {
        self.emit(op, args, &[ty])[0]
    }

    pub fn special(&self, special: Special) -> Expr<'_> {
        self.value(Op::Special(special), &[], Type::B32)
    }

    pub fn mark_fusable(&self, result: Expr) {
        let mut function = self.function.borrow_mut();
        if let Def::Result(inst) = function.def(result.value) {
            function.insts[inst].fusable = true;
        }
    }

    pub fn declare(&self, ty: Type, count: u32) -> Variable {
        self.variables.borrow_mut().declare(ty, count)
    }

    pub fn read(&self, variable: Variable) -> Expr<'_> {
        let mut function = self.function.borrow_mut();
        let value = self.variables.borrow_mut().read(&mut function, self.block.get(), variable);
        self.wrap(value, function.ty(value))
    }

    pub fn write(&self, variable: Variable, value: Expr) {
        self.variables.borrow_mut().write(self.block.get(), variable, value.value);
    }

    pub fn new_block(&self) -> Block {
        self.function.borrow_mut().blocks.push(BlockData::default())
    }

    /// Ends the current block and goes on in `next`.
    pub fn end(&self, ending: Ending, targets: &[Block], next: Block) {
        let data = &mut self.function.borrow_mut().blocks[self.block.replace(next)];
        (data.ending, data.origin) = (ending, self.origin.get());
        data.edges = targets.iter().map(|&target| Edge { target, args: Vec::new() }).collect();
    }

    /// Ends the current block. What follows cannot be reached, up to the next label.
    pub fn leave(&self, ending: Ending, targets: &[Block]) {
        self.end(ending, targets, self.new_block());
    }

    pub fn fall_into(&self, next: Block) {
        self.end(Ending::Jump, &[next], next);
    }

    /// Sends the threads for which `condition` holds to `target`.
    pub fn branch_if(&self, condition: Expr, target: Block) {
        let next = self.new_block();
        self.end(Ending::Branch(condition.value), &[target, next], next);
    }

    /// Ends the threads for which `condition` holds in that way.
    pub fn end_if(&self, condition: Expr, ending: Ending) {
        let last = BlockData { ending, origin: self.origin.get(), ..Default::default() };
        let last = self.function.borrow_mut().blocks.push(last);
        self.branch_if(condition, last);
    }
}
