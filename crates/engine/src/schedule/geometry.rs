//! How the threads of a launch are laid out in strips.
//!
//! The unit of work is a *batch*: one block, in as many strips as it needs, or several small blocks that are neighbours
//! in x, side by side in one strip.

use ptxlab_ir::Options;

use crate::module::Variant;
use crate::run::{LANES, Mask, WARP};
use crate::{Kernel, Launch};

/// Blocks up to this size run side by side, if the launch still has this many batches.
const MAX_BATCHED_THREADS: u32 = LANES as u32 / 2;
const MIN_BATCHES: u64 = 16;

/// What an H100 holds at once.
const MULTIPROCESSORS: u32 = 132;
const THREADS_PER_MULTIPROCESSOR: u32 = 2048;
const BLOCKS_PER_MULTIPROCESSOR: u32 = 32;

#[derive(Clone, Copy)]
pub struct Geometry {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub variant: Variant,
    threads: u32,
    /// The lanes from one block of a batch to the next.
    stride: u32,
    blocks_per_batch: u32,
    batches_per_row: u64,
    pub batches: u64,
}

impl Geometry {
    pub fn new(kernel: &Kernel, &Launch { grid, block, .. }: &Launch) -> Self {
        let threads: u32 = block.iter().product();
        assert!((1..=1024).contains(&threads) && !grid.contains(&0), "the launch was not checked");
        let usual = kernel.program(Variant::Usual);
        let rows = u64::from(grid[1]) * u64::from(grid[2]);
        let stride = if usual.uses_warps { threads.next_multiple_of(WARP as u32) } else { threads };
        let side_by_side = (LANES as u32 / stride).clamp(1, grid[0]);
        let worth_batching = threads <= MAX_BATCHED_THREADS
            && side_by_side > 1
            && usual.probes.all.is_empty()
            && u64::from(grid[0] / side_by_side) * rows >= MIN_BATCHES;
        let (variant, blocks_per_batch) = match () {
            () if grid[0] > Options::NARROW_GRID => (Variant::Wide, 1),
            () if worth_batching && !usual.facts.block_cooperates && !usual.polls => (Variant::Batched, side_by_side),
            () => (Variant::Usual, 1),
        };
        let batches_per_row = grid[0].div_ceil(blocks_per_batch).into();
        Self {
            grid,
            block,
            variant,
            threads,
            stride,
            blocks_per_batch,
            batches_per_row,
            batches: batches_per_row * rows,
        }
    }

    pub fn blocks(&self) -> u64 {
        self.grid.iter().map(|&count| u64::from(count)).product()
    }

    pub fn strips(&self) -> usize {
        (self.threads as usize).div_ceil(LANES)
    }

    pub fn max_resident(&self) -> usize {
        let per_multiprocessor = THREADS_PER_MULTIPROCESSOR / self.threads.next_multiple_of(WARP as u32);
        (MULTIPROCESSORS * per_multiprocessor.min(BLOCKS_PER_MULTIPROCESSOR)) as usize
    }

    /// The lanes of a strip that have a thread in a full batch.
    pub fn lanes(&self, strip: usize) -> Mask {
        let count = self.threads as usize - strip * LANES;
        let starts = (0..self.blocks_per_batch).map(|block| (block * self.stride) as usize);
        starts.fold(Mask::NONE, |lanes, start| lanes | Mask::range(start..start + count))
    }

    /// The index of a batch's first block, and the lanes that are within the grid.
    pub fn batch(&self, batch: u64) -> ([u32; 3], Mask) {
        let (row, x) = (batch / self.batches_per_row, (batch % self.batches_per_row) as u32 * self.blocks_per_batch);
        let left = self.grid[0] - x;
        let lanes =
            if left >= self.blocks_per_batch { Mask::ALL } else { Mask::range(0..(left * self.stride) as usize) };
        ([x, row as u32 % self.grid[1], row as u32 / self.grid[1]], lanes)
    }

    /// Which block of its batch a lane belongs to, and its thread's index there.
    pub fn thread(&self, strip: usize, lane: usize) -> (u32, u32) {
        let place = (strip * LANES + lane) as u32;
        if self.blocks_per_batch == 1 { (0, place) } else { (place / self.stride, place % self.stride) }
    }

    /// A component of `%tid`.
    pub fn coordinate(&self, thread: u32, axis: u8) -> u32 {
        match (axis, self.block) {
            (0, [_, 1, 1]) => thread,
            (0, [x, ..]) => thread % x,
            (1, [x, y, _]) => thread / x % y,
            (_, [x, y, _]) => thread / (x * y),
        }
    }
}
