//! Where a kernel's instructions stand in the source.

use std::sync::{Arc, OnceLock};

use cranelift_entity::PrimaryMap;
use ptxlab_ir::{Origin, OriginData};
use ptxlab_ptx::{self as ptx, Position, Span, Statement};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::Kernel;
use crate::code::Program;

/// A line of the CUDA source, or of the PTX where that has no line information.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    /// The file's name, as the compiler recorded it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// What happens there. It is empty for a call that the location before was inlined at.
    pub note: String,
}

/// What reports need of a kernel. It outlives the kernel's module.
pub struct Code {
    pub name: String,
    ptx: Arc<ptx::Module>,
    origins: PrimaryMap<Origin, OriginData>,
    /// By instruction, its position and then those of the calls that the compiler inlined it at.
    positions: OnceLock<FxHashMap<Span, Arc<[Position]>>>,
}

impl Code {
    pub fn new(kernel: &Kernel, program: &Program) -> Self {
        let origins = program.facts.origins.clone();
        Self { name: kernel.name().into(), ptx: kernel.ptx().clone(), origins, positions: OnceLock::new() }
    }

    /// The instruction's span, which is the same wherever it was inlined.
    pub fn span(&self, origin: Origin) -> Span {
        self.origins[origin].span
    }

    /// The instruction's opcode and modifiers.
    pub fn mnemonic(&self, origin: Origin) -> impl Iterator<Item = &str> + Clone {
        let text = self.ptx.source.slice(self.span(origin));
        text.split(|c: char| c.is_whitespace() || matches!(c, '%' | '[' | '{' | '(')).next().unwrap_or(text).split('.')
    }

    /// The instruction's file and line, then those of the calls around it.
    pub fn lines(&self, origin: Origin) -> Vec<(String, u32)> {
        let positions = self.positions.get_or_init(|| self.read_positions());
        let mut lines = Vec::new();
        for origin in std::iter::successors(Some(origin), |&inner| self.origins[inner].inlined_at) {
            let (span, before) = (self.span(origin), lines.len());
            let known = positions.get(&span).into_iter().flat_map(|chain| chain.iter());
            lines.extend(
                known.filter_map(|position| Some((self.ptx.files.get(&position.file)?.clone(), position.line))),
            );
            if lines.len() == before {
                let location = self.ptx.source.locate(span);
                lines.push((location.file, location.line));
            }
        }
        lines
    }

    pub fn locations(&self, origin: Origin, note: String) -> Vec<Location> {
        let mut note = Some(note);
        let located = |(file, line)| Location { file, line, note: note.take().unwrap_or_default() };
        self.lines(origin).into_iter().map(located).collect()
    }

    fn read_positions(&self) -> FxHashMap<Span, Arc<[Position]>> {
        let mut starts: Vec<_> = self.origins.values().map(|origin| origin.span.start).collect();
        starts.sort_unstable();
        let is_used = |function: &&ptx::Function| {
            function.body.is_some_and(|body| {
                starts.get(starts.partition_point(|&start| start < body.start)).is_some_and(|&start| start < body.end)
            })
        };
        let mut positions = FxHashMap::default();
        for body in self.ptx.functions.iter().filter(is_used).filter_map(|function| self.ptx.body(function).ok()) {
            // A `.loc` names only the next call outwards. The latest `.loc` of that call names the one after it.
            let mut chains = FxHashMap::<Position, Arc<[Position]>>::default();
            let mut current: Arc<[Position]> = Arc::new([]);
            for statement in &body.statements {
                match statement {
                    // Line 0 is code that the compiler merged from several lines. The line before is the best guess.
                    Statement::Loc(loc) if loc.position.line > 0 => {
                        let callers =
                            loc.inlined_at.map(|call| chains.get(&call).map_or(vec![call], |chain| chain.to_vec()));
                        current = [loc.position].into_iter().chain(callers.into_iter().flatten()).collect();
                        chains.insert(loc.position, current.clone());
                    }
                    Statement::Instruction(instruction) => drop(positions.insert(instruction.span, current.clone())),
                    _ => {}
                }
            }
        }
        positions
    }
}
