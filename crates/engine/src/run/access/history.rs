//! Guesses where an access goes next. The host's own prefetcher loses track, since blocks take short turns at many arrays.

use std::cell::Cell;

use super::plan::Plan;
use crate::memory::Window;
use crate::simd::{ones, prefetch};

/// An access that spans no more than this is taken to use all of its lines.
const DENSE_BYTES: usize = 4096 + 64;

/// Where an access was the last two times.
#[derive(Clone, Default)]
#[repr(C)]
pub struct History {
    pub last: Cell<u64>,
    pub before_last: Cell<u64>,
}

impl History {
    /// Notes a position, and gives the way from it to the one after the next. Looking back as far is right both for even
    /// steps and for two that alternate, as with a short loop in each block.
    #[inline(always)]
    pub fn advance(&self, position: u64) -> isize {
        position.wrapping_sub(self.before_last.replace(self.last.replace(position))) as isize
    }

    #[inline(always)]
    pub(super) fn look_ahead(&self, window: Window, plan: &Plan) {
        let step = self.advance(window.start().addr() as u64);
        let ahead = window.start().wrapping_offset(step);
        if step.unsigned_abs() < window.size() {
            // It mostly stays where it is.
        } else if window.size() <= DENSE_BYTES {
            (0..window.size()).step_by(64).for_each(|offset| prefetch(ahead.wrapping_add(offset)));
        } else {
            ones(plan.contiguous | plan.windowed)
                .for_each(|index| prefetch(ahead.wrapping_offset(plan.starts[index] as isize)));
        }
    }
}
