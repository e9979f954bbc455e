//! What names stand for, and where variables are placed.

use std::rc::Rc;

use ptxlab_ptx::{self as ptx, Linkage, Space, Span};
use rustc_hash::FxHashMap;

use super::ssa::Variable;
use super::{Expr, Lowerer, Result, limits};
use crate::module::is_opaque;
use crate::{Block, LOCAL_GAP, Observing, Op, Probe, Type};

#[derive(Clone)]
pub enum Symbol<'a> {
    Register(Register),
    /// A variable in memory, by its address within its space.
    Memory(Placed<'a>),
    /// A parameter of a function or a call, kept as a variable for each word.
    Words {
        first: Variable,
        size: u64,
    },
    KernelParam {
        offset: u64,
        size: u64,
        element_size: u64,
    },
    Label(Block),
    /// The labels or functions that an indirect jump can go to.
    Targets(Rc<[String]>),
    Prototype(Rc<ptx::Prototype>),
    Function(usize),
    /// A function that only a body declares.
    Declared(Rc<ptx::Function>),
}

#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub space: Space,
    pub address: Expr<'a>,
    pub element_size: u64,
}

/// A register. Each component has a variable, or two if it has 128 bits.
#[derive(Clone, Copy)]
pub struct Register {
    pub first: Variable,
    pub ty: ptx::Type,
    pub components: u32,
}

#[derive(Default)]
pub struct Scope<'a, 'm> {
    names: FxHashMap<&'m str, Symbol<'a>>,
    /// By prefix, the declarations like `%r<9>`. Their registers enter `names` when first used.
    ranges: FxHashMap<&'m str, (u32, ptx::Type, u32)>,
}

/// The IR type that holds a value of `ty`, or a half of a 128-bit one.
pub fn carrier(ty: ptx::Type) -> Type {
    match ty.bits() {
        1 => Type::Pred,
        ..=32 => Type::B32,
        _ => Type::B64,
    }
}

pub fn element_size(variable: &ptx::Variable) -> u64 {
    (variable.ty.bits().div_ceil(8) * variable.components).into()
}

impl<'a, 'm> Lowerer<'a, 'm> {
    /// A variable's name, as a part of the module's text.
    pub fn name_of(&self, variable: &ptx::Variable) -> &'m str {
        let text = self.program.ptx.source.slice(variable.span);
        text.get(..variable.name.len()).unwrap_or(text)
    }

    fn innermost(&mut self) -> &mut Scope<'a, 'm> {
        self.current.scopes.last_mut().expect("a body has a scope")
    }

    pub fn define(&mut self, name: &'m str, span: Span, symbol: Symbol<'a>) -> Result {
        match self.innermost().names.insert(name, symbol) {
            Some(_) if name != "_" => self.program.invalid(span, format!("`{name}` is declared twice")),
            _ => Ok(()),
        }
    }

    pub fn new_register(&self, ty: ptx::Type, components: u32) -> Register {
        Register { first: self.b.declare(carrier(ty), components * ty.bits().div_ceil(64)), ty, components }
    }

    pub fn new_words(&self, variable: &ptx::Variable) -> Result<Symbol<'a>> {
        let size = variable.size();
        self.program.check_limit(variable.span, size, limits::PARAM_BYTES, "bytes in a parameter")?;
        Ok(Symbol::Words { first: self.b.declare(Type::B32, size.div_ceil(4) as u32), size })
    }

    pub fn declare(&mut self, variable: &ptx::Variable) -> Result {
        let name = self.name_of(variable);
        let symbol = match (variable.space, variable.range) {
            (Space::Reg, Some(count)) => {
                self.innermost().ranges.insert(name, (count, variable.ty, variable.components));
                return Ok(());
            }
            (Space::Reg, None) if variable.elements.is_none() => {
                Symbol::Register(self.new_register(variable.ty, variable.components))
            }
            (Space::Param, None) => self.new_words(variable)?,
            (Space::Local, None) => Symbol::Memory(self.place_local(variable)?),
            (Space::Shared, None) => Symbol::Memory(self.place_shared(variable)?),
            _ => {
                return self.program.unsupported(
                    variable.span,
                    format!("a variable like `{name}` is not supported inside a function"),
                );
            }
        };
        self.define(name, variable.span, symbol)
    }

    pub fn place_local(&mut self, variable: &ptx::Variable) -> Result<Placed<'a>> {
        let gap = if self.program.options.observing == Observing::Check { LOCAL_GAP.into() } else { 0 };
        let offset = (self.frame.used + gap).next_multiple_of(variable.align.into());
        self.frame.used = offset + variable.size();
        self.frame.size = self.frame.size.max(self.frame.used + gap);
        self.frame.align = self.frame.align.max(variable.align);
        self.program.check_limit(variable.span, self.frame.size, limits::LOCAL_BYTES, "bytes of local memory")?;
        let address = self.frame.base + offset;
        // Parameters are copied in whole words.
        self.declare_local(
            address,
            self.b.word(variable.size().next_multiple_of(if variable.space == Space::Param { 4 } else { 1 }) as u32),
        );
        Ok(Placed { space: Space::Local, address, element_size: element_size(variable) })
    }

    pub fn declare_local(&self, address: Expr<'a>, size: Expr<'a>) {
        if self.program.options.observing == Observing::Check {
            self.b.emit(Op::Probe(Probe::Declare), &[address, size], &[]);
        }
    }

    fn place_shared(&mut self, variable: &ptx::Variable) -> Result<Placed<'a>> {
        let program = &mut *self.program;
        program.block_cooperates = true;
        let address = if variable.linkage == Linkage::Extern {
            program.check_limit(variable.span, variable.align.into(), limits::SHARED_BYTES, "bytes of alignment")?;
            program.dynamic_shared_align = program.dynamic_shared_align.max(variable.align);
            self.dynamic_shared
        } else {
            let start = program.shared_end.next_multiple_of(variable.align.into());
            let address = *program.shared.entry(variable.span).or_insert(start);
            let end = program.shared_end.max(address + variable.size());
            let used = end - u64::from(crate::address_space::RESERVED_SHARED);
            program.check_limit(variable.span, used, limits::SHARED_BYTES, "bytes of shared memory")?;
            program.shared_end = end;
            let is_checked = program.options.observing == Observing::Check;
            self.b.word(if is_checked { program.observed.place_shared(variable) } else { address as u32 })
        };
        Ok(Placed { space: Space::Shared, address, element_size: element_size(variable) })
    }

    /// What `name` stands for within the function.
    pub fn find_local(&mut self, name: &'m str) -> Option<Symbol<'a>> {
        for depth in (0..self.current.scopes.len()).rev() {
            let scope = &self.current.scopes[depth];
            if let Some(symbol) = scope.names.get(name) {
                return Some(symbol.clone());
            }
            let digits = name.trim_end_matches(|c: char| c.is_ascii_digit()).len()..name.len();
            let declared = digits.into_iter().find_map(|split| {
                let (prefix, number) = name.split_at(split);
                let &(count, ty, components) = scope.ranges.get(prefix)?;
                (number.parse::<u32>().ok()? < count && (number == "0" || !number.starts_with('0')))
                    .then_some((ty, components))
            });
            if let Some((ty, components)) = declared {
                let symbol = Symbol::Register(self.new_register(ty, components));
                self.current.scopes[depth].names.insert(name, symbol.clone());
                return Some(symbol);
            }
        }
        None
    }

    pub fn lookup(&mut self, name: &'m str, span: Span) -> Result<Symbol<'a>> {
        if let Some(symbol) = self.find_local(name) {
            return Ok(symbol);
        }
        let ptx = self.program.ptx;
        if let Some(index) = ptx.function_seen_from(span, name) {
            return Ok(Symbol::Function(index));
        }
        let Some(index) = ptx.variable_seen_from(span, name) else {
            let body = self.program.body(self.current.function)?;
            return match body.declarations.iter().find(|function| function.name == name) {
                Some(function) => Ok(Symbol::Declared(Rc::new(function.clone()))),
                None => self.program.invalid(span, format!("`{name}` is not declared")),
            };
        };
        let variable = &ptx.variables[index];
        let address = match (variable.space, self.program.module.address(index)) {
            (Space::Shared, _) => return Ok(Symbol::Memory(self.place_shared(variable)?)),
            (Space::Global, Some(address)) => self.b.constant(Type::B64, address),
            (_, Some(address)) => self.b.word(address as u32),
            _ if is_opaque(variable.ty) => {
                return self.program.unsupported(span, "texture and surface references are not supported; use objects");
            }
            _ if variable.linkage == Linkage::Extern => {
                return self
                    .program
                    .invalid(span, format!("`{name}` is declared `.extern`, but the module does not define it"));
            }
            _ => {
                return self
                    .program
                    .unsupported(span, format!("a variable like `{name}` is not supported at module scope"));
            }
        };
        Ok(Symbol::Memory(Placed { space: variable.space, address, element_size: element_size(variable) }))
    }

    pub fn label(&mut self, name: &str, span: Span) -> Result<Block> {
        match self.current.scopes.iter().rev().find_map(|scope| scope.names.get(name)) {
            Some(&Symbol::Label(block)) => Ok(block),
            _ => self.program.invalid(span, format!("there is no label `{name}` here")),
        }
    }
}
