//! What a strip knows of memory: the regions that it has met, its plans, and its threads' local memory.

use std::collections::BTreeMap;
use std::hash::Hasher;

use ptxlab_ir::address_space::{self, RESERVED_SHARED};
use ptxlab_ptx::Space;

use super::local::Local;
use super::plan::Plan;
use super::shortcut::Shortcut;
use crate::code::{MemoryOp, Program};
use crate::memory::Region;
use crate::run::{Context, Mask};
use crate::{AllocationInfo, BadAccess, MemoryKind};

pub struct MemoryView {
    /// For each site, the region that it used last.
    pub(super) sites: Box<[Region]>,
    /// Allocated when first needed.
    pub(super) plans: Box<[Option<Box<Plan>>]>,
    /// By memory operation.
    pub shortcuts: Box<[Option<Box<Shortcut>>]>,
    pub(super) local: Local,
    pub(super) shared: Region,
    /// By start, the other regions met so far. Looking here takes no lock.
    known: BTreeMap<u64, Region>,
}

impl MemoryView {
    pub fn new(program: &Program, shared: Region) -> Self {
        let (sites, plans) =
            (vec![Region::default(); program.sites as usize].into(), vec![None; program.plans as usize].into());
        let shortcuts = program.memory_ops.iter().map(|_| None).collect();
        Self { sites, plans, shortcuts, local: Local::default(), shared, known: BTreeMap::new() }
    }

    #[inline(always)]
    pub fn forget_plan(&mut self, plan: u32) {
        if let Some(plan) = &mut self.plans[plan as usize] {
            plan.lanes = Mask::NONE;
        }
    }

    /// For when registers have been restored.
    pub fn forget_changing_plans(&mut self) {
        self.plans.iter_mut().flatten().filter(|plan| plan.changes).for_each(|plan| plan.lanes = Mask::NONE);
    }

    pub fn hash(&self, hasher: &mut impl Hasher) {
        self.local.hash(hasher);
    }

    /// Gets the site of `op` ready for the bytes from `address` to `end`, if it may go there. They may still not fit.
    pub(super) fn approach(&mut self, op: &MemoryOp, address: u64, end: u64, context: &Context) {
        let space = address_space::space_of(address);
        let is_hidden = space == Space::Local && op.access.space.is_none() && !context.program.facts.local_escapes;
        let allowed = op.may_go_to(space) && !is_hidden;
        let site = &mut self.sites[op.site as usize];
        if !allowed || site.holds(address) {
            return;
        }
        *site = match space {
            Space::Local => {
                self.local.grow(end.wrapping_sub(address_space::LOCAL).min(context.local_bytes.into()) as usize);
                Region::default().seen_at(address_space::LOCAL, Space::Local)
            }
            Space::Shared => self.shared.clone(),
            Space::Const => context.constants.clone(),
            _ => match self.known.range(..=address).next_back().filter(|(_, region)| region.holds(address)) {
                Some((_, region)) => region.clone(),
                None => {
                    let region = if space == Space::Param {
                        context.param_region()
                    } else {
                        context.memory.region(address).unwrap_or_default()
                    };
                    self.known.insert(region.start(), region.clone());
                    region
                }
            },
        };
    }

    #[cold]
    pub(super) fn describe(&self, op: &MemoryOp, generic: u64, context: &Context) -> BadAccess {
        let space = op.access.space.unwrap_or_else(|| address_space::space_of(generic));
        let whole =
            |address: u32, size: u64| Some(AllocationInfo { address: address.into(), size, kind: MemoryKind::Device });
        let nearest = match space {
            Space::Shared => whole(RESERVED_SHARED, self.shared.size().saturating_sub(RESERVED_SHARED.into())),
            Space::Local => whole(0, context.local_bytes.into()),
            Space::Const => whole(0, context.constants.size()),
            Space::Param => whole(0, context.params.len() as u64),
            _ => context.memory.nearest(generic),
        };
        BadAccess {
            kind: op.kind,
            space,
            address: generic.wrapping_sub(address_space::window(space)),
            size: op.access.size(),
            nearest,
        }
    }
}
