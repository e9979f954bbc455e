//! The state of a strip's local memory: which bytes belong to a variable, and which of those are unset.

use std::ops::Range;

use ptxlab_ir::LOCAL_GAP;

use super::finding::{bytes, relation};
use super::unset::{FRESH, bytes_within, overwritten};
use crate::run::{LANES, Mask};

/// A word's shadow has no use for these bits, so they say which of its bytes belong to a variable.
const DECLARED: u32 = FRESH << 4;

/// By word, then by lane.
#[derive(Default)]
pub struct Local(Vec<[u32; LANES]>);

impl Local {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The bytes of `range` are a new variable. Those around it belonged to functions that have returned.
    pub fn declare(&mut self, lanes: Mask, range: Range<usize>, with_gaps: bool) {
        let gap = if with_gaps { LOCAL_GAP as usize } else { 0 };
        let words = range.start.saturating_sub(gap) / 4..(range.end + gap).div_ceil(4);
        self.0.resize(self.0.len().max(words.end), [0; LANES]);
        for word in words {
            let (row, state) = (&mut self.0[word], bytes_within(word, &range) * 0x11);
            if lanes == Mask::ALL { row.fill(state) } else { lanes.into_iter().for_each(|lane| row[lane] = state) }
        }
    }

    /// The access is aligned.
    #[inline(always)]
    pub fn holds(&self, lane: usize, address: usize, size: usize) -> bool {
        let declared = |byte: usize| self.0.get(byte / 4).is_some_and(|row| row[lane] >> (4 + byte % 4) & 1 != 0);
        declared(address) && declared(address + size - 1)
    }

    #[inline(always)]
    pub fn get(&self, lane: usize, word: usize) -> u32 {
        self.0[word][lane] & !DECLARED
    }

    #[inline(always)]
    pub fn put(&mut self, lane: usize, word: usize, bytes: u32, shadow: u32) {
        let state = &mut self.0[word][lane];
        *state = *state & DECLARED | overwritten(*state & !DECLARED, bytes, shadow);
    }

    /// Where the `size` bytes at `address` lie to the nearest variable. Compilers make one of a function's whole frame.
    pub fn describe(&self, lane: usize, address: usize, size: usize) -> String {
        let declared = |byte: &usize| self.holds(lane, *byte, 1);
        let Some(nearest) = (0..4 * self.0.len()).filter(declared).min_by_key(|byte| byte.abs_diff(address)) else {
            return "in local memory, of which the thread has none".into();
        };
        let start = (0..=nearest).rev().take_while(declared).last().unwrap_or(nearest);
        let length = (start..).take_while(declared).count() as u64;
        relation(address as u64, size as u64, start as u64, length, &format!("a local frame of {}", bytes(length)))
    }
}
