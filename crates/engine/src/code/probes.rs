//! Emits what tells an observer.

use ptxlab_ir::{self as ir, Address, InstData, Observing, Probe, Shape};

use super::emit::{Emitter, FunctionCode};
use super::{Op, Reg, Role};
use crate::observe::{AccessSite, SiteKind, check, profile};
use crate::simd::Isa;

impl<I: Isa> Emitter<I> {
    pub(super) fn probe(&mut self, probe: Probe, result: Reg, args: &[Reg]) {
        let run = match probe {
            Probe::Executed(_) => self.isa.compile::<profile::Executed>(),
            Probe::Branch => self.isa.compile::<profile::Branch>(),
            _ => check::handler(self.isa, probe),
        };
        self.push(run, result, args).detail = self.program.probes.add(self.origin, SiteKind::Probe(probe));
    }

    /// Emits the access as usual, and puts in its place an operation that runs it for the observer.
    pub(super) fn observed_access(&mut self, code: &FunctionCode, inst: &InstData, access: ir::Access) {
        let is_checked = self.program.facts.observed.observing == Observing::Check;
        let (address, data) = Address::split(&inst.args);
        let shadows_among = |count: usize| if is_checked { count / 2 } else { 0 };
        let (args, data_shadows) = inst.args.split_at(inst.args.len() - shadows_among(data.len()));
        let (results, result_shadows) = inst.results.split_at(inst.results.len() - shadows_among(inst.results.len()));
        let memory_op = self.program.memory_ops.len();
        self.memory_op(code, &InstData { args: args.into(), results: results.into(), ..inst.clone() }, access);

        // An acquire ends in a fence.
        let has_fence =
            matches!(access.order, ir::Order::Acquire | ir::Order::AcquireRelease) && access.scope != ir::Scope::Cta;
        let pc = self.program.ops.len() - 1 - usize::from(has_fence);
        // Native code must leave it to the observer.
        self.program.notes[pc].role = Role::Other;
        let run = if is_checked { self.isa.compile::<check::Access>() } else { self.isa.compile::<profile::Access>() };
        let wrapper = Op { run, detail: self.program.probes.all.len() as u32, ..self.program.ops[pc] };
        let padded = |values: &[ir::Value]| {
            std::array::from_fn(|index| values.get(index).map_or(Reg::default(), |&value| code.registers[value]))
        };
        let site = AccessSite {
            op: std::mem::replace(&mut self.program.ops[pc], wrapper),
            memory_op,
            data_shadows: padded(data_shadows),
            result_shadows: padded(result_shadows),
            polls: self.program.facts.observed.polling_loads.contains(&inst.origin),
            is_pattern: code.function.shapes[address.index] == Shape::Pattern,
        };
        self.program.probes.has_narrow_scopes |= matches!(access.scope, ir::Scope::Cta | ir::Scope::Cluster);
        self.program.probes.add(inst.origin, SiteKind::Access(site));
    }
}
