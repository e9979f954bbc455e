//! Integers as a constant, a uniform part and a varying term. All of it wraps as the original did.

use crate::analysis::bounds::Bounds;
use crate::analysis::shape::Rules;
use crate::{Function, Inst, Op, Origin, Prim, Type, Value};

/// `constant + uniform + term`
#[derive(Clone, Copy)]
pub struct Linear {
    pub constant: u64,
    pub uniform: Option<Value>,
    pub term: Option<Term>,
}

/// `scale * index`. Only 64-bit terms have a scale or are widened.
#[derive(Clone, Copy)]
pub struct Term {
    pub index: Value,
    pub widened: Option<Widened>,
    pub scale: Option<Value>,
}

/// Stands for extending `bias + offset + index`, a 32-bit sum that may wrap. The engine tests for that.
#[derive(Clone, Copy)]
pub struct Widened {
    pub signed: bool,
    pub bias: Option<Value>,
    pub offset: u32,
}

impl Term {
    fn plain(index: Value) -> Self {
        Self { index, widened: None, scale: None }
    }
}

impl Linear {
    /// `value`, without looking into it further than for a constant added to a uniform value.
    pub fn of(function: &Function, value: Value) -> Self {
        if function.shapes[value].is_varying() {
            return Self { constant: 0, uniform: None, term: Some(Term::plain(value)) };
        }
        let (uniform, constant) = match (function.as_constant(value), function.as_prim(value)) {
            (Some(constant), _) => (None, constant),
            (_, Some((Prim::Add32 | Prim::Add64, &[a, b]))) => {
                function.as_constant(b).map_or((Some(value), 0), |b| (Some(a), b))
            }
            _ => (Some(value), 0),
        };
        Self { constant, uniform, term: None }
    }
}

/// Emits the instructions that compute the parts. Later passes fold them and drop the unused ones.
pub struct Builder<'f> {
    pub function: &'f mut Function,
    pub rules: Rules,
    pub bounds: Bounds,
    pub insts: Vec<Inst>,
    pub origin: Origin,
}

impl Builder<'_> {
    fn emit(&mut self, prim: Prim, args: &[Value]) -> Value {
        let function = &mut *self.function;
        let inst = function.new_inst(Op::Prim(prim), args, &[prim.signature().1], self.origin);
        let result = function.insts[inst].results[0];
        function.shapes[result] = self.rules.of_results(&function.insts[inst], |value| function.shapes[value]);
        self.bounds.visit(function, inst);
        self.insts.push(inst);
        result
    }

    /// `a + b` or `a - b`, where a missing value is zero.
    fn combine(&mut self, prim: Prim, a: Option<Value>, b: Option<Value>) -> Option<Value> {
        let Some(b) = b else { return a };
        if a.is_none() && prim.commutes() {
            return Some(b);
        }
        let a = a.unwrap_or_else(|| self.function.constant(self.function.ty(b), 0));
        Some(self.emit(prim, &[a, b]))
    }

    /// `constant + uniform` as one value.
    pub fn uniform_part(&mut self, ty: Type, form: Linear) -> Value {
        let constant = self.function.constant(ty, form.constant);
        form.uniform.map_or(constant, |uniform| self.emit(ty.pick(Prim::Add32, Prim::Add64), &[uniform, constant]))
    }

    fn value_of(&mut self, term: Term) -> Value {
        let mut value = term.index;
        if let Some(Widened { signed, bias, offset }) = term.widened {
            let bias = self.uniform_part(Type::B32, Linear { constant: offset.into(), uniform: bias, term: None });
            value = self.emit(Prim::Add32, &[value, bias]);
            value = self.emit(if signed { Prim::SignExtend } else { Prim::ZeroExtend }, &[value]);
        }
        term.scale.map_or(value, |scale| self.emit(Prim::Mul64, &[value, scale]))
    }

    /// `prim` adds or subtracts.
    pub fn sum(&mut self, prim: Prim, a: Linear, b: Linear) -> Linear {
        let term = match (a.term, b.term) {
            (term, None) => term,
            (None, term) if prim.commutes() => term,
            (a, b) => {
                let [a, b] = [a, b].map(|term| term.map(|term| self.value_of(term)));
                self.combine(prim, a, b).map(Term::plain)
            }
        };
        Linear {
            constant: prim.eval([a.constant, b.constant, 0]),
            uniform: self.combine(prim, a.uniform, b.uniform),
            term,
        }
    }

    /// `factor` is uniform.
    pub fn product(&mut self, ty: Type, form: Linear, factor: Value) -> Linear {
        let mul = ty.pick(Prim::Mul32, Prim::Mul64);
        let (constant, uniform) = match self.function.as_constant(factor) {
            Some(factor) => (mul.eval([form.constant, factor, 0]), form.uniform),
            None if form.constant == 0 => (0, form.uniform),
            None => (0, Some(self.uniform_part(ty, form))),
        };
        let term = form.term.map(|term| match ty {
            Type::B64 => {
                Term { scale: Some(term.scale.map_or(factor, |scale| self.emit(mul, &[scale, factor]))), ..term }
            }
            _ => Term::plain(self.emit(mul, &[term.index, factor])),
        });
        Linear { constant, uniform: uniform.map(|uniform| self.emit(mul, &[uniform, factor])), term }
    }

    pub fn widen(&mut self, signed: bool, form: Linear) -> Linear {
        let index = form.term.expect("a varying value").index;
        let max = |value| self.bounds.of(self.function, value).max;
        let cannot_wrap = form.constant + form.uniform.map_or(0, max) + max(index) < 1 << 31;
        let term =
            |signed, bias, offset| Some(Term { index, widened: Some(Widened { signed, bias, offset }), scale: None });
        if cannot_wrap {
            let uniform = form.uniform.map(|uniform| self.emit(Prim::ZeroExtend, &[uniform]));
            Linear { constant: form.constant, uniform, term: term(false, None, 0) }
        } else {
            Linear { constant: 0, uniform: None, term: term(signed, form.uniform, form.constant as u32) }
        }
    }

    pub fn truncate(&mut self, form: Linear) -> Linear {
        let term = form.term.expect("a varying value");
        let mut low = match term.widened {
            Some(Widened { bias, offset, .. }) => {
                Linear { constant: offset.into(), uniform: bias, term: Some(Term::plain(term.index)) }
            }
            None => Linear { constant: 0, uniform: None, term: Some(Term::plain(self.emit(Prim::Low, &[term.index]))) },
        };
        if let Some(scale) = term.scale {
            let scale = match self.function.as_constant(scale) {
                Some(scale) => self.function.constant(Type::B32, scale),
                None => self.emit(Prim::Low, &[scale]),
            };
            low = self.product(Type::B32, low, scale);
        }
        let uniform = form.uniform.map(|uniform| self.emit(Prim::Low, &[uniform]));
        self.sum(Prim::Add32, Linear { constant: form.constant, uniform, term: None }, low)
    }
}
