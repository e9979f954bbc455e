//! Splits each address into a uniform base and an index that varies.
//!
//! The index is often a pattern over the threads that holds for the whole launch. The engine then works out once how to
//! move a vector of elements, and an access costs one bounds check. The sums that made the address die.

mod linear;
mod roots;

use cranelift_entity::{EntitySet, SecondaryMap};

use self::linear::{Builder, Linear, Term, Widened};
use crate::analysis::bounds::Bounds;
use crate::analysis::divergence::Divergence;
use crate::analysis::shape::Rules;
use crate::{Address, Block, Def, Function, Inst, Options, Origin, Prim, Shape, Type, Value, Widen};

pub fn split(function: &mut Function, divergence: &Divergence, rules: Rules, options: Options) {
    let wanted = address_parts(function);
    let roots = roots::find(function, divergence);
    let builder =
        Builder { function, rules, bounds: Bounds::new(options), insts: Vec::new(), origin: Origin::default() };
    let mut pass = Pass { builder, forms: SecondaryMap::new() };
    // For each block, the parameters that got a uniform twin.
    let mut twinned = SecondaryMap::<Block, Vec<usize>>::new();
    let order = pass.builder.function.order.clone();

    for &block in &order {
        for (index, param) in pass.builder.function.blocks[block].params.clone().into_iter().enumerate() {
            let Some(root) = roots[param].filter(|&root| root != param && wanted.contains(param)) else { continue };
            let term = pass.form(root).term;
            let function = &mut *pass.builder.function;
            let twin = function.new_param(function.ty(param));
            function.shapes[twin] = Shape::Uniform;
            function.blocks[block].params.push(twin);
            pass.forms[param] = Some(Linear { constant: 0, uniform: Some(twin), term });
            twinned[block].push(index);
        }
        for inst in std::mem::take(&mut pass.builder.function.blocks[block].insts) {
            pass.visit(inst, &wanted);
        }
        pass.builder.function.blocks[block].insts = std::mem::take(&mut pass.builder.insts);
    }

    for &block in &order {
        let mut edges = std::mem::take(&mut pass.builder.function.blocks[block].edges);
        pass.builder.origin = pass.builder.function.blocks[block].origin;
        for edge in &mut edges {
            for &index in &twinned[edge.target] {
                let (form, ty) = (pass.form(edge.args[index]), pass.builder.function.ty(edge.args[index]));
                edge.args.push(pass.builder.uniform_part(ty, form));
            }
        }
        let data = &mut pass.builder.function.blocks[block];
        data.edges = edges;
        data.insts.append(&mut pass.builder.insts);
    }
}

fn is_linear(prim: Prim) -> bool {
    use Prim::*;
    matches!(prim, Add32 | Add64 | Sub32 | Sub64 | Mul32 | Mul64 | Shl32 | Shl64 | ZeroExtend | SignExtend | Low)
}

/// The values that addresses are computed from by linear steps.
fn address_parts(function: &Function) -> EntitySet<Value> {
    let args_of = function.arguments_by_param();
    let accesses = function.body().filter(|inst| inst.op.access().is_some());
    let mut stack: Vec<_> = accesses.map(|inst| Address::split(&inst.args).0.index).collect();
    let mut parts = EntitySet::new();
    while let Some(value) = stack.pop() {
        match function.as_prim(value) {
            _ if !parts.insert(value) => {}
            Some((prim, args)) if is_linear(prim) => stack.extend(args),
            _ if function.def(value) == Def::Param => stack.extend(&args_of[value]),
            _ => {}
        }
    }
    parts
}

struct Pass<'f> {
    builder: Builder<'f>,
    forms: SecondaryMap<Value, Option<Linear>>,
}

impl Pass<'_> {
    fn form(&self, value: Value) -> Linear {
        self.forms[value].unwrap_or_else(|| Linear::of(self.builder.function, value))
    }

    fn visit(&mut self, inst: Inst, wanted: &EntitySet<Value>) {
        let data = &self.builder.function.insts[inst];
        self.builder.origin = data.origin;
        if data.op.access().is_some() {
            self.rewrite_access(inst);
        } else if let Some(&result) = data.results.first().filter(|&&result| wanted.contains(result)) {
            self.forms[result] = self.decompose(result);
        }
        self.builder.bounds.visit(self.builder.function, inst);
        self.builder.insts.push(inst);
    }

    fn decompose(&mut self, value: Value) -> Option<Linear> {
        use Prim::*;
        let function = &*self.builder.function;
        let (prim, args) = function.as_prim(value).filter(|_| function.shapes[value].is_varying())?;
        let (ty, a, b) = (function.ty(value), args[0], args[args.len() - 1]);
        let is_uniform = |value| !function.shapes[value].is_varying();
        Some(match prim {
            Add32 | Add64 | Sub32 | Sub64 => self.builder.sum(prim, self.form(a), self.form(b)),
            Mul32 | Mul64 if is_uniform(b) => self.builder.product(ty, self.form(a), b),
            Mul32 | Mul64 if is_uniform(a) => self.builder.product(ty, self.form(b), a),
            Shl32 | Shl64 => {
                let factor = prim.eval([1, function.as_constant(b)?, 0]);
                let factor = self.builder.function.constant(ty, factor);
                self.builder.product(ty, self.form(a), factor)
            }
            ZeroExtend | SignExtend => self.builder.widen(prim == SignExtend, self.form(a)),
            Low => self.builder.truncate(self.form(a)),
            _ => return None,
        })
    }

    fn rewrite_access(&mut self, inst: Inst) {
        let (old, _) = Address::split(&self.builder.function.insts[inst].args);
        let mut form = self.form(old.index);
        let function = &mut *self.builder.function;
        // A uniform address in a 32-bit space: the access itself can add the offset and extend the sum.
        if let (None, Some((Prim::ZeroExtend, &[word]))) =
            (form.term, form.uniform.and_then(|part| function.as_prim(part)))
        {
            let Linear { constant, uniform, .. } = Linear::of(function, word);
            let widened = Some(Widened { signed: false, bias: None, offset: constant as u32 });
            form = Linear { uniform: None, term: uniform.map(|index| Term { index, widened, scale: None }), ..form };
        }

        let [zero, one] = [0, 1].map(|bits| function.constant(Type::B64, bits));
        let term = form.term.unwrap_or(Term { index: zero, widened: None, scale: None });
        let address = Address {
            guard: old.guard,
            base: form.uniform.unwrap_or(zero),
            scale: term.scale.unwrap_or(one),
            bias: term.widened.and_then(|widened| widened.bias).unwrap_or_else(|| function.constant(Type::B32, 0)),
            index: term.index,
        };
        let data = &mut function.insts[inst];
        data.args[..5].copy_from_slice(&address.operands());
        let access = data.op.access_mut().expect("a memory operation");
        access.offset = form.constant;
        access.index_offset = term.widened.map_or(0, |widened| widened.offset);
        access.widen =
            term.widened.map_or(Widen::No, |widened| if widened.signed { Widen::Signed } else { Widen::Unsigned });
    }
}
