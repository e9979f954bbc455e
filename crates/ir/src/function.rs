//! A function: blocks of instructions over SSA values. Blocks take parameters in place of phi nodes.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::{Op, Origin, Polling, Prim, Shape, Trap};

/// The type of a value. Floats are their bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the variants are PTX's own names")]
pub enum Type {
    Pred,
    B32,
    B64,
}

impl Type {
    /// The value with every bit set.
    pub fn ones(self) -> u64 {
        match self {
            Self::Pred => 1,
            Self::B32 => u32::MAX.into(),
            Self::B64 => u64::MAX,
        }
    }

    /// `narrow` for 32 bits and `wide` for 64.
    pub(crate) fn pick<T>(self, narrow: T, wide: T) -> T {
        if self == Self::B64 { wide } else { narrow }
    }
}

/// An SSA value.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// An instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Inst(u32);
entity_impl!(Inst, "inst");

/// A basic block.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub struct Block(u32);
entity_impl!(Block, "block");

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Def {
    /// A constant, extended with zeros.
    Const(u64),
    /// A result of the instruction.
    Result(Inst),
    /// A parameter of a block.
    Param,
    /// Another value. No use of an alias is left after a pass.
    Alias(Value),
}

/// An operation with its operands and results.
#[derive(Clone, Debug)]
pub struct InstData {
    /// What it does.
    pub op: Op,
    /// What it reads.
    pub args: SmallVec<[Value; 6]>,
    /// What it defines.
    pub results: SmallVec<[Value; 4]>,
    /// The PTX instruction behind it.
    pub origin: Origin,
    /// Whether it is a `mul`, `add` or `sub` without a rounding modifier, which the assembler may fuse.
    pub fusable: bool,
}

/// A way out of a block.
#[derive(Clone, Debug)]
pub struct Edge {
    /// Where it leads.
    pub target: Block,
    /// The values of the target's parameters.
    pub args: Vec<Value>,
}

/// How a block ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// Takes the one edge.
    Jump,
    /// Takes the first edge if the predicate holds, else the second.
    Branch(Value),
    /// Takes the edge of that number.
    Switch(Value),
    /// Goes back to the caller.
    Return,
    /// Ends the thread.
    #[default]
    Exit,
    /// Ends the launch.
    Trap(Trap),
}

impl Ending {
    /// The value that chooses the edge.
    pub fn selector(self) -> Option<Value> {
        match self {
            Self::Branch(value) | Self::Switch(value) => Some(value),
            _ => None,
        }
    }
}

/// A straight run of instructions.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// The values that its incoming edges define.
    pub params: Vec<Value>,
    /// Its instructions. After the passes, only the last may suspend, and then the block ends in a plain jump.
    pub insts: Vec<Inst>,
    /// How it ends.
    pub ending: Ending,
    /// Its outgoing edges.
    pub edges: SmallVec<[Edge; 2]>,
    /// The PTX instruction behind its ending.
    pub origin: Origin,
    /// If it has an edge backwards, whether that loop may be waiting for another thread.
    pub polling: Polling,
}

impl BlockData {
    /// Whether all that it does is end the thread.
    pub fn only_exits(&self) -> bool {
        self.insts.is_empty() && self.ending == Ending::Exit
    }

    /// The values that its ending reads.
    pub fn ending_uses(&self) -> impl Iterator<Item = Value> {
        self.ending.selector().into_iter().chain(self.edges.iter().flat_map(|edge| edge.args.iter().copied()))
    }

    pub(crate) fn ending_uses_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let selector = match &mut self.ending {
            Ending::Branch(value) | Ending::Switch(value) => Some(value),
            _ => None,
        };
        selector.into_iter().chain(self.edges.iter_mut().flat_map(|edge| &mut edge.args))
    }

    pub(crate) fn jump(&mut self, target: Block, args: Vec<Value>) {
        self.ending = Ending::Jump;
        self.edges = smallvec![Edge { target, args }];
    }
}

/// A kernel or a device function.
#[derive(Debug, Default)]
pub struct Function {
    /// The value of a pointer to it.
    pub address: u64,
    /// The blocks that can be reached, the entry first. After the passes loops are contiguous, with one edge back from
    /// their last block, and other edges lead forward except into irreducible loops.
    pub order: Vec<Block>,
    /// Instructions whose results hold for a whole launch, to be run before it.
    pub launch_prologue: Vec<Inst>,
    /// Instructions whose results hold for a whole block of threads, to be run before it.
    pub block_prologue: Vec<Inst>,
    /// All blocks.
    pub blocks: PrimaryMap<Block, BlockData>,
    /// All instructions.
    pub insts: PrimaryMap<Inst, InstData>,
    /// How each value varies.
    pub shapes: SecondaryMap<Value, Shape>,
    values: PrimaryMap<Value, (Type, Def)>,
    constants: FxHashMap<(Type, u64), Value>,
}

impl Function {
    /// All values, also those no longer in use.
    pub fn values(&self) -> impl ExactSizeIterator<Item = Value> + use<> {
        self.values.keys()
    }

    /// The type of `value`.
    pub fn ty(&self, value: Value) -> Type {
        self.values[value].0
    }

    /// Where `value` comes from.
    pub fn def(&self, value: Value) -> Def {
        self.values[value].1
    }

    /// The bits of `value`, if it is a constant.
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        match self.def(value) {
            Def::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The primitive that defines `value`, and its operands.
    pub fn as_prim(&self, value: Value) -> Option<(Prim, &[Value])> {
        let Def::Result(inst) = self.def(value) else { return None };
        let Op::Prim(prim) = self.insts[inst].op else { return None };
        Some((prim, &self.insts[inst].args))
    }

    /// Each block's index in `order`.
    pub fn positions(&self) -> SecondaryMap<Block, usize> {
        let mut positions = SecondaryMap::with_capacity(self.blocks.len());
        for (position, &block) in self.order.iter().enumerate() {
            positions[block] = position;
        }
        positions
    }

    /// For each block, the edges into it, as the source block and the edge's number there.
    pub fn incoming(&self) -> SecondaryMap<Block, SmallVec<[(Block, usize); 2]>> {
        let mut incoming = SecondaryMap::<_, SmallVec<_>>::with_capacity(self.blocks.len());
        for &block in &self.order {
            for (number, edge) in self.blocks[block].edges.iter().enumerate() {
                incoming[edge.target].push((block, number));
            }
        }
        incoming
    }

    /// For each block parameter, the values that edges give it.
    pub(crate) fn arguments_by_param(&self) -> SecondaryMap<Value, Vec<Value>> {
        let mut arguments = SecondaryMap::<Value, Vec<Value>>::new();
        for edge in self.order.iter().flat_map(|&block| &self.blocks[block].edges) {
            self.blocks[edge.target]
                .params
                .iter()
                .zip(&edge.args)
                .for_each(|(&param, &arg)| arguments[param].push(arg));
        }
        arguments
    }

    /// The instructions of all blocks, in order.
    pub fn body(&self) -> impl Iterator<Item = &InstData> {
        self.order.iter().flat_map(|&block| &self.blocks[block].insts).map(|&inst| &self.insts[inst])
    }

    pub(crate) fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let bits = bits & ty.ones();
        *self.constants.entry((ty, bits)).or_insert_with(|| self.values.push((ty, Def::Const(bits))))
    }

    /// A value that the caller will make a block's parameter or an alias.
    pub(crate) fn new_param(&mut self, ty: Type) -> Value {
        self.values.push((ty, Def::Param))
    }

    /// An instruction that the caller will place.
    pub(crate) fn new_inst(&mut self, op: Op, args: &[Value], results: &[Type], origin: Origin) -> Inst {
        let inst = self.insts.next_key();
        let results = results.iter().map(|&ty| self.values.push((ty, Def::Result(inst)))).collect();
        self.insts.push(InstData { op, args: args.into(), results, origin, fusable: false })
    }

    pub(crate) fn add_result(&mut self, inst: Inst, ty: Type) -> Value {
        let result = self.values.push((ty, Def::Result(inst)));
        self.insts[inst].results.push(result);
        result
    }

    pub(crate) fn alias(&mut self, value: Value, replacement: Value) {
        self.values[value].1 = Def::Alias(replacement);
    }

    /// Follows aliases, and shortens the chain for the next time.
    pub(crate) fn resolve(&mut self, mut value: Value) -> Value {
        let mut last = value;
        while let Def::Alias(next) = self.def(last) {
            last = next;
        }
        while let Def::Alias(next) = self.def(value) {
            self.alias(value, last);
            value = next;
        }
        last
    }

    /// Replaces each value that `inst` reads.
    pub(crate) fn map_args(&mut self, inst: Inst, mut replace: impl FnMut(&mut Self, Value) -> Value) {
        for index in 0..self.insts[inst].args.len() {
            let arg = self.insts[inst].args[index];
            self.insts[inst].args[index] = replace(self, arg);
        }
    }

    /// Replaces each value that the ending of `block` reads.
    pub(crate) fn map_ending_uses(&mut self, block: Block, mut replace: impl FnMut(&mut Self, Value) -> Value) {
        let mut data = std::mem::take(&mut self.blocks[block]);
        data.ending_uses_mut().for_each(|value| *value = replace(self, *value));
        self.blocks[block] = data;
    }

    /// Replaces each value that is read anywhere. `replace` also gets the position of the reading block.
    pub(crate) fn map_uses(&mut self, mut replace: impl FnMut(&mut Self, usize, Value) -> Value) {
        for position in 0..self.order.len() {
            let block = self.order[position];
            for index in 0..self.blocks[block].insts.len() {
                self.map_args(self.blocks[block].insts[index], |function, value| replace(function, position, value));
            }
            self.map_ending_uses(block, |function, value| replace(function, position, value));
        }
    }

    pub(crate) fn resolve_aliases(&mut self) {
        self.map_uses(|function, _, value| function.resolve(value));
    }

    /// Drops the block parameters that `keep` rejects, with their arguments.
    pub(crate) fn retain_params(&mut self, keep: impl Fn(&Self, Value) -> bool) {
        let mut kept = SecondaryMap::<Block, Vec<bool>>::new();
        for &block in &self.order {
            kept[block] = self.blocks[block].params.iter().map(|&param| keep(self, param)).collect();
        }
        let retain = |values: &mut Vec<Value>, flags: &[bool]| {
            let mut flags = flags.iter();
            values.retain(|_| flags.next() == Some(&true));
        };
        for &block in &self.order {
            let data = &mut self.blocks[block];
            retain(&mut data.params, &kept[block]);
            data.edges.iter_mut().for_each(|edge| retain(&mut edge.args, &kept[edge.target]));
        }
    }
}
