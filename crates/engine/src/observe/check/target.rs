//! Finds the allocation or variable that each lane of an access goes to, and reports the lanes that have none.

use std::ops::Range;
use std::sync::Arc;

use ptxlab_ir::address_space::{self, LOCAL};
use ptxlab_ptx::Space;
use smallvec::SmallVec;

use super::access::Attempt;
use super::allocation::Allocation;
use super::block::BlockCheck;
use super::finding::{FindingKind, bytes, relation};
use super::launch::Extent;
use crate::AccessKind;
use crate::run::Mask;

pub enum Target {
    /// An allocation, and whether the launch may write to it.
    Global(Arc<Allocation>, bool),
    /// The launch's extent of this number.
    Shared(usize),
    Local,
    /// Memory that is all set and that the launch does not write. There is nothing more to check.
    ReadOnly,
}

pub type Parts = SmallVec<[(Target, Mask); 2]>;

impl Extent {
    pub fn describe(&self, address: u64, size: u64) -> String {
        // A variable inside a function has that function's whole signature in its name.
        let name = ptxlab_ptx::demangle(&self.name);
        let name = if name.is_empty() {
            String::new()
        } else {
            format!(" `{}`", name.rsplit_once(")::").map_or(&name[..], |(_, own)| own))
        };
        relation(address, size, self.start, self.size, &format!("{}{name} of {}", self.what, bytes(self.size)))
    }
}

impl BlockCheck {
    /// Sorts the lanes by target, and gives the others.
    #[inline(always)]
    pub(super) fn sort(&mut self, attempt: &Attempt, lanes: Mask, parts: &mut Parts) -> Mask {
        let (addresses, size) = (attempt.addresses, attempt.size());
        if addresses.bits.is_multiple_of(size)
            && let Some((target, range)) = self.target(attempt, addresses.lowest)
            && addresses.highest.saturating_add(size) <= range.end
            && !matches!(target, Target::Local)
        {
            parts.push((target, lanes));
            return Mask::NONE;
        }
        self.sort_by_lane(attempt, lanes, parts)
    }

    fn sort_by_lane(&mut self, attempt: &Attempt, lanes: Mask, parts: &mut Parts) -> Mask {
        let (size, mut bad, mut range) = (attempt.size(), Mask::NONE, 0..0);
        for lane in lanes {
            let address = attempt.addresses.get(lane);
            if !range.contains(&address)
                && let Some((target, its_range)) = self.target(attempt, address)
            {
                parts.push((target, Mask::NONE));
                range = its_range;
            }
            let fits = address & (size - 1) == 0 && range.contains(&address) && size <= range.end - address;
            match parts.last_mut().filter(|_| fits) {
                Some((Target::Local, _))
                    if !self.locals[attempt.strip].holds(lane, (address - LOCAL) as usize, size as usize) =>
                {
                    bad.insert(lane)
                }
                Some((_, lanes)) => lanes.insert(lane),
                None => bad.insert(lane),
            }
        }
        bad.into_iter().for_each(|lane| self.report_stray(attempt, lane));
        bad
    }

    /// What holds `address`, if the access may go there, and the addresses of that.
    #[inline(always)]
    fn target(&mut self, attempt: &Attempt, address: u64) -> Option<(Target, Range<u64>)> {
        let (launch, op) = (&self.log.launch, attempt.op);
        let space = if address < address_space::SHARED { Space::Global } else { address_space::space_of(address) };
        if !op.may_go_to(space) {
            return None;
        }
        match space {
            Space::Global => {
                let range_of =
                    |allocation: &Allocation| allocation.info.address..allocation.info.address + allocation.info.size;
                let holds =
                    |allocation: &Arc<Allocation>| range_of(allocation).contains(&address) && !allocation.is_freed();
                let recent = &mut self.recent[attempt.number as usize];
                if !recent.as_ref().is_some_and(|recent| holds(&recent.0)) {
                    let allocation = launch.checker.nearest(address).filter(holds)?;
                    let is_writable = op.kind != AccessKind::Read || launch.may_write(allocation.info.address);
                    *recent = Some((allocation, is_writable));
                }
                let (allocation, is_writable) = recent.as_ref()?;
                let needs_a_look = *is_writable || allocation.has_unset();
                let target =
                    if needs_a_look { Target::Global(allocation.clone(), *is_writable) } else { Target::ReadOnly };
                Some((target, range_of(allocation)))
            }
            Space::Local => Some((Target::Local, LOCAL..LOCAL + address_space::WINDOW_SIZE)),
            _ => {
                let number = launch.extents.partition_point(|extent| extent.start <= address).checked_sub(1)?;
                let Extent { start, size, .. } = launch.extents[number];
                let target = if space == Space::Shared { Target::Shared(number) } else { Target::ReadOnly };
                (address - start < size).then_some((target, start..start + size))
            }
        }
    }

    #[cold]
    fn report_stray(&mut self, attempt: &Attempt, lane: usize) {
        let (address, size) = (attempt.addresses.get(lane), attempt.size());
        let space = address_space::space_of(address);
        let is_freed =
            |found: Arc<Allocation>| found.is_freed() && address.wrapping_sub(found.info.address) < found.info.size;
        let kind = match () {
            () if !address.is_multiple_of(size) => FindingKind::Misaligned,
            () if self.log.launch.checker.nearest(address).is_some_and(is_freed) => FindingKind::UseAfterFree,
            () => FindingKind::OutOfBounds,
        };
        self.log.add((kind, attempt.number, 0), 1, |log| {
            let launch = &log.launch;
            let in_space = launch.extents.iter().filter(|extent| address_space::space_of(extent.start) == space);
            // Neither the reserved shared memory nor dynamic memory that is not there was meant, if there is any other.
            let distance = |extent: &&Extent| {
                let away = address.abs_diff(address.clamp(extent.start, extent.start + extent.size));
                (extent.start == address_space::SHARED, extent.size == 0 && address < extent.start, away)
            };
            let place = match (space, in_space.min_by_key(distance)) {
                _ if !attempt.op.may_go_to(space) => {
                    format!("at {address:#x}, in a space that this instruction cannot use")
                }
                (Space::Local, _) => {
                    self.locals[attempt.strip].describe(lane, (address - LOCAL) as usize, size as usize)
                }
                (_, Some(extent)) => extent.describe(address, size),
                (_, None) => launch.checker.explain(address, size).1,
            };
            let demand = if kind == FindingKind::Misaligned {
                format!("; its address must be a multiple of {size}")
            } else {
                String::new()
            };
            let message = format!("{} of {} {place}{demand}", attempt.action(), bytes(size));
            let note = format!("{} by {}", attempt.action(), log.who(attempt.first_thread + lane));
            launch.finding(kind, message, [(attempt.site.origin, note)])
        });
    }
}
