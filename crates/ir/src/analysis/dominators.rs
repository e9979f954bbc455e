//! Depth-first orders and dominance.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::{Block, Function};

/// When a depth-first walk entered and left each node. Both count from 1; 0 means never.
#[derive(Default)]
pub struct Walk {
    pub postorder: Vec<Block>,
    times: SecondaryMap<Block, (u32, u32)>,
}

impl Walk {
    fn new(root: Block, child: impl Fn(Block, usize) -> Option<Block>) -> Self {
        let mut walk = Self::default();
        let mut time = 1;
        walk.times[root].0 = time;
        let mut stack = vec![(root, 0)];
        while let Some((block, visited)) = stack.last_mut() {
            time += 1;
            *visited += 1;
            match child(*block, *visited - 1) {
                Some(next) if walk.reached(next) => {}
                Some(next) => {
                    walk.times[next].0 = time;
                    stack.push((next, 0));
                }
                None => {
                    walk.times[*block].1 = time;
                    walk.postorder.push(*block);
                    stack.pop();
                }
            }
        }
        walk
    }

    /// Walks the control flow from the entry.
    pub fn of(function: &Function) -> Self {
        Self::new(function.order[0], |block, number| function.blocks[block].edges.get(number).map(|edge| edge.target))
    }

    pub fn reached(&self, block: Block) -> bool {
        self.times[block].0 != 0
    }

    /// Whether the walk was inside `ancestor` when it entered `block`.
    pub fn encloses(&self, ancestor: Block, block: Block) -> bool {
        let (entered, left) = self.times[ancestor];
        (entered..left).contains(&self.times[block].0)
    }
}

pub struct Dominators {
    order: Vec<Block>,
    tree: Walk,
}

impl Dominators {
    /// Cooper, Harvey and Kennedy's iteration, over positions in reverse postorder.
    pub fn new(function: &Function) -> Self {
        const UNKNOWN: usize = usize::MAX;
        let mut order = Walk::of(function).postorder;
        order.reverse();
        let mut positions = SecondaryMap::<Block, usize>::with_default(UNKNOWN);
        order.iter().enumerate().for_each(|(position, &block)| positions[block] = position);
        let mut sources = vec![SmallVec::<[usize; 2]>::new(); order.len()];
        // Latest first: the common ancestor then only climbs, also where thousands of edges meet.
        for (position, &block) in order.iter().enumerate().rev() {
            function.blocks[block].edges.iter().for_each(|edge| sources[positions[edge.target]].push(position));
        }

        let mut parents = vec![UNKNOWN; order.len()];
        parents[0] = 0;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for position in 1..order.len() {
                let known = sources[position].iter().copied().filter(|&source| parents[source] != UNKNOWN);
                let common = known.reduce(|mut a, mut b| {
                    while a != b {
                        if a > b { a = parents[a] } else { b = parents[b] }
                    }
                    a
                });
                let parent = common.expect("an earlier block leads here");
                changed |= std::mem::replace(&mut parents[position], parent) != parent;
            }
        }

        let mut children = vec![SmallVec::<[Block; 2]>::new(); order.len()];
        (1..order.len()).for_each(|position| children[parents[position]].push(order[position]));
        let tree = Walk::new(order[0], |block, number| children[positions[block]].get(number).copied());
        Self { order, tree }
    }

    /// The blocks that can be reached, each after those that dominate it.
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.order
    }

    /// Whether every path to `block` passes `dominator`, which may be the block itself.
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        self.tree.encloses(dominator, block)
    }
}
