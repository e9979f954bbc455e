//! Branches, the ends of threads, and instructions that change nothing here.

use ptxlab_ptx::Type::*;
use ptxlab_ptx::{Operand, OperandKind};

use crate::lower::symbol::Symbol;
use crate::lower::{Lowerer, Result};
use crate::{Block, Ending, Trap, Type};

impl<'m> Lowerer<'_, 'm> {
    fn go_to(&self, target: Block) -> Result {
        self.flag("uni");
        match self.decoding.guard {
            Some(guard) => self.b.branch_if(guard, target),
            None => self.b.leave(Ending::Jump, &[target]),
        }
        Ok(())
    }

    pub(super) fn branch(&mut self, operands: &[Operand<'m>]) -> Result {
        let [Operand { kind: OperandKind::Name(label), span }] = self.exactly(operands)? else {
            return self.lacks("a label");
        };
        let target = self.label(label, *span)?;
        self.go_to(target)
    }

    pub(super) fn ret(&mut self, operands: &[Operand<'m>]) -> Result {
        self.exactly::<0>(operands)?;
        self.go_to(self.current.after)
    }

    pub(super) fn indexed_branch(&mut self, operands: &[Operand<'m>]) -> Result {
        let [index, list] = self.exactly(operands)?;
        self.required(&["idx"])?;
        self.flag("uni");
        let found = if let OperandKind::Name(name) = list.kind { self.find_local(name) } else { None };
        let Some(Symbol::Targets(labels)) = found else { return self.lacks("a `.branchtargets` list") };
        let targets = labels.iter().map(|label| self.label(label, list.span)).collect::<Result<Vec<_>>>()?;
        self.b.leave(Ending::Switch(self.read(index, U32)?.value), &targets);
        Ok(())
    }

    /// `exit`, `trap` and `brkpt`.
    pub(super) fn stop(&mut self, operands: &[Operand<'m>]) -> Result {
        self.exactly::<0>(operands)?;
        self.b.leave(if self.decoding.opcode == "exit" { Ending::Exit } else { Ending::Trap(Trap::Explicit) }, &[]);
        Ok(())
    }

    /// Advice to caches, schedulers and profilers. `griddepcontrol` has nothing to wait for, since launches do not overlap.
    pub(super) fn hint(&mut self, operands: &[Operand<'m>]) -> Result {
        while self.take(Some).is_some() {}
        match (self.decoding.opcode, operands) {
            ("createpolicy", [policy, ..]) => self.write(policy, B64, self.b.constant(Type::B64, 0)),
            _ => Ok(()),
        }
    }
}
