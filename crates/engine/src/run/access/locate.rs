//! Computes and checks the addresses of an access.

use ptxlab_ir::{Widen, address_space};
use ptxlab_ptx::Space;

use super::MemoryView;
use super::local::Local;
use super::plan::{Plan, UNIFORM};
use super::shortcut::Shortcut;
use crate::FaultKind;
use crate::code::MemoryOp;
use crate::memory::{Region, Window};
use crate::run::registers::Registers;
use crate::run::{Context, Mask};
use crate::simd::Isa;

/// Where the lowest address of an access lies. Its whole span follows, and every lane is aligned.
pub enum Place<'v> {
    Window(Window<'v>, Space),
    Local(&'v mut Local, u32),
}

pub struct Found<'v> {
    pub place: Place<'v>,
    pub plan: &'v Plan,
}

/// The generic address for `index`, unless the sum that is widened wraps somewhere in the `range` above it.
#[inline(always)]
pub(super) fn address(registers: &Registers, op: &MemoryOp, index: u64, range: u32) -> Option<u64> {
    let sum =
        || (registers.scalar(op.address.bias) as u32).wrapping_add(op.access.index_offset).wrapping_add(index as u32);
    let index = match op.access.widen {
        Widen::No => index,
        Widen::Unsigned => sum().checked_add(range).map(|_| sum().into())?,
        Widen::Signed => (sum() as i32).checked_add_unsigned(range).map(|_| sum() as i32 as u64)?,
    };
    let base = registers.scalar(op.address.base).wrapping_add(op.access.offset);
    Some(base.wrapping_add(registers.scalar(op.address.scale).wrapping_mul(index)))
}

/// The lowest address and the bytes from there on, if the plan can tell.
#[inline(always)]
fn extent(registers: &Registers, op: &MemoryOp, plan: &Plan) -> Option<(u64, u64)> {
    let first = address(registers, op, plan.lowest as u64, plan.range).filter(|_| !plan.scattered)?;
    Some((first, u64::from(plan.span) + u64::from(op.access.size())))
}

#[inline(always)]
fn place<'v>(
    site: &'v Region,
    local: &'v mut Local,
    op: &MemoryOp,
    plan: &'v Plan,
    (first, size): (u64, u64),
) -> Option<Found<'v>> {
    if (first as u32 | plan.offset_bits) & (op.access.size() - 1) != 0 {
        return None;
    }
    let place = if site.space() == Space::Local {
        let first = u32::try_from(first.wrapping_sub(address_space::LOCAL)).ok()?;
        (u64::from(first) + size <= local.size() as u64).then_some(Place::Local(local, first))?
    } else {
        Place::Window(site.window(first, size)?, site.space())
    };
    Some(Found { place, plan })
}

#[inline(always)]
fn plan_for<'v>(
    plans: &'v [Option<Box<Plan>>],
    number: u32,
    registers: &Registers,
    op: &MemoryOp,
    lanes: &Mask,
) -> Option<&'v Plan> {
    if op.address.index.is_scalar() {
        return Some(&UNIFORM);
    }
    plans[number as usize]
        .as_deref()
        .filter(|plan| plan.lanes.covers(*lanes) && plan.scale == registers.scalar(op.address.scale))
}

impl MemoryView {
    /// Succeeds if the plan and the site's region still fit.
    #[inline(always)]
    pub(super) fn find_by(
        &mut self,
        plan: u32,
        registers: &Registers,
        op: &MemoryOp,
        lanes: &Mask,
    ) -> Option<Found<'_>> {
        let plan = plan_for(&self.plans, plan, registers, op, lanes)?;
        place(&self.sites[op.site as usize], &mut self.local, op, plan, extent(registers, op, plan)?)
    }

    /// Makes new plans and looks up the region, as far as needed, and gives the plan that `find_by` will succeed with.
    /// `launched` are the lanes that have a thread.
    #[inline(always)]
    pub(super) fn prepare<I: Isa>(
        &mut self,
        isa: I,
        registers: &Registers,
        op: &MemoryOp,
        lanes: &Mask,
        launched: &Mask,
        context: &Context,
    ) -> Option<u32> {
        // First a plan that serves as many lanes as may be, then one for exactly these.
        let widest = if op.own_plan.is_some() { launched } else { lanes };
        if !op.address.index.is_scalar() && plan_for(&self.plans, op.plan, registers, op, lanes).is_none() {
            self.build_plan(isa, op.plan, registers, op, widest);
        }
        if self.fits(op.plan, registers, op, lanes, context) {
            return Some(op.plan);
        }
        let exact = op.own_plan.unwrap_or(op.plan);
        if !op.address.index.is_scalar()
            && plan_for(&self.plans, exact, registers, op, lanes).is_none_or(|plan| plan.lanes != *lanes)
        {
            self.build_plan(isa, exact, registers, op, lanes);
        }
        self.fits(exact, registers, op, lanes, context).then_some(exact)
    }

    /// Whether `find_by` succeeds, after looking up the region if need be.
    fn fits(&mut self, plan: u32, registers: &Registers, op: &MemoryOp, lanes: &Mask, context: &Context) -> bool {
        let found = plan_for(&self.plans, plan, registers, op, lanes).and_then(|plan| extent(registers, op, plan));
        let Some((first, size)) = found else { return false };
        if !self.sites[op.site as usize].holds(first) {
            self.approach(op, first, first.wrapping_add(size), context);
        }
        self.find_by(plan, registers, op, lanes).is_some()
    }

    #[inline(always)]
    pub(super) fn build_plan<I: Isa>(
        &mut self,
        isa: I,
        number: u32,
        registers: &Registers,
        op: &MemoryOp,
        lanes: &Mask,
    ) {
        isa.outlined(
            #[inline(always)]
            || {
                self.plans[number as usize]
                    .get_or_insert_with(|| Box::new(Plan::uniform(Mask::NONE)))
                    .build_for(isa, registers, op, *lanes)
            },
        );
    }

    /// Whether the index of `op` has changed since its plan was made.
    #[inline(always)]
    pub(super) fn plan_is_stale(&self, op: &MemoryOp) -> bool {
        op.own_plan.is_none()
            && !op.address.index.is_scalar()
            && self.plans[op.plan as usize].as_ref().is_none_or(|plan| plan.lanes.is_empty())
    }

    /// Notes what `find_by` has just found with `plan`, if the operation can use that.
    #[inline(always)]
    pub(super) fn leave_shortcut(&mut self, registers: &Registers, op: &MemoryOp, plan: u32) {
        let Some(number) = op.shortcut else { return };
        let plan = if op.address.index.is_scalar() { Some(&UNIFORM) } else { self.plans[plan as usize].as_deref() };
        let Some(plan) = plan.filter(|plan| plan.is_simple) else { return };
        let (slot, site) = (&mut self.shortcuts[number as usize], &self.sites[op.site as usize]);
        match (slot.as_deref_mut(), Shortcut::new(op, plan, registers.scalar(op.address.scale), site)) {
            (Some(old), Some(new)) => *old = new,
            (_, new) => *slot = new.map(Box::new),
        }
    }

    /// The address of one lane, or what is wrong with it.
    pub(super) fn find_one(
        &mut self,
        registers: &Registers,
        op: &MemoryOp,
        lane: usize,
        context: &Context,
    ) -> Result<Found<'_>, Box<FaultKind>> {
        let size = u64::from(op.access.size());
        let address =
            address(registers, op, registers.get(op.address.index, lane), 0).expect("one index does not wrap");
        self.approach(op, address, address.wrapping_add(size), context);
        if place(&self.sites[op.site as usize], &mut self.local, op, &UNIFORM, (address, size)).is_none() {
            let access = self.describe(op, address, context);
            let kind =
                if address.is_multiple_of(size) { FaultKind::IllegalAddress } else { FaultKind::MisalignedAddress };
            return Err(Box::new(kind(access)));
        }
        Ok(place(&self.sites[op.site as usize], &mut self.local, op, &UNIFORM, (address, size)).expect("checked above"))
    }
}
