//! Turns the IR into operations.

use cranelift_entity::SecondaryMap;
use ptxlab_ir::{self as ir, Block, Function, Inst, Origin, Prim, Special, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::allocate::{Allocator, bank_of};
use super::liveness::Liveness;
use super::memory_ops::Caches;
use super::{Bank, Edge, Input, Label, Note, Op, Program, Reg, Role, Suspension};
use crate::SimdLevel;
use crate::run::service::{Serve, ServiceOp};
use crate::run::{Run, access, arithmetic, barrier, calls, control, moves, warp};
use crate::simd::{Isa, WithIsa};

/// The host must have the level.
pub fn emit(kernel: ir::Kernel, simd: SimdLevel) -> Program {
    simd.dispatch(Emit(kernel)).expect("the engine checked its level")
}

struct Emit(ir::Kernel);

impl WithIsa for Emit {
    type Output = Program;

    fn with<I: Isa>(self, isa: I) -> Program {
        let Self(mut facts) = self;
        let functions = std::mem::take(&mut facts.functions);
        let mut emitter = Emitter {
            isa,
            program: Program { facts, ..Default::default() },
            allocator: Allocator::new(),
            fixed: FxHashMap::default(),
            spares: FxHashMap::default(),
            caches: Caches::default(),
            origin: Origin::default(),
        };
        emitter.kernel(&functions);
        Program { registers: emitter.allocator.counts, ..emitter.program }
    }
}

/// What has the same register in all functions.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Fixed {
    Constant(u64),
    Input(Input),
    /// A word of the area that calls pass values in.
    Passed(u32),
}

pub(super) struct Emitter<I> {
    pub isa: I,
    pub program: Program,
    pub allocator: Allocator,
    fixed: FxHashMap<Fixed, Reg>,
    /// For each bank, a register for swapping.
    pub spares: FxHashMap<Bank, Reg>,
    pub caches: Caches,
    pub origin: Origin,
}

/// A function with its registers.
pub(super) struct FunctionCode<'f> {
    pub function: &'f Function,
    pub registers: SecondaryMap<Value, Reg>,
    pub liveness: Liveness,
    positions: SecondaryMap<Block, usize>,
    first_label: u32,
}

impl FunctionCode<'_> {
    pub fn label(&self, block: Block) -> u32 {
        self.first_label + self.positions[block] as u32
    }

    pub fn registers_of(&self, values: &[Value]) -> SmallVec<[Reg; 10]> {
        values.iter().map(|&value| self.registers[value]).collect()
    }

    fn live(&self, block: Block) -> impl Iterator<Item = Reg> {
        self.liveness.live_in[block].iter().map(|&value| self.registers[value])
    }

    pub fn live_scalars(&self, block: Block) -> impl Iterator<Item = u32> {
        self.live(block).filter(|register| register.is_scalar()).map(|register| register.index)
    }
}

impl<I: Isa> Emitter<I> {
    fn kernel(&mut self, functions: &[Function]) {
        self.fixed.insert(Fixed::Constant(0), Reg::default());
        self.program.block_index =
            [0, 1, 2].map(|axis| self.fixed(Fixed::Input(Input::Special(Special::Block(axis))), Bank::Scalar));
        if functions.iter().flat_map(Function::body).any(|inst| inst.op == ir::Op::Call) {
            self.program.frame = self.allocator.fresh(Bank::Words, true);
        }
        // Callees come first, so that threads finish a call before the others go on without them.
        let mut labels = 0;
        let mut codes = Vec::new();
        for function in functions.iter().rev() {
            codes.push(self.allocate(function, labels));
            labels += function.order.len() as u32;
        }
        for code in &codes {
            code.function.launch_prologue.iter().for_each(|&inst| self.inst(code, inst));
        }
        self.push(self.isa.compile::<control::Halt>(), Reg::default(), &[]);
        let (kernel, callees) = codes.split_last().expect("there is a kernel");
        for callee in callees {
            self.program.callees.push((callee.function.address, callee.first_label));
            self.body(callee);
        }
        self.program.entry = self.program.ops.len() as u32;
        for code in &codes {
            code.function.block_prologue.iter().for_each(|&inst| self.inst(code, inst));
        }
        self.body(kernel);
        for edge in self.program.edges.iter_mut().filter(|edge| edge.label != Edge::EXIT) {
            edge.pc = self.program.labels[edge.label as usize].pc;
        }
    }

    fn fixed(&mut self, what: Fixed, bank: Bank) -> Reg {
        *self.fixed.entry(what).or_insert_with(|| {
            let register = self.allocator.fresh(bank, matches!(what, Fixed::Passed(_)));
            match what {
                Fixed::Constant(bits) => self.program.constants.push((register, bits)),
                Fixed::Input(input) => self.program.inputs.push((register, input)),
                Fixed::Passed(_) => {}
            }
            register
        })
    }

    fn allocate<'f>(&mut self, function: &'f Function, first_label: u32) -> FunctionCode<'f> {
        let mut registers = SecondaryMap::with_capacity(function.values().len());
        let prologue =
            function.launch_prologue.iter().chain(&function.block_prologue).map(|&inst| &function.insts[inst]);
        for inst in prologue.clone() {
            let (result, bank) = (inst.results[0], bank_of(function, inst.results[0]));
            let size = if function.ty(result) == Type::B64 { 8 } else { 4 };
            registers[result] = match inst.op {
                ir::Op::Special(special) => self.fixed(Fixed::Input(Input::Special(special)), bank),
                ir::Op::Param(offset) => self.fixed(Fixed::Input(Input::Param { offset, size }), bank),
                _ => self.allocator.fresh(bank, false),
            };
        }
        let endings = function.order.iter().flat_map(|&block| function.blocks[block].ending_uses());
        for value in prologue.chain(function.body()).flat_map(|inst| inst.args.iter().copied()).chain(endings) {
            if let Some(bits) = function.as_constant(value) {
                registers[value] = self.fixed(Fixed::Constant(bits), Bank::Scalar);
            }
        }
        let mut liveness = Liveness::of(function);
        self.allocator.assign(function, &mut liveness, &mut registers);
        FunctionCode { function, registers, liveness, positions: function.positions(), first_label }
    }

    fn body(&mut self, code: &FunctionCode) {
        let plans = self.plans_by_index(code);
        let forget_plans = |this: &mut Self, values: &[Value]| {
            for &plan in values.iter().flat_map(|&value| &plans[value]) {
                this.push(this.isa.compile::<access::ForgetPlan>(), Reg::default(), &[]).detail = plan;
                this.note_role(Role::ForgetPlan);
            }
        };
        // The result of an instruction that suspends is there only when the next block starts.
        let mut delayed: &[Value] = &[];
        let mut defined_by = SecondaryMap::<Value, Option<usize>>::new();
        for &block in &code.function.order {
            let data = &code.function.blocks[block];
            self.program
                .labels
                .push(Label { pc: self.program.ops.len() as u32, scalars: code.live_scalars(block).collect() });
            self.origin = data.insts.first().map_or(data.origin, |&inst| code.function.insts[inst].origin);
            forget_plans(self, &data.params);
            forget_plans(self, std::mem::take(&mut delayed));
            for &inst in &data.insts {
                let (inst_data, start) = (&code.function.insts[inst], self.program.ops.len());
                if inst_data.op.suspends() {
                    self.suspension(code, inst, data.edges[0].target);
                    delayed = &inst_data.results;
                } else {
                    self.inst(code, inst);
                }
                self.note_reads(&inst_data.args, self.program.ops.len() as u32 - 1, &defined_by);
                if !inst_data.op.suspends() {
                    self.note_results(code, &inst_data.results, start, &mut defined_by);
                    forget_plans(self, &inst_data.results);
                }
            }
            self.note_reads(&data.ending_uses().collect::<Vec<_>>(), u32::MAX, &defined_by);
            self.ending(code, block);
        }
        for label in &self.program.labels[code.first_label as usize..] {
            self.program.notes[label.pc as usize].starts_block = true;
        }
    }

    /// Notes that the operations from `start` on define `results`, and that so far nothing in the block reads them.
    fn note_results(
        &mut self,
        code: &FunctionCode,
        results: &[Value],
        start: usize,
        defined_by: &mut SecondaryMap<Value, Option<usize>>,
    ) {
        let defining = (start..self.program.ops.len()).find(|&pc| self.program.notes[pc].role != Role::Other);
        if let Some(pc) = defining
            .filter(|_| !results.is_empty() && !results.iter().any(|&result| code.liveness.crosses_blocks[result]))
        {
            self.program.notes[pc].read_until = pc as u32;
            results.iter().for_each(|&result| defined_by[result] = Some(pc));
        }
    }

    fn note_reads(&mut self, values: &[Value], at: u32, defined_by: &SecondaryMap<Value, Option<usize>>) {
        values.iter().filter_map(|&value| defined_by[value]).for_each(|pc| self.program.notes[pc].read_until = at);
    }

    pub fn push(&mut self, run: Run, result: Reg, args: &[Reg]) -> &mut Op {
        let args = std::array::from_fn(|index| args.get(index).copied().unwrap_or_default());
        self.program.origins.push(self.origin);
        self.program.notes.push(Note { read_until: u32::MAX, ..Note::default() });
        self.program.ops.push_mut(Op { run, result, args, prim: Prim::Add32, detail: 0 })
    }

    /// Sets the origin, and gives the registers of the first result and of the operands.
    fn begin(&mut self, code: &FunctionCode, inst: &ir::InstData) -> (Reg, SmallVec<[Reg; 10]>) {
        self.origin = inst.origin;
        self.program.uses_warps |= matches!(inst.op, ir::Op::Collective(_) | ir::Op::ActiveMask);
        (inst.results.first().map_or(Reg::default(), |&result| code.registers[result]), code.registers_of(&inst.args))
    }

    fn inst(&mut self, code: &FunctionCode, inst: Inst) {
        let inst = &code.function.insts[inst];
        let (mut result, mut args) = self.begin(code, inst);
        let run = match inst.op {
            ir::Op::Prim(prim) => {
                if prim.commutes() && args[0].is_scalar() {
                    args.swap(0, 1);
                }
                self.push(arithmetic::handler(self.isa, prim, result, &args), result, &args).prim = prim;
                return self.note_role(Role::Primitive);
            }
            ir::Op::Special(_) | ir::Op::Param(_) => return,
            ir::Op::Load(access) | ir::Op::Store(access) | ir::Op::Atomic(access, _) => {
                if self.program.facts.observed.observing != ir::Observing::No {
                    return self.observed_access(code, inst, access);
                }
                return self.memory_op(code, inst, access);
            }
            ir::Op::Probe(probe) => return self.probe(probe, result, &args),
            ir::Op::Fence(order, scope) => return self.fence(order, scope),
            ir::Op::Service(service) => {
                self.push(self.isa.compile::<Serve>(), result, &args).detail = self.program.services.len() as u32;
                let results = code.registers_of(&inst.results)[..].into();
                return self.program.services.push(ServiceOp { service, args: args[..].into(), results });
            }
            ir::Op::Clock => self.isa.compile::<moves::Clock>(),
            ir::Op::ActiveMask => self.isa.compile::<warp::ActiveMask>(),
            ir::Op::Spread => self.isa.compile::<moves::Copy>(),
            ir::Op::Send(word) => {
                result = self.fixed(Fixed::Passed(word), Bank::Words);
                self.isa.compile::<moves::Copy>()
            }
            ir::Op::Receive(word) => {
                args.push(self.fixed(Fixed::Passed(word), Bank::Words));
                self.isa.compile::<moves::Copy>()
            }
            ir::Op::Collective(_) | ir::Op::Barrier(_) | ir::Op::Call => unreachable!("these suspend"),
        };
        self.push(run, result, &args);
        if matches!(inst.op, ir::Op::Spread | ir::Op::Send(_) | ir::Op::Receive(_)) {
            self.note_role(Role::Copy);
        }
    }

    pub fn note_role(&mut self, role: Role) {
        self.program.notes.last_mut().expect("an operation").role = role;
    }

    fn suspension(&mut self, code: &FunctionCode, inst: Inst, next: Block) {
        let inst = &code.function.insts[inst];
        let (result, args) = self.begin(code, inst);
        let mut saved = Vec::new();
        let run = match inst.op {
            ir::Op::Collective(collective) => warp::handler(self.isa, collective),
            ir::Op::Barrier(_) => self.isa.compile::<barrier::Barrier>(),
            _ => {
                saved.extend(code.live(next).filter(|register| !register.is_scalar()).chain([self.program.frame]));
                self.isa.compile::<calls::Call>()
            }
        };
        self.push(run, result, &args).detail = self.program.suspensions.len() as u32;
        self.program.suspensions.push(Suspension { op: inst.op, label: code.label(next), saved: saved.into() });
    }
}
