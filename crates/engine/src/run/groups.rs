//! Lanes at the same place with the same scalars form a group. Running the earliest group first reconverges them.

use smallvec::SmallVec;

use super::mask::{Active, Mask};
use super::{Context, STOP, Strip};

pub type Scalars = SmallVec<[u64; 6]>;

/// Lanes that wait at a label.
#[derive(Clone)]
pub struct Group {
    pub label: u32,
    pub lanes: Mask,
    /// The values of the label's scalars.
    pub scalars: Scalars,
}

impl Group {
    /// Moves the lanes that are in `lanes` to a group of their own.
    pub fn split_off(&mut self, lanes: Mask) -> Self {
        let lanes = lanes & self.lanes;
        self.lanes = self.lanes ^ lanes;
        Self { lanes, ..self.clone() }
    }
}

/// The groups that can run, the earliest last.
pub struct Ready {
    groups: Vec<Group>,
    /// The label of the earliest, or the largest number.
    earliest: u32,
}

impl Default for Ready {
    fn default() -> Self {
        Self { groups: Vec::new(), earliest: u32::MAX }
    }
}

impl Ready {
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// Adds lanes at `label` with these scalars. They merge with a group there whose scalars agree.
    #[inline(always)]
    pub fn add_lanes(&mut self, label: u32, lanes: Mask, scalars: impl Iterator<Item = u64> + Clone) {
        let mut place = self.groups.len();
        for other in self.groups.iter_mut().rev().take_while(|other| other.label <= label) {
            if other.label == label && scalars.clone().zip(&other.scalars).all(|(own, &theirs)| own == theirs) {
                other.lanes = other.lanes | lanes;
                return;
            }
            place -= 1;
        }
        self.earliest = self.earliest.min(label);
        // Filled in place: moving a group that was just written stalls.
        let group = self.groups.insert_mut(place, Group { label, lanes, scalars: Scalars::new() });
        scalars.for_each(|scalar| group.scalars.push(scalar));
    }

    pub fn add(&mut self, group: Group) {
        self.add_lanes(group.label, group.lanes, group.scalars.iter().copied());
    }

    #[inline(always)]
    fn drop_earliest(&mut self) {
        self.groups.truncate(self.groups.len().saturating_sub(1));
        self.earliest = self.groups.last().map_or(u32::MAX, |group| group.label);
    }
}

impl Strip {
    #[inline(always)]
    pub(super) fn activate(&mut self, lanes: Mask) {
        self.active = if lanes == self.launched.mask { self.launched } else { Active::new(lanes, lanes != self.live) };
    }

    /// `lanes` as a group at `label`, with the values that the scalars `carried` have now.
    #[inline(always)]
    pub(super) fn capture(&self, label: u32, lanes: Mask, carried: &[u32]) -> Group {
        let mut scalars = Scalars::new();
        carried.iter().for_each(|&scalar| scalars.push(self.registers.scalars[scalar as usize]));
        Group { label, lanes, scalars }
    }

    /// Makes `lanes` ready at `label`, with the values that the scalars `carried` have now.
    #[inline(always)]
    pub(super) fn set_aside(&mut self, label: u32, lanes: Mask, carried: &[u32]) {
        self.ready.add_lanes(label, lanes, carried.iter().map(|&scalar| self.registers.scalars[scalar as usize]));
    }

    /// The running lanes as a group at `label`, which they have reached.
    #[inline(always)]
    pub(super) fn running_at(&self, label: u32, context: &Context) -> Group {
        self.capture(label, self.active.mask, &context.program.labels[label as usize].scalars)
    }

    /// Makes the earliest group the running one.
    #[inline(always)]
    pub(super) fn next_group(&mut self, context: &Context) -> usize {
        let Some(group) = self.ready.groups.last() else { return STOP };
        let label = &context.program.labels[group.label as usize];
        for (&scalar, &value) in label.scalars.iter().zip(&group.scalars) {
            self.registers.scalars[scalar as usize] = value;
        }
        self.activate(group.lanes);
        self.ready.drop_earliest();
        label.pc as usize
    }

    /// Whether the running group can go on at `label` without a look at the others.
    #[inline(always)]
    pub(super) fn is_earliest(&self, label: u32) -> bool {
        label < self.ready.earliest
    }

    /// Lets the running group arrive at `label`, at or after which others wait.
    #[inline(always)]
    pub(super) fn meet(&mut self, label: u32, context: &Context) -> usize {
        let target = &context.program.labels[label as usize];
        let agrees = |group: &&Group| {
            let own = target.scalars.iter().map(|&scalar| self.registers.scalars[scalar as usize]);
            group.label == label && own.zip(&group.scalars).all(|(own, &theirs)| own == theirs)
        };
        if let Some(joining) = self.ready.groups.last().filter(agrees).map(|group| group.lanes) {
            self.ready.drop_earliest();
            self.activate(self.active.mask | joining);
            return target.pc as usize;
        }
        self.set_aside(label, self.active.mask, &target.scalars);
        self.next_group(context)
    }
}
