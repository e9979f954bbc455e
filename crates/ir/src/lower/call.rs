//! Functions and calls. Arguments and results travel as lists of words: as values when the call is inlined, and
//! otherwise through `Send` and `Receive`, after the stack pointer.

use ptxlab_ptx::{self as ptx, Operand, OperandKind, Space, Statement};

use super::builder::Builder;
use super::decode::Decoding;
use super::symbol::{Placed, Register, Scope, Symbol, element_size};
use super::{Activation, Expr, Frame, Lowerer, Program, Result, limits, system_call};
use crate::address_space::function_address;
use crate::{Ending, Op, Prim, Special, Trap, Type};

/// Calls are inlined while the kernel has fewer statements than this, and to this depth.
const INLINE_STATEMENTS: usize = 40_000;
const INLINE_DEPTH: usize = 24;
/// What each call takes of the stack, as a return address would. It bounds the depth of recursion.
const CALL_BYTES: u64 = 16;

fn word_count(variable: &ptx::Variable) -> usize {
    variable.size().div_ceil(4) as usize
}

pub fn word_counts(variables: &[ptx::Variable]) -> impl Iterator<Item = usize> {
    variables.iter().map(word_count)
}

impl<'a> Activation<'a, '_> {
    fn new(b: &'a Builder, function: usize, inlined_at: Option<crate::Origin>) -> Self {
        let (after, carry) = (b.new_block(), b.declare(Type::Pred, 1));
        Self { function, scopes: vec![Scope::default()], after, inlined_at, loc: None, carry, params_in_frame: false }
    }
}

impl<'a, 'm> Lowerer<'a, 'm> {
    pub fn lower_function(program: &'a mut Program<'m>, b: &'a Builder, index: usize) -> Result {
        let function = &program.ptx.functions[index];
        let frame = Frame { base: b.word(0), used: 0, size: 0, align: 16, stack_pointer: b.declare(Type::B32, 1) };
        let (current, dynamic_shared) = (Activation::new(b, index, None), b.special(Special::DynamicSharedStart));
        let mut this =
            Self { program, b, frame, dynamic_shared, current, callers: Vec::new(), decoding: Decoding::none() };
        this.set_origin(function.span);
        let (size, align) = (b.unknown_word(), b.unknown_word());
        if function.is_kernel {
            b.write(this.frame.stack_pointer, size);
            this.define_kernel_params(function)?;
            let body = this.program.body(index)?;
            this.lower_body(&body)?;
            this.program.kernel_frame_bytes = this.frame.size as u32;
        } else {
            let words: Vec<_> = (0..=word_counts(&function.params).sum()).map(|word| this.receive(word)).collect();
            this.frame.base = (words[0] + align - 1) & -align;
            this.grow_stack(this.frame.base + size + CALL_BYTES);
            let results = this.lower_callee(&words[1..])?;
            this.send(&results);
            b.leave(Ending::Return, &[]);
        }
        b.settle(size, this.frame.size.next_multiple_of(16) as u32);
        b.settle(align, this.frame.align);
        Ok(())
    }

    fn define_kernel_params(&mut self, kernel: &ptx::Function) -> Result {
        let (offsets, total) = kernel.param_layout();
        self.program.check_limit(kernel.span, total, limits::PARAM_BYTES, "bytes of parameters")?;
        kernel.params.iter().zip(offsets).try_for_each(|(param, offset)| {
            let symbol = Symbol::KernelParam { offset, size: param.size(), element_size: element_size(param) };
            self.define(self.name_of(param), param.span, symbol)
        })
    }

    pub fn grow_stack(&mut self, top: Expr<'a>) {
        self.program.uses_stack = true;
        self.b.end_if(self.b.special(Special::StackEnd).less(false, top), Ending::Trap(Trap::StackOverflow));
        self.b.write(self.frame.stack_pointer, top);
    }

    fn send(&self, words: &[Expr<'a>]) {
        words.iter().zip(0..).for_each(|(&word, index)| drop(self.b.emit(Op::Send(index), &[word], &[])));
    }

    fn receive(&self, word: usize) -> Expr<'a> {
        self.b.value(Op::Receive(word as u32), &[], Type::B32)
    }

    /// Lowers the body of the current activation, which is a device function, and gives its results.
    fn lower_callee(&mut self, mut arguments: &[Expr<'a>]) -> Result<Vec<Expr<'a>>> {
        let function = &self.program.ptx.functions[self.current.function];
        if let Some(service) = system_call(function) {
            return Ok(self.serve(service, arguments));
        }
        let body = self.program.body(self.current.function)?;
        let mut results = Vec::new();
        for result in &function.results {
            results.push(self.define_formal(result, &body)?);
        }
        for param in &function.params {
            let symbol = self.define_formal(param, &body)?;
            let words = arguments.split_off(..word_count(param)).expect("the caller checked the arguments");
            self.set_words(&symbol, words);
        }
        self.lower_body(&body)?;
        self.decoding.guard = None;
        Ok(results
            .iter()
            .zip(&function.results)
            .flat_map(|(symbol, result)| self.words_of(symbol, word_count(result)))
            .collect())
    }

    fn define_formal(&mut self, formal: &ptx::Variable, body: &ptx::Body<'m>) -> Result<Symbol<'a>> {
        let name = self.name_of(formal);
        let takes_address = |statement: &Statement| {
            let Statement::Instruction(ptx::Instruction { opcode: "mov" | "cvta", operands, .. }) = statement else {
                return false;
            };
            operands.iter().any(|operand| matches!(operand.kind, OperandKind::Name(named) | OperandKind::Offset(named, _) if named == name))
        };
        self.program.check_limit(formal.span, formal.size(), limits::PARAM_BYTES, "bytes in a parameter")?;
        let symbol = if formal.space == Space::Reg {
            if formal.components > 1 || formal.elements.is_some() {
                return self
                    .program
                    .unsupported(formal.span, "a vector or array is not supported as a `.reg` parameter");
            }
            Symbol::Register(self.new_register(formal.ty, 1))
        } else if body.statements.iter().any(takes_address) {
            self.current.params_in_frame = true;
            let whole_words = ptx::Variable { align: formal.align.max(4), ..formal.clone() };
            let placed = self.place_local(&whole_words)?;
            self.frame.used = self.frame.used.next_multiple_of(4);
            Symbol::Memory(placed)
        } else {
            self.new_words(formal)?
        };
        self.define(name, formal.span, symbol.clone())?;
        Ok(symbol)
    }

    /// The `count` words that a parameter or register holds.
    fn words_of(&self, symbol: &Symbol<'a>, count: usize) -> Vec<Expr<'a>> {
        let word = |index: u32| match *symbol {
            Symbol::Words { first, .. } => self.b.read(first.plus(index)),
            Symbol::Memory(Placed { address, .. }) => self.load_local_word(address + 4 * index),
            Symbol::Register(Register { first, .. }) => split(self.b.read(first.plus(index / 2)), index % 2),
            _ => unreachable!("only variables are passed"),
        };
        (0..count as u32).map(word).collect()
    }

    fn set_words(&self, symbol: &Symbol<'a>, words: &[Expr<'a>]) {
        for (&word, index) in words.iter().zip(0u32..) {
            match *symbol {
                Symbol::Words { first, .. } => self.b.write(first.plus(index), word),
                Symbol::Memory(Placed { address, .. }) => self.store_local_word(address + 4 * index, word),
                Symbol::Register(Register { first, ty, .. }) => match ty.bits() {
                    1 => self.b.write(first, word.differs(0)),
                    ..=32 => self.b.write(first, word),
                    _ if index % 2 == 1 => {
                        self.b.write(first.plus(index / 2), words[index as usize - 1].binary(Prim::Pack, word))
                    }
                    _ => {}
                },
                _ => unreachable!("only variables are passed"),
            }
        }
    }

    /// The variable that a call passes or fills for `formal`.
    fn actual(&mut self, operand: &Operand<'m>, formal: &ptx::Variable) -> Result<Symbol<'a>> {
        let OperandKind::Name(name) = operand.kind else {
            let register = self.new_register(formal.ty, 1);
            if operand.kind != OperandKind::Sink {
                self.b.write(register.first, self.read(operand, formal.ty)?);
            }
            return self.fitting(operand, formal, Symbol::Register(register));
        };
        let symbol = self.lookup(name, operand.span)?;
        self.fitting(operand, formal, symbol)
    }

    fn fitting(&self, operand: &Operand<'m>, formal: &ptx::Variable, symbol: Symbol<'a>) -> Result<Symbol<'a>> {
        let size = match symbol {
            Symbol::Words { size, .. } => size,
            Symbol::Register(Register { ty, components: 1, .. }) => ty.bits().div_ceil(8).into(),
            _ => return self.program.invalid(operand.span, "a call takes registers, constants and `.param` variables"),
        };
        if size.div_ceil(4) != formal.size().div_ceil(4) {
            return self
                .program
                .invalid(operand.span, format!("this has {size} bytes, where the function has {}", formal.size()));
        }
        Ok(symbol)
    }

    fn actuals(
        &mut self,
        operands: &[Operand<'m>],
        formals: &[ptx::Variable],
        what: &str,
    ) -> Result<Vec<(Symbol<'a>, usize)>> {
        if operands.len() != formals.len() {
            return self.wrong(&format!("lists {} {what}, where the function has {}", operands.len(), formals.len()));
        }
        operands
            .iter()
            .zip(formals)
            .map(|(operand, formal)| Ok((self.actual(operand, formal)?, word_count(formal))))
            .collect()
    }

    /// `call (results), callee, (arguments), targets`, where all but the callee may be missing.
    pub fn call(&mut self, mut operands: &[Operand<'m>]) -> Result {
        self.flag("uni");
        self.finish_modifiers()?;
        let results = take_list(&mut operands);
        let Some(callee) = operands.split_off_first() else { return self.lacks("a function") };
        let arguments = take_list(&mut operands);
        let OperandKind::Name(name) = callee.kind else { return self.lacks("a function or a register to call") };
        let mut service = None;
        let (direct, signature) = match (self.lookup(name, callee.span)?, operands) {
            (Symbol::Function(index), []) => {
                service = system_call(&self.program.ptx.functions[index]);
                (Some(index), self.signature(index))
            }
            (Symbol::Declared(function), []) => {
                service = Some(system_call(&function).ok_or_else(|| self.undefined(name, callee))?);
                (None, ptx::Prototype { results: function.results.clone(), params: function.params.clone() })
            }
            (Symbol::Register(_), [targets]) => (None, self.indirect_targets(targets)?),
            _ => return self.lacks("a function, or a register and a prototype or list of targets"),
        };
        let arguments = self.actuals(arguments, &signature.params, "arguments")?;
        let results = self.actuals(results, &signature.results, "results")?;
        let words: Vec<_> = arguments.iter().flat_map(|(symbol, count)| self.words_of(symbol, *count)).collect();

        let returned = match (direct, service) {
            (_, Some(service)) => self.serve(service, &words),
            (Some(index), _) if self.should_inline(index, callee)? => self.inline(index, &words)?,
            _ => {
                let address = match direct {
                    Some(index) => self.b.constant(Type::B64, function_address(index)),
                    None => self.read(callee, ptx::Type::B64)?,
                };
                self.program.pending.extend(direct.filter(|&index| self.program.queued.insert((index, false))));
                self.program.uses_stack = true;
                self.send(&[&[self.b.read(self.frame.stack_pointer)], &words[..]].concat());
                self.b.emit(Op::Call, &[address], &[]);
                (0..word_counts(&signature.results).sum()).map(|word| self.receive(word)).collect()
            }
        };
        let mut returned = &returned[..];
        for (symbol, count) in results {
            self.set_words(&symbol, returned.split_off(..count).expect("the results were checked"));
        }
        Ok(())
    }

    fn signature(&self, index: usize) -> ptx::Prototype {
        let function = &self.program.ptx.functions[index];
        ptx::Prototype { results: function.results.clone(), params: function.params.clone() }
    }

    /// Queues the functions that an indirect call may reach, and gives their signature.
    fn indirect_targets(&mut self, targets: &Operand<'m>) -> Result<ptx::Prototype> {
        let ptx = self.program.ptx;
        let OperandKind::Name(name) = targets.kind else { return self.lacks("a prototype or a list of targets") };
        let table_entry = |initializer: &ptx::Initializer| match initializer {
            ptx::Initializer::Address(address) => ptx.function_seen_from(address.span, &address.name),
            ptx::Initializer::Constant(_) => None,
        };
        let signature = match self.lookup(name, targets.span)? {
            Symbol::Prototype(prototype) => Some((*prototype).clone()),
            Symbol::Targets(names) => names
                .iter()
                .find_map(|name| ptx.function_seen_from(targets.span, name))
                .map(|index| self.signature(index)),
            _ => ptx
                .variable_seen_from(targets.span, name)
                .and_then(|table| ptx.variables[table].init.iter().find_map(table_entry))
                .map(|index| self.signature(index)),
        };
        let Some(signature) = signature else { return self.lacks("a prototype or a list of targets") };
        for &index in self.program.module.address_taken() {
            let function = &ptx.functions[index];
            let fits = word_counts(&function.params).eq(word_counts(&signature.params))
                && word_counts(&function.results).eq(word_counts(&signature.results));
            if fits && !function.is_kernel && self.program.queued.insert((index, true)) {
                self.program.candidates.push(index);
            }
        }
        Ok(signature)
    }

    fn undefined(&self, name: &str, callee: &Operand<'m>) -> ptx::Error {
        let message = format!("calling `{name}` is not supported: the module does not define it");
        self.program.ptx.source.error(ptx::ErrorKind::Unsupported, callee.span, message)
    }

    fn should_inline(&mut self, index: usize, callee: &Operand<'m>) -> Result<bool> {
        let function = &self.program.ptx.functions[index];
        let name = &function.name;
        if function.is_kernel {
            return self.program.invalid(callee.span, format!("`{name}` is a kernel, which cannot be called"));
        }
        if function.body.is_none() {
            return Err(self.undefined(name, callee));
        }
        let recursive = self.callers.iter().chain([&self.current]).any(|activation| activation.function == index);
        let size = self.program.body(index)?.statements.len();
        Ok(!recursive && self.callers.len() < INLINE_DEPTH && self.program.statements + size < INLINE_STATEMENTS)
    }

    fn inline(&mut self, index: usize, arguments: &[Expr<'a>]) -> Result<Vec<Expr<'a>>> {
        let (call, used, stack_pointer) = (self.b.origin.get(), self.frame.used, self.b.read(self.frame.stack_pointer));
        let decoding = std::mem::replace(&mut self.decoding, Decoding::none());
        self.callers.push(std::mem::replace(&mut self.current, Activation::new(self.b, index, Some(call))));
        let results = self.lower_callee(arguments)?;
        self.current = self.callers.pop().expect("pushed above");
        (self.decoding, self.frame.used) = (decoding, used);
        self.b.origin.set(call);
        self.b.write(self.frame.stack_pointer, stack_pointer);
        Ok(results)
    }
}

fn take_list<'o, 'm>(operands: &mut &'o [Operand<'m>]) -> &'o [Operand<'m>] {
    let Some((Operand { kind: OperandKind::List(list), .. }, rest)) = operands.split_first() else { return &[] };
    *operands = rest;
    list
}

/// Word 0 or 1 of a value.
fn split(value: Expr, word: u32) -> Expr {
    match value.ty {
        Type::Pred => value.count(Type::B32),
        _ if word == 0 => value.low(),
        _ => value.high(),
    }
}
