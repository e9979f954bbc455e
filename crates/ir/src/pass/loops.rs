//! Orders the blocks so that running the earliest first reconverges threads: each block after those that lead to it,
//! and each loop in one piece, with its only edge back at its end.

use cranelift_entity::SecondaryMap;

use crate::analysis::dominators::Walk;
use crate::{Block, BlockData, Function};

pub fn arrange(function: &mut Function) {
    let walk = Walk::of(function);
    let incoming = function.incoming();

    // Inner loops come first in postorder. `outermost` is a union-find over the loops found so far.
    let mut header_of = SecondaryMap::<Block, Option<Block>>::new();
    let mut outermost = SecondaryMap::<Block, Option<Block>>::new();
    for &header in &walk.postorder {
        let mut stack = sources_within(&walk, &incoming[header], header).collect::<Vec<_>>();
        while let Some(source) = stack.pop() {
            let member = find(&mut outermost, source);
            if member != header {
                (header_of[member], outermost[member]) = (Some(header), Some(header));
                stack.extend(sources_within(&walk, &incoming[member], header));
            }
        }
    }

    // In postorder, so that a stack hands them out in reverse postorder.
    let mut members = SecondaryMap::<Block, Vec<Step>>::new();
    let mut stack = Vec::new();
    for &block in &walk.postorder {
        header_of[block].map_or(&mut stack, |header| &mut members[header]).push(Step::Place(block));
    }
    function.order.clear();
    let mut closed_at = 0;
    while let Some(step) = stack.pop() {
        match step {
            Step::Place(block) => {
                function.order.push(block);
                stack.push(Step::Close(block));
                stack.append(&mut members[block]);
            }
            Step::Close(header) => {
                let edges = incoming[header].iter().copied().filter(|&(source, _)| walk.encloses(header, source));
                let edges: Vec<_> = edges.collect();
                let Some(&(source, _)) = edges.first() else { continue };
                let ends_well = edges.len() == 1 && function.order.last() == Some(&source);
                // The last block may already be closing an inner loop.
                if !ends_well || closed_at == function.order.len() {
                    add_latch(function, header, &edges);
                }
                closed_at = function.order.len();
            }
        }
    }
    super::flow::remove_trivial_params(function);
}

#[derive(Clone, Copy)]
enum Step {
    Place(Block),
    Close(Block),
}

/// The sources of `edges` that the walk reached through `header`. Others enter an irreducible loop from the side.
fn sources_within(walk: &Walk, edges: &[(Block, usize)], header: Block) -> impl Iterator<Item = Block> {
    edges.iter().map(|edge| edge.0).filter(move |&source| walk.encloses(header, source))
}

fn find(outermost: &mut SecondaryMap<Block, Option<Block>>, mut block: Block) -> Block {
    while let Some(next) = outermost[block] {
        outermost[block] = outermost[next].or(Some(next));
        block = next;
    }
    block
}

/// Leads the loop's edges back through one new last block.
fn add_latch(function: &mut Function, header: Block, back_edges: &[(Block, usize)]) {
    let (source, _) = back_edges[0];
    let types: Vec<_> = function.blocks[header].params.iter().map(|&param| function.ty(param)).collect();
    let params: Vec<_> = types.into_iter().map(|ty| function.new_param(ty)).collect();
    let mut latch = BlockData { params: params.clone(), origin: function.blocks[source].origin, ..Default::default() };
    latch.jump(header, params);
    let latch = function.blocks.push(latch);
    function.order.push(latch);
    for &(source, edge) in back_edges {
        function.blocks[source].edges[edge].target = latch;
    }
}
