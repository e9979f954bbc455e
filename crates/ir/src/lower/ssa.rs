//! Turns assignments to variables into SSA values.
//!
//! Within a block a read sees the last write at once. A read that comes first gets a placeholder, and when all blocks
//! are known each placeholder becomes a value from a dominating block or a block parameter.

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use super::limits;
use crate::analysis::dominators::Dominators;
use crate::{Block, Function, Type, Value};

/// Something that can be assigned to. Those that are declared together have consecutive numbers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variable(u32);
entity_impl!(Variable, "var");

impl Variable {
    pub fn plus(self, count: u32) -> Self {
        Self(self.0 + count)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Writers {
    None,
    One(Block),
    Many,
}

#[derive(Default)]
pub struct Variables {
    declared: PrimaryMap<Variable, (Type, Writers)>,
    /// The value of a variable at the end of a block, as far as the block has been filled.
    latest: FxHashMap<(Block, Variable), Value>,
    placeholders: Vec<(Block, Variable, Value)>,
}

impl Variables {
    pub fn declare(&mut self, ty: Type, count: u32) -> Variable {
        let first = self.declared.next_key();
        for _ in 0..count {
            self.declared.push((ty, Writers::None));
        }
        first
    }

    pub fn read(&mut self, function: &mut Function, block: Block, variable: Variable) -> Value {
        *self.latest.entry((block, variable)).or_insert_with(|| {
            let placeholder = function.new_param(self.declared[variable].0);
            self.placeholders.push((block, variable, placeholder));
            placeholder
        })
    }

    pub fn write(&mut self, block: Block, variable: Variable, value: Value) {
        let writers = &mut self.declared[variable].1;
        *writers =
            if [Writers::None, Writers::One(block)].contains(writers) { Writers::One(block) } else { Writers::Many };
        self.latest.insert((block, variable), value);
    }

    /// Resolves the placeholders and drops the blocks that cannot be reached. A variable starts as zero.
    ///
    /// Gives up past [`limits::LIVE_PAIRS`], since that can grow with the square of the text.
    pub fn finish(mut self, function: &mut Function) -> Option<()> {
        let dominators = Dominators::new(function);
        function.order = dominators.reverse_postorder().to_vec();
        let incoming = function.incoming();
        while let Some((block, variable, placeholder)) = self.placeholders.pop() {
            if self.latest.len() > limits::LIVE_PAIRS {
                return None;
            }
            let (ty, writers) = self.declared[variable];
            let value = match (writers, &incoming[block][..]) {
                (Writers::None, _) | (_, []) => function.constant(ty, 0),
                (Writers::One(writer), _) if writer != block && dominators.dominates(writer, block) => {
                    self.latest[&(writer, variable)]
                }
                (_, &[(source, _)]) => self.read(function, source, variable),
                (_, edges) => {
                    function.blocks[block].params.push(placeholder);
                    for &(source, edge) in edges {
                        let arg = self.read(function, source, variable);
                        function.blocks[source].edges[edge].args.push(arg);
                    }
                    continue;
                }
            };
            function.alias(placeholder, value);
        }
        function.resolve_aliases();
        Some(())
    }
}
