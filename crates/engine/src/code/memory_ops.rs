//! Emits loads, stores, atomics and fences, and shares out the caches that they use.

use cranelift_entity::SecondaryMap;
use ptxlab_ir::{self as ir, Address, InstData, Order, Scope, Shape, Value, Widen};
use ptxlab_ptx::Space;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::emit::{Emitter, FunctionCode};
use super::{MemoryOp, Reg, Role};
use crate::AccessKind;
use crate::run::{access, control};
use crate::simd::Isa;

/// Accesses beyond this many bases share their regions' places.
const MAX_SITES: u32 = 128;

/// The accesses that can share a plan: the same index and scale registers, element size and count, and all atomic or none.
type PlanKey = (Reg, Reg, u8, u8, bool);

#[derive(Default)]
pub struct Caches {
    plans: FxHashMap<PlanKey, u32>,
    /// For each index of the current function, how many accesses use it.
    accesses: SecondaryMap<Value, u32>,
    sites: FxHashMap<(Option<Space>, AccessKind, Option<Reg>), u32>,
}

impl<I: Isa> Emitter<I> {
    fn new_plan(&mut self) -> u32 {
        self.program.plans += 1;
        self.program.plans - 1
    }

    fn plan(&mut self, address: Address<Reg>, op: ir::Op, access: &ir::Access) -> u32 {
        let key = (address.index, address.scale, access.element_size, access.count, matches!(op, ir::Op::Atomic(..)));
        self.caches.plans.get(&key).copied().unwrap_or_else(|| {
            let plan = self.new_plan();
            self.caches.plans.insert(key, plan);
            plan
        })
    }

    /// For each varying index, the plans that go stale when it is computed again.
    pub(super) fn plans_by_index(&mut self, code: &FunctionCode) -> SecondaryMap<Value, SmallVec<[u32; 2]>> {
        let mut plans = SecondaryMap::<Value, SmallVec<[u32; 2]>>::new();
        self.caches.accesses.clear();
        for inst in code.function.body() {
            let Some(access) = inst.op.access() else { continue };
            let index = Address::split(&inst.args).0.index;
            self.caches.accesses[index] += 1;
            if code.function.shapes[index] == Shape::Varying {
                let plan = self.plan(Address::split(&code.registers_of(&inst.args)).0, inst.op, access);
                if !plans[index].contains(&plan) {
                    plans[index].push(plan);
                }
            }
        }
        plans
    }

    /// A site only ever holds regions that its accesses may use, so those of another space or kind never share it.
    fn site(&mut self, space: Option<Space>, kind: AccessKind, address: Address<Reg>) -> u32 {
        let many_regions = matches!(space, None | Some(Space::Global)) && self.program.sites < MAX_SITES;
        let pointer = if address.base == Reg::default() { address.index } else { address.base };
        *self.caches.sites.entry((space, kind, many_regions.then_some(pointer))).or_insert_with(|| {
            self.program.sites += 1;
            self.program.sites - 1
        })
    }

    pub(super) fn memory_op(&mut self, code: &FunctionCode, inst: &InstData, access: ir::Access) {
        let registers = code.registers_of(&inst.args);
        let ((mut address, data), (values, _)) = (Address::split(&registers), Address::split(&inst.args));
        // A uniform index takes the place of the bias or the base, which is zero then.
        if address.index.is_scalar() && address.index != Reg::default() {
            let unused = if access.widen == Widen::No { &mut address.base } else { &mut address.bias };
            assert!(
                *unused == Reg::default() && code.function.as_constant(values.scale) == Some(1),
                "a uniform address has parts"
            );
            *unused = std::mem::take(&mut address.index);
        }
        assert!(
            [address.base, address.scale, address.bias].into_iter().all(Reg::is_scalar),
            "an address has a varying base"
        );
        let (kind, update) = match inst.op {
            ir::Op::Load(_) => (AccessKind::Read, None),
            ir::Op::Atomic(_, update) => (AccessKind::Atomic, Some(update)),
            _ => (AccessKind::Write, Some(ir::Update::Exchange)),
        };
        let padded = |registers: &[Reg]| std::array::from_fn(|index| registers.get(index).copied().unwrap_or_default());
        let number = self.program.memory_ops.len() as u32;
        let mut op = MemoryOp {
            run: self.isa.compile::<control::Halt>(),
            shortcut: None,
            kind,
            access,
            address,
            fixed_scale: code.function.shapes[values.scale] == Shape::Launch,
            guarded: code.function.as_constant(values.guard) != Some(1),
            site: self.site(access.space, kind, address),
            plan: if address.index.is_scalar() { 0 } else { self.plan(address, inst.op, &access) },
            own_plan: (code.function.shapes[values.index] == Shape::Pattern).then(|| self.new_plan()),
            results: padded(&code.registers_of(&inst.results)),
            data: padded(data),
            update,
        };
        if matches!(access.order, Order::Release | Order::AcquireRelease) {
            self.fence(Order::Release, access.scope);
        }
        op.run = access::handler(self.isa, &op);
        let is_uniform_load = kind == AccessKind::Read && op.results[0].is_scalar();
        let is_patterned = op.own_plan.is_some() && access.count == 1 && !op.takes_turns();
        op.shortcut = (is_uniform_load || is_patterned).then_some(number);
        let indexes_array = access.widen != Widen::No
            && access.count == 1
            && code.function.as_constant(values.scale) == Some(access.element_size.into());
        let is_passing_index = code.function.shapes[values.index] == Shape::Varying
            && !code.liveness.crosses_blocks[values.index]
            && self.caches.accesses[values.index] == 1;
        let is_plain_load = kind == AccessKind::Read && !op.takes_turns() && access.space != Some(Space::Local);
        let run = if is_patterned {
            access::quick_handler(self.isa, &op)
        } else if is_plain_load && indexes_array && is_passing_index {
            access::direct_handler(self.isa, &op)
        } else {
            op.run
        };
        let value = if kind == AccessKind::Read { op.results[0] } else { op.data[0] };
        self.push(run, value, &[address.base, address.bias, address.scale]).detail = number;
        self.note_role(Role::Memory);
        self.program.memory_ops.push(op);
        if matches!(access.order, Order::Acquire | Order::AcquireRelease) {
            self.fence(Order::Acquire, access.scope);
        }
    }

    /// One host thread runs a whole block, so only a wider scope needs anything.
    pub(super) fn fence(&mut self, order: Order, scope: Scope) {
        if scope != Scope::Cta {
            self.push(self.isa.compile::<access::Fence>(), Reg::default(), &[]).detail =
                u32::from(order == Order::Sequential);
        }
    }
}
