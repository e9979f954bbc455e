//! The places in a program that tell an observer.

use std::sync::{Arc, OnceLock};

use ptxlab_ir::{self as ir, Origin};

use super::code::Code;
use crate::Kernel;
use crate::code::{Op, Program, Reg};

pub struct Site {
    pub origin: Origin,
    pub kind: SiteKind,
    /// Its number among the device's sources of unset values, once it has been one.
    pub source: OnceLock<u32>,
}

pub enum SiteKind {
    Probe(ir::Probe),
    Access(AccessSite),
}

/// A load, store or atomic.
pub struct AccessSite {
    /// What does it.
    pub op: Op,
    /// Its index in the program's memory operations.
    pub memory_op: usize,
    /// The shadows of its data and of its results. Those that it does not have are the scalar that holds zero.
    pub data_shadows: [Reg; 4],
    pub result_shadows: [Reg; 4],
    /// Whether it is a volatile load that a loop waits on.
    pub polls: bool,
    /// Whether its index is the same in every block and at all times.
    pub is_pattern: bool,
}

impl Site {
    #[inline(always)]
    pub fn access(&self) -> &AccessSite {
        match &self.kind {
            SiteKind::Access(access) => access,
            SiteKind::Probe(_) => unreachable!("the site is an access"),
        }
    }
}

/// The sites of a program. An operation's `detail` is an index here.
#[derive(Default)]
pub struct Sites {
    pub all: Vec<Site>,
    /// Whether any access is atomic within its block only.
    pub has_narrow_scopes: bool,
    code: OnceLock<Arc<Code>>,
}

impl Sites {
    pub fn add(&mut self, origin: Origin, kind: SiteKind) -> u32 {
        self.all.push(Site { origin, kind, source: OnceLock::new() });
        self.all.len() as u32 - 1
    }

    pub(super) fn code(&self, kernel: &Kernel, program: &Program) -> Arc<Code> {
        self.code.get_or_init(|| Arc::new(Code::new(kernel, program))).clone()
    }
}
