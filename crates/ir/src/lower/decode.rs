//! Takes an instruction's modifiers and operands one by one, in any order. What is left over is an error.

use std::cell::Cell;

use ptxlab_ptx::{self as ptx, Span};

use super::{Expr, Lowerer, Result};

/// More than any instruction has, and what fits the set of those taken.
const MAX_MODIFIERS: usize = 32;

pub struct Decoding<'a, 'm> {
    pub span: Span,
    pub opcode: &'m str,
    /// Holds for the threads that the instruction runs for, if that is not all.
    pub guard: Option<Expr<'a>>,
    modifiers: smallvec::SmallVec<[&'m str; 8]>,
    taken: Cell<u32>,
}

impl<'m> Decoding<'_, 'm> {
    pub fn none() -> Self {
        Self { span: Span::default(), opcode: "", guard: None, modifiers: Default::default(), taken: 0.into() }
    }

    pub fn of(instruction: &ptx::Instruction<'m>) -> Self {
        let modifiers = instruction.modifiers.iter().copied().collect();
        Self { span: instruction.span, opcode: instruction.opcode, modifiers, ..Self::none() }
    }

    fn left(&self) -> impl Iterator<Item = (usize, &'m str)> {
        let all = self.modifiers.iter().copied().enumerate();
        all.filter(|&(index, _)| index >= MAX_MODIFIERS || self.taken.get() >> index & 1 == 0)
    }
}

impl<'m> Lowerer<'_, 'm> {
    /// Takes the first modifier that `recognise` knows.
    pub fn take<T>(&self, recognise: impl Fn(&'m str) -> Option<T>) -> Option<T> {
        let candidates = self.decoding.left().take_while(|&(index, _)| index < MAX_MODIFIERS);
        let (index, found) =
            candidates.into_iter().find_map(|(index, modifier)| Some((index, recognise(modifier)?)))?;
        self.decoding.taken.update(|taken| taken | 1 << index);
        Some(found)
    }

    pub fn flag(&self, name: &str) -> bool {
        self.take(|modifier| (modifier == name).then_some(())).is_some()
    }

    pub fn one_of(&self, names: &[&str]) -> Option<&'m str> {
        self.take(|modifier| names.contains(&modifier).then_some(modifier))
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Option<T> {
        self.take(|modifier| choices.iter().find(|choice| choice.0 == modifier).map(|choice| choice.1))
    }

    pub fn required(&self, names: &[&str]) -> Result<&'m str> {
        self.one_of(names).map_or_else(|| self.lacks(&format!("one of .{}", names.join(", ."))), Ok)
    }

    /// The type that the next `ty` will take.
    pub fn peek_type(&self) -> Option<ptx::Type> {
        self.decoding.left().find_map(|(_, modifier)| ptx::Type::from_name(modifier))
    }

    /// Takes the next type, which must be in one of the lists.
    pub fn ty(&self, allowed: &[&[ptx::Type]]) -> Result<ptx::Type> {
        let allowed = || allowed.iter().copied().flatten();
        match self
            .peek_type()
            .filter(|found| allowed().any(|ty| ty == found))
            .and_then(|_| self.take(ptx::Type::from_name))
        {
            Some(ty) => Ok(ty),
            None => {
                let names: Vec<_> = allowed().map(|ty| format!(".{ty:?}").to_lowercase()).collect();
                self.lacks(&format!("one of the types {}", names.join(", ")))
            }
        }
    }

    pub fn lacks<T>(&self, what: &str) -> Result<T> {
        self.wrong(&format!("needs {what}"))
    }

    /// An error about the instruction as a whole; `problem` follows its name.
    pub fn wrong<T>(&self, problem: &str) -> Result<T> {
        self.program.invalid(self.decoding.span, format!("`{}` {problem}", self.instruction_name()))
    }

    pub fn refuse<T>(&self, why: &str) -> Result<T> {
        self.program.unsupported(self.decoding.span, format!("`{}` is not supported: {why}", self.instruction_name()))
    }

    fn instruction_name(&self) -> String {
        std::iter::once(self.decoding.opcode)
            .chain(self.decoding.modifiers.iter().copied())
            .collect::<Vec<_>>()
            .join(".")
    }

    pub fn finish_modifiers(&self) -> Result {
        self.decoding
            .left()
            .next()
            .map_or(Ok(()), |(_, modifier)| self.wrong(&format!("cannot take the modifier .{modifier}")))
    }

    /// The operands, of which there must be `N`.
    pub fn exactly<'o, const N: usize>(&self, operands: &'o [ptx::Operand<'m>]) -> Result<&'o [ptx::Operand<'m>; N]> {
        operands.try_into().or_else(|_| {
            self.wrong(&format!("takes {N} operand{}, not {}", if N == 1 { "" } else { "s" }, operands.len()))
        })
    }
}
