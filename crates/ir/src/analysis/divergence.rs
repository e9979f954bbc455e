//! Finds the values that become varying because threads part and meet again.
//!
//! Only speed depends on its precision. Threads whose uniform values differ do not merge, so calling too little
//! varying costs convergence, never correctness.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::RangeInclusive;

use cranelift_entity::SecondaryMap;

use super::shape::{Rules, Shape};
use crate::{Block, Function, Value};

/// After this many sweeps or steps, every block parameter is taken as varying, which ends the analysis in linear time.
const MAX_SWEEPS: usize = 24;
const MAX_STEPS: usize = 1 << 21;

/// Blocks are named by their position in the function's order.
pub struct Divergence {
    /// The blocks at which threads arrive separately.
    joins: Vec<bool>,
    /// For each block, the innermost loop around it that threads leave at different times.
    loops: Vec<Option<RangeInclusive<usize>>>,
    /// Where each value that can change is defined.
    defined_at: SecondaryMap<Value, Option<usize>>,
    steps: usize,
    found_loop: bool,
}

impl Divergence {
    /// Gives every value of `function` its shape.
    pub fn analyse(function: &mut Function, rules: Rules) -> Self {
        let (count, positions) = (function.order.len(), function.positions());
        let mut this = Self {
            joins: vec![false; count],
            loops: vec![None; count],
            defined_at: SecondaryMap::new(),
            steps: 0,
            found_loop: false,
        };
        let mut shapes = SecondaryMap::<Value, Shape>::with_capacity(function.values().len());
        let mut followed = vec![false; count];
        for sweep in 0.. {
            let give_up = rules.cautious || sweep >= MAX_SWEEPS || this.steps > MAX_STEPS;
            let mut again = false;
            for (position, &block) in function.order.iter().enumerate() {
                let data = &function.blocks[block];
                for &param in &data.params {
                    let forced = give_up || this.joins[position];
                    shapes[param] = if forced { Shape::Varying } else { shapes[param].changing() };
                    this.defined_at[param] = Some(position);
                }
                for inst in data.insts.iter().map(|&inst| &function.insts[inst]) {
                    let shape = rules.of_results(inst, |value| this.seen_from(position, value, shapes[value]));
                    for &result in &inst.results {
                        shapes[result] = shape;
                        this.defined_at[result] = (!shape.is_invariant()).then_some(position);
                    }
                }
                for edge in &data.edges {
                    for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                        if this.seen_from(position, arg, shapes[arg]).is_varying() && !shapes[param].is_varying() {
                            shapes[param] = Shape::Varying;
                            again |= positions[edge.target] <= position;
                        }
                    }
                }
                let selector = data.ending.selector();
                let diverges =
                    selector.is_some_and(|value| this.seen_from(position, value, shapes[value]).is_varying());
                if diverges && !std::mem::replace(&mut followed[position], true) {
                    this.follow(function, &positions, position);
                    // Irreducible code can read a loop's values before the loop, in the order.
                    again |= std::mem::take(&mut this.found_loop);
                }
            }
            if !again && (give_up || this.steps <= MAX_STEPS) {
                break;
            }
        }
        function.shapes = shapes;
        this
    }

    /// Whether threads arrive at the block at `position` separately.
    pub fn is_join(&self, position: usize) -> bool {
        self.joins[position]
    }

    /// Whether a read at `position` sees `value` as threads had it in different rounds of a loop.
    pub fn escapes(&self, value: Value, position: usize) -> bool {
        self.defined_at[value].and_then(|at| self.loops[at].as_ref()).is_some_and(|inside| !inside.contains(&position))
    }

    fn seen_from(&self, position: usize, value: Value, shape: Shape) -> Shape {
        if self.escapes(value, position) { Shape::Varying } else { shape }
    }

    /// Follows the groups that the branch at `start` makes, earliest first as the engine does, until one is left.
    /// Each carries a label, and where two labels meet there is a join.
    fn follow(&mut self, function: &Function, positions: &SecondaryMap<Block, usize>, start: usize) {
        let targets = |position: usize| {
            let edges = function.blocks[function.order[position]].edges.iter();
            edges.filter(|edge| !function.blocks[edge.target].only_exits()).map(|edge| positions[edge.target])
        };
        if targets(start).count() < 2 {
            return;
        }
        // A label is the position of the block where its group formed; the branch itself has none.
        let mut pending = BTreeMap::new();
        let (mut position, mut label) = (start, None);
        while self.steps <= MAX_STEPS {
            let mut repeated = None;
            for target in targets(position) {
                self.steps += 1;
                if target <= start {
                    repeated = Some(target..=position);
                } else if target > position {
                    match pending.entry(target) {
                        Entry::Vacant(entry) => drop(entry.insert(label.unwrap_or(target))),
                        Entry::Occupied(entry) if Some(*entry.get()) == label => {}
                        Entry::Occupied(mut entry) => {
                            self.joins[target] = true;
                            entry.insert(target);
                        }
                    }
                }
            }
            // One group goes round a loop again while another has left it.
            if let Some(inside) = repeated.filter(|_| !pending.is_empty()) {
                if self.loops[position].as_ref() == Some(&inside) {
                    return;
                }
                self.found_loop = true;
                for member in inside.clone() {
                    self.steps += 1;
                    if self.loops[member].as_ref().is_none_or(|known| known.end() > inside.end()) {
                        self.loops[member] = Some(inside.clone());
                    }
                    for exit in targets(member).filter(|target| target > inside.end()) {
                        self.joins[exit] = true;
                        pending.insert(exit, exit);
                    }
                }
            }
            match pending.pop_first() {
                Some((next, its_label)) if !pending.is_empty() => (position, label) = (next, Some(its_label)),
                _ => return,
            }
        }
    }
}
