//! Walks a body: scopes, labels, declarations and the guards of instructions.

use std::rc::Rc;

use ptxlab_ptx::{self as ptx, Name, Statement};

use super::decode::Decoding;
use super::instructions::Guarding;
use super::symbol::{Scope, Symbol};
use super::{Lowerer, Result, limits};
use crate::{Observing, Op, OriginData, Probe};

impl<'m> Lowerer<'_, 'm> {
    /// Lowers the current activation's body, whose parameters are already defined, and goes on after it.
    pub fn lower_body(&mut self, body: &ptx::Body<'m>) -> Result {
        let span = self.program.ptx.functions[self.current.function].span;
        self.program.statements += body.statements.len();
        self.program.check_limit(
            span,
            self.program.statements as u64,
            limits::STATEMENTS as u64,
            "statements in a kernel",
        )?;

        let mut labels = labels_by_scope(body).into_iter();
        self.open_scope(labels.next())?;
        for statement in &body.statements {
            match statement {
                Statement::Open => self.open_scope(labels.next())?,
                Statement::Close => drop(self.current.scopes.pop()),
                Statement::Variable(variable) => self.declare(variable)?,
                Statement::Label(name) => self.b.fall_into(self.label(name.text, name.span)?),
                Statement::Targets(name, targets) => {
                    self.define(name.text, name.span, Symbol::Targets(targets[..].into()))?
                }
                Statement::Prototype(name, prototype) => {
                    self.define(name.text, name.span, Symbol::Prototype(Rc::new((**prototype).clone())))?;
                }
                Statement::Loc(loc) => self.current.loc = Some(*loc),
                Statement::Instruction(instruction) => self.lower_instruction(instruction)?,
            }
        }
        self.b.fall_into(self.current.after);
        Ok(())
    }

    fn open_scope(&mut self, labels: Option<Vec<Name<'m>>>) -> Result {
        self.current.scopes.push(Scope::default());
        labels
            .into_iter()
            .flatten()
            .try_for_each(|name| self.define(name.text, name.span, Symbol::Label(self.b.new_block())))
    }

    pub fn set_origin(&mut self, span: ptx::Span) {
        let origin = OriginData { span, loc: self.current.loc, inlined_at: self.current.inlined_at };
        self.b.origin.set(self.program.origins.push(origin));
    }

    fn lower_instruction(&mut self, instruction: &ptx::Instruction<'m>) -> Result {
        self.set_origin(instruction.span);
        if self.program.options.observing == Observing::Profile {
            self.b.emit(Op::Probe(Probe::Executed(1)), &[], &[]);
        }
        self.decoding = Decoding::of(instruction);
        let (lower, guarding) = self.lowering()?;
        let mut skip = None;
        if let Some((name, negated)) = instruction.guard {
            let predicate = self.read_named(name.text, name.span, ptx::Type::Pred)?;
            let holds = if negated { !predicate } else { predicate };
            match guarding {
                Guarding::Itself => self.decoding.guard = Some(holds),
                Guarding::Branch => self.b.branch_if(!holds, *skip.insert(self.b.new_block())),
            }
        }
        lower(self, &instruction.operands)?;
        skip.into_iter().for_each(|skip| self.b.fall_into(skip));
        self.finish_modifiers()
    }
}

/// The labels of the body itself, then of each inner scope in the order that they open. A branch may precede its label.
fn labels_by_scope<'m>(body: &ptx::Body<'m>) -> Vec<Vec<Name<'m>>> {
    let (mut scopes, mut open) = (vec![Vec::new()], vec![0]);
    for statement in &body.statements {
        match statement {
            Statement::Open => {
                open.push(scopes.len());
                scopes.push(Vec::new());
            }
            Statement::Close => drop(open.pop()),
            Statement::Label(name) => scopes[open[open.len() - 1]].push(*name),
            _ => {}
        }
    }
    scopes
}
