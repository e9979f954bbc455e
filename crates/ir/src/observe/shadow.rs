//! Gives each value that may be unset a shadow, and probes the uses that need it to be set.

use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

use super::{Probe, Usage};
use crate::analysis::bounds::Bounds;
use crate::{Address, Collective, Function, Inst, InstData, Op, Options, Origin, Prim, Type, Value};

/// Calls pass the shadow of a word this many words after it.
const PASSED_SHADOWS: u32 = 1 << 24;

#[derive(Clone, Default)]
pub enum Shadow {
    /// The value is always set.
    #[default]
    Set,
    Is(Value),
    /// Every byte is computed from all of these. A chain of arithmetic costs nothing until its shadow is needed.
    Mixes(SmallVec<[Value; 3]>),
}

pub struct Pass<'f> {
    pub function: &'f mut Function,
    pub bounds: Bounds,
    pub shadows: SecondaryMap<Value, Shadow>,
    insts: Vec<Inst>,
    origin: Origin,
}

pub fn insert(function: &mut Function, options: Options) {
    let (suspects, order) = (suspects(function), function.order.clone());
    let (bounds, shadows) = (Bounds::new(options), SecondaryMap::new());
    let mut pass = Pass { function, bounds, shadows, insts: Vec::new(), origin: Origin::default() };
    let mut shadowed = SecondaryMap::<_, Vec<usize>>::new();
    for &block in &order {
        for (index, param) in pass.function.blocks[block].params.clone().into_iter().enumerate() {
            if suspects.contains(param) {
                let twin = pass.function.new_param(Type::B32);
                pass.function.blocks[block].params.push(twin);
                pass.shadows[param] = Shadow::Is(twin);
                shadowed[block].push(index);
            }
        }
    }
    for &block in &order {
        std::mem::take(&mut pass.function.blocks[block].insts).into_iter().for_each(|inst| pass.visit(inst));
        let mut data = std::mem::take(&mut pass.function.blocks[block]);
        pass.origin = data.origin;
        data.ending.selector().into_iter().for_each(|selector| pass.require(Usage::Branch, None, selector));
        for edge in &mut data.edges {
            for &index in &shadowed[edge.target] {
                edge.args.push(pass.shadow(edge.args[index]));
            }
        }
        data.insts = std::mem::take(&mut pass.insts);
        pass.function.blocks[block] = data;
    }
    function.resolve_aliases();
}

/// The values that come from memory, from another lane or from a call.
fn suspects(function: &Function) -> EntitySet<Value> {
    let mut dependants = SecondaryMap::<Value, SmallVec<[Value; 2]>>::new();
    for (param, arguments) in function.arguments_by_param().iter() {
        arguments.iter().for_each(|&argument| dependants[argument].push(param));
    }
    let mut stack = Vec::new();
    for inst in function.body() {
        if matches!(inst.op, Op::Load(_) | Op::Atomic(..) | Op::Receive(_) | Op::Collective(Collective::Shuffle)) {
            stack.extend(&inst.results);
        }
        inst.args.iter().for_each(|&arg| dependants[arg].extend_from_slice(&inst.results));
    }
    let mut suspects = EntitySet::new();
    while let Some(value) = stack.pop() {
        if suspects.insert(value) {
            stack.extend(&dependants[value]);
        }
    }
    suspects
}

impl Pass<'_> {
    fn emit(&mut self, op: Op, args: &[Value], results: &[Type]) -> Option<Value> {
        let inst = self.function.new_inst(op, args, results, self.origin);
        self.insts.push(inst);
        self.function.insts[inst].results.first().copied()
    }

    fn word_from(&mut self, op: Op, args: &[Value]) -> Value {
        self.emit(op, args, &[Type::B32]).expect("it has a result")
    }

    pub fn prim(&mut self, prim: Prim, args: &[Value]) -> Value {
        self.emit(Op::Prim(prim), args, &[prim.signature().1]).expect("it has a result")
    }

    pub fn word(&mut self, bits: u32) -> Value {
        self.function.constant(Type::B32, bits.into())
    }

    pub fn is_set(&self, value: Value) -> bool {
        matches!(self.shadows[value], Shadow::Set)
    }

    pub fn shadow(&mut self, value: Value) -> Value {
        self.settle(self.shadows[value].clone())
    }

    pub fn settle(&mut self, shadow: Shadow) -> Value {
        match shadow {
            Shadow::Set => self.word(0),
            Shadow::Is(shadow) => shadow,
            Shadow::Mixes(parts) => self.prim(Prim::UnsetMix, &[0, 1, 2].map(|index| parts[index % parts.len()])),
        }
    }

    fn require(&mut self, usage: Usage, guard: Option<Value>, value: Value) {
        let shadow = match &self.shadows[value] {
            Shadow::Set => return,
            Shadow::Mixes(parts) if parts.len() == 1 => parts[0],
            _ => self.shadow(value),
        };
        let guard = guard.unwrap_or_else(|| self.function.constant(Type::Pred, 1));
        self.emit(Op::Probe(Probe::Use(usage)), &[guard, shadow], &[]);
    }

    fn visit(&mut self, inst: Inst) {
        self.function.map_args(inst, Function::resolve);
        let InstData { op, args, results, origin, .. } = self.function.insts[inst].clone();
        self.origin = origin;
        let shadow = match op {
            Op::Prim(prim) => {
                // Masks and shift counts must be known as constants here, before the passes fold them.
                let constants =
                    [0, 1, 2].map(|index| args.get(index).map_or(Some(0), |&arg| self.function.as_constant(arg)));
                if let [Some(a), Some(b), Some(c)] = constants {
                    let folded = self.function.constant(prim.signature().1, prim.eval([a, b, c]));
                    return self.function.alias(results[0], folded);
                }
                self.transfer(prim, &args)
            }
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) => return self.access(inst),
            Op::Send(word) => {
                let shadow = self.shadow(args[0]);
                self.emit(Op::Send(word + PASSED_SHADOWS), &[shadow], &[]);
                Shadow::Set
            }
            Op::Receive(word) => Shadow::Is(self.word_from(Op::Receive(word + PASSED_SHADOWS), &[])),
            Op::Call => {
                self.require(Usage::Branch, None, args[0]);
                Shadow::Set
            }
            Op::Collective(collective) => self.collective(collective, &args),
            Op::Barrier(_) => {
                args[..2].iter().for_each(|&arg| self.require(Usage::Synchronisation, None, arg));
                self.mix(&args[2..])
            }
            _ => Shadow::Set,
        };
        results.first().into_iter().for_each(|&result| self.shadows[result] = shadow.clone());
        self.bounds.visit(self.function, inst);
        self.insts.push(inst);
    }

    fn access(&mut self, inst: Inst) {
        let InstData { args, results, .. } = self.function.insts[inst].clone();
        let (address, data) = Address::split(&args);
        self.require(Usage::Branch, None, address.guard);
        self.require(Usage::Address, Some(address.guard), address.index);
        for &element in data {
            let shadow = self.shadow(element);
            self.function.insts[inst].args.push(shadow);
        }
        for element in results {
            self.shadows[element] = Shadow::Is(self.function.add_result(inst, Type::B32));
        }
        self.bounds.visit(self.function, inst);
        self.insts.push(inst);
    }

    fn collective(&mut self, collective: Collective, args: &[Value]) -> Shadow {
        let members = args[0];
        self.require(Usage::Synchronisation, None, members);
        if collective == Collective::Sync {
            return Shadow::Set;
        }
        self.emit(Op::Probe(Probe::Members(collective)), &[members], &[]);
        match collective {
            Collective::Shuffle => {
                let (own, ones) = (self.shadow(args[1]), self.word(u32::MAX));
                let flipped = self.prim(Prim::Xor32, &[own, ones]);
                let theirs = self.word_from(Op::Collective(collective), &[members, flipped, args[2]]);
                let shuffled = self.word_from(Op::Probe(Probe::Shuffled), &[members, args[2], theirs]);
                let by_source = self.mix(&args[2..]);
                self.join(Shadow::Is(shuffled), by_source)
            }
            Collective::Reduce(_) if !self.is_set(args[1]) => {
                let own = self.mix(&args[1..]);
                let own = self.settle(own);
                Shadow::Is(self.word_from(Op::Collective(Collective::Reduce(Prim::MaxU32)), &[members, own]))
            }
            // A vote has a bit for each lane, and those of lanes without data are often masked away. So only a lane's
            // own part counts.
            _ => self.mix(&args[1..]),
        }
    }
}
