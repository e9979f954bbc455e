//! Which bytes of some memory are unset. Each word has a shadow like that of a register.

use std::ops::Range;

use ptxlab_ir::primitive::unset::{join, with_bytes};

/// The shadow of a word that nothing has touched.
pub const FRESH: u32 = 0xf;

/// The shadow of a word after `bytes` of it take those of `new`.
#[inline(always)]
pub fn overwritten(old: u32, bytes: u32, new: u32) -> u32 {
    join(with_bytes(old, old & FRESH & !bytes, 0), with_bytes(new, new & bytes, 0))
}

/// The bytes of `word` that lie in `range`.
pub fn bytes_within(word: usize, range: &Range<usize>) -> u32 {
    let from = |byte: usize| FRESH << byte.saturating_sub(4 * word).min(4) & FRESH;
    from(range.start) & !from(range.end)
}

pub struct Unset {
    size: usize,
    /// The words that have an unset byte.
    count: usize,
    /// Empty if all is set or all is fresh.
    words: Vec<u32>,
}

impl Unset {
    pub fn new(size: usize, is_set: bool) -> Self {
        Self { size, count: if is_set { 0 } else { size.div_ceil(4) }, words: Vec::new() }
    }

    #[inline(always)]
    pub fn any(&self) -> bool {
        self.count > 0
    }

    #[inline(always)]
    pub fn get(&self, word: usize) -> u32 {
        self.words.get(word).copied().unwrap_or(if self.any() { FRESH } else { 0 })
    }

    #[inline(always)]
    pub fn put(&mut self, word: usize, bytes: u32, shadow: u32) {
        if self.words.is_empty() {
            self.spell_out();
        }
        let old = self.words[word];
        let new = if bytes == FRESH && shadow == 0 { 0 } else { overwritten(old, bytes, shadow) };
        self.words[word] = new;
        self.count = self.count + usize::from(new != 0) - usize::from(old != 0);
    }

    #[cold]
    fn spell_out(&mut self) {
        let length = self.size.div_ceil(4);
        self.words.resize(length, self.get(0));
        self.words[length - 1] &= bytes_within(length - 1, &(0..self.size));
    }

    /// Gives back the memory that is no longer needed.
    pub fn tidy(&mut self) {
        if !self.any() {
            self.words = Vec::new();
        }
    }

    /// `shadow` is 0, or has all four bytes.
    pub fn fill(&mut self, range: Range<usize>, shadow: u32) {
        if range.len() == self.size && matches!(shadow, 0 | FRESH) {
            self.words.clear();
            self.count = if shadow == 0 { 0 } else { self.size.div_ceil(4) };
        } else if self.any() || shadow != 0 {
            (range.start / 4..range.end.div_ceil(4))
                .for_each(|word| self.put(word, bytes_within(word, &range), shadow));
        }
    }

    /// Calls `visit` with unset parts of `range` and their shadows, as `fill` takes them.
    pub fn each_unset(&self, range: Range<usize>, mut visit: impl FnMut(Range<usize>, u32)) {
        match self.words.is_empty() {
            _ if !self.any() => {}
            true => visit(range, FRESH),
            false => {
                let unset = range.filter(|byte| self.words[byte / 4] >> (byte % 4) & 1 != 0);
                unset.for_each(|byte| visit(byte..byte + 1, self.words[byte / 4] | FRESH));
            }
        }
    }
}
