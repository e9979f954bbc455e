//! Emits the ends of blocks.

use ptxlab_ir::{self as ir, Block, Ending, Trap};
use rustc_hash::FxHashMap;

use super::emit::{Emitter, FunctionCode};
use super::{Edge, Move, Reg};
use crate::run::{calls, control};
use crate::simd::Isa;

impl<I: Isa> Emitter<I> {
    pub(super) fn ending(&mut self, code: &FunctionCode, block: Block) {
        let data = &code.function.blocks[block];
        // After a suspension, threads that did not have to wait run straight on.
        if data.insts.last().is_some_and(|&inst| code.function.insts[inst].op.suspends()) {
            return;
        }
        self.origin = data.origin;
        let first = self.program.edges.len() as u32;
        for edge in &data.edges {
            let edge = self.edge(code, block, edge);
            self.program.edges.push(edge);
        }
        let selector = data.ending.selector().map_or(Reg::default(), |value| code.registers[value]);
        let (run, detail) = match data.ending {
            Ending::Jump => (self.isa.compile::<control::Jump>(), first),
            Ending::Branch(_) if selector.is_scalar() => (self.isa.compile::<control::UniformBranch>(), first),
            Ending::Branch(_) => (self.isa.compile::<control::Branch>(), first),
            Ending::Switch(_) => {
                self.program.switches.push(first..self.program.edges.len() as u32);
                (self.isa.compile::<control::Switch>(), self.program.switches.len() as u32 - 1)
            }
            Ending::Return => (self.isa.compile::<calls::Return>(), 0),
            Ending::Exit => (self.isa.compile::<control::Exit>(), 0),
            Ending::Trap(trap) => (self.isa.compile::<control::Trap>(), u32::from(trap == Trap::StackOverflow)),
        };
        self.push(run, Reg::default(), &[selector]).detail = detail;
    }

    fn edge(&mut self, code: &FunctionCode, source: Block, edge: &ir::Edge) -> Edge {
        let target = &code.function.blocks[edge.target];
        let label = if target.only_exits() { Edge::EXIT } else { code.label(edge.target) };
        let moves = target
            .params
            .iter()
            .zip(&edge.args)
            .map(|(&to, &from)| Move { to: code.registers[to], from: code.registers[from] });
        let (scalar, varying): (Vec<_>, Vec<_>) =
            moves.filter(|step| step.to != step.from).partition(|step| step.to.is_scalar());
        assert!(scalar.iter().all(|step| step.from.is_scalar()), "a uniform parameter has a varying argument");
        let sources: FxHashMap<_, _> = scalar.iter().map(|step| (step.to.index, step.from.index)).collect();
        let carried = code.live_scalars(edge.target).map(|scalar| sources.get(&scalar).copied().unwrap_or(scalar));
        let repeats = (label <= code.label(source)).then_some(code.function.blocks[source].polling);
        self.program.polls |= repeats.is_some_and(|polling| polling != ir::Polling::Never);
        Edge {
            label,
            pc: 0,
            repeats,
            carried: carried.collect(),
            moves: self.sequence(varying).into(),
            scalar_moves: self.sequence(scalar).iter().map(|step| (step.to.index, step.from.index)).collect(),
        }
    }

    /// Orders moves that are meant to happen at once, breaking cycles with a spare register.
    fn sequence(&mut self, moves: Vec<Move>) -> Vec<Move> {
        let mut sources: FxHashMap<Reg, Reg> = moves.iter().map(|step| (step.to, step.from)).collect();
        let mut readers = FxHashMap::<Reg, u32>::default();
        moves.iter().for_each(|step| *readers.entry(step.from).or_default() += 1);
        let mut ordered = Vec::new();
        // A register can be written once nothing needs its value, which may free the one that it came from.
        for &Move { mut to, .. } in &moves {
            while readers.get(&to).is_none_or(|&count| count == 0)
                && let Some(from) = sources.remove(&to)
            {
                ordered.push(Move { to, from });
                readers.entry(from).and_modify(|count| *count -= 1);
                to = from;
            }
        }
        for &Move { to: first, .. } in &moves {
            if sources.contains_key(&first) {
                let spare = *self.spares.entry(first.bank).or_insert_with(|| self.allocator.fresh(first.bank, false));
                ordered.push(Move { to: spare, from: first });
                let mut to = first;
                while let Some(from) = sources.remove(&to) {
                    ordered.push(Move { to, from: if from == first { spare } else { from } });
                    to = from;
                }
            }
        }
        ordered
    }
}
