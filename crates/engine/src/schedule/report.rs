//! Turns lanes and operations into threads and lines.

use std::collections::BTreeMap;

use super::block::Block;
use super::job::Job;
use crate::run::Position;
use crate::{Threads, Waiting};

/// Where all live threads of `block` are. `runnable` is what to say of those that wait for nobody.
pub fn whole_block(job: &Job, block: &Block, runnable: Waiting) -> Vec<Threads> {
    let context = job.context();
    let positions = block.strips.iter().map(|strip| strip.positions(&context, runnable));
    threads(
        job,
        block.index,
        positions
            .enumerate()
            .flat_map(|(strip, positions)| positions.into_iter().map(move |position| (strip, position))),
    )
}

/// Describes lanes, given with their strips. Of blocks that run side by side, only the first to have any is shown.
pub fn threads(job: &Job, block: [u32; 3], positions: impl IntoIterator<Item = (usize, Position)>) -> Vec<Threads> {
    let (geometry, program, ptx) = (&job.geometry, job.program(), job.kernel.ptx());
    let mut places = BTreeMap::new();
    for (strip, Position { pc, lanes, waiting }) in positions {
        for (sibling, thread) in lanes.into_iter().map(|lane| geometry.thread(strip, lane)) {
            let (first, count) = places.entry((sibling, pc, waiting)).or_insert((thread, 0));
            (*first, *count) = (thread.min(*first), *count + 1);
        }
    }
    let shown = places.keys().next().map(|place| place.0);
    let describe = |((sibling, pc, waiting), (first, count)): ((u32, usize, _), _)| {
        let origins = &program.facts.origins;
        let origin = origins[program.origins[pc]];
        let chain = std::iter::successors(Some(origin), |inner| inner.inlined_at.map(|call| origins[call]));
        let position = origin.loc.map(|loc| loc.position).filter(|position| position.line > 0);
        Threads {
            block: [block[0] + sibling, block[1], block[2]],
            first: [0, 1, 2].map(|axis| geometry.coordinate(first, axis)),
            count,
            waiting,
            origin: program.origins[pc],
            location: chain.map(|origin| ptx.source.locate(origin.span)).collect(),
            source: position.and_then(|position| Some((ptx.files.get(&position.file)?.clone(), position.line))),
        }
    };
    places.into_iter().filter(|place| Some(place.0.0) == shown).map(describe).collect()
}
