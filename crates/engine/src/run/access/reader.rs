//! Reads any generic address for one thread, without a plan.

use std::cell::RefCell;

use ptxlab_ir::address_space;
use ptxlab_ptx::Space;

use super::MemoryView;
use crate::memory::Region;
use crate::run::Context;
use crate::{AccessKind, BadAccess, FaultKind};

pub struct Reader<'r> {
    view: &'r MemoryView,
    context: &'r Context<'r>,
    lane: usize,
    latest: RefCell<Region>,
}

impl MemoryView {
    pub fn reader<'r>(&'r self, lane: usize, context: &'r Context) -> Reader<'r> {
        Reader { view: self, context, lane, latest: RefCell::default() }
    }
}

impl Reader<'_> {
    /// The bytes before a NUL, but at most `limit`.
    pub fn string(&self, address: u64, limit: usize) -> Result<Vec<u8>, Box<FaultKind>> {
        let bytes = (0..limit).map(|index| self.byte(address.wrapping_add(index as u64)));
        bytes.take_while(|byte| !matches!(byte, Ok(0))).collect()
    }

    pub fn number(&self, address: u64, size: u64) -> Result<u64, Box<FaultKind>> {
        (0..size)
            .try_fold(0, |bits, index| Ok(bits | u64::from(self.byte(address.wrapping_add(index))?) << (8 * index)))
    }

    fn byte(&self, generic: u64) -> Result<u8, Box<FaultKind>> {
        let mut latest = self.latest.borrow_mut();
        if let Some(window) = latest.window(generic, 1) {
            return Ok(window.read(0));
        }
        let space = address_space::space_of(generic);
        let address = generic - address_space::window(space);
        *latest = match space {
            Space::Local if address < self.view.local.size() as u64 => {
                return Ok(self.view.local.read(address as usize, self.lane, 1) as u8);
            }
            Space::Local if address < self.context.local_bytes.into() => return Ok(0),
            Space::Shared => self.view.shared.clone(),
            Space::Const => self.context.constants.clone(),
            Space::Param => self.context.param_region(),
            _ => self.context.memory.region(generic).unwrap_or_default(),
        };
        latest.window(generic, 1).map(|window| window.read(0)).ok_or_else(|| {
            let nearest = self.context.memory.nearest(generic);
            FaultKind::IllegalAddress(BadAccess { kind: AccessKind::Read, space, address, size: 1, nearest }).into()
        })
    }
}
