//! How many blocks of a kernel would be resident on the GPU that we stand in for.

use super::{Handle, function};
use crate::cuda::abi::Out;
use crate::cuda::code::{Code, Result, ensure};

/// The dynamic shared memory for a block size.
pub type SharedForBlock = Option<extern "C" fn(i32) -> u64>;

/// The one flag concerns a cache that no model of ours has.
pub fn blocks(blocks: Out<i32>, function: Handle, threads: i32, shared: u64, flags: u32) -> Result {
    let function = function::find(function)?;
    ensure(threads > 0 && flags <= 1, Code::InvalidValue)?;
    blocks.set(function.preferred_blocks(threads as u32, shared) as i32)
}

/// The largest block size with the most resident threads, and the grid that fills the device with it.
pub fn best_block(
    grid: Out<i32>,
    block: Out<i32>,
    function: Handle,
    shared_for: SharedForBlock,
    shared: u64,
    limit: i32,
) -> Result {
    let function = function::find(function)?;
    ensure(limit >= 0, Code::InvalidValue)?;
    let largest = function.max_threads().min(if limit == 0 { u32::MAX } else { limit as u32 });
    let sizes = (1..=largest.div_ceil(32)).map(|warps| largest.min(warps * 32));
    let shared = |threads: u32| shared_for.map_or(shared, |shared_for| shared_for(threads as i32));
    let choices = sizes.map(|threads| (threads, function.preferred_blocks(threads, shared(threads))));
    let best = choices.filter(|&(_, blocks)| blocks > 0).max_by_key(|&(threads, blocks)| threads * blocks);
    let (threads, blocks) = best.unwrap_or((0, 0));
    grid.set(blocks as i32 * function.model.multiprocessors)?;
    block.set(threads as i32)
}

/// The most dynamic shared memory with which `blocks` are still resident.
pub fn spare_shared(bytes: Out<u64>, function: Handle, blocks: i32, threads: i32) -> Result {
    let function = function::find(function)?;
    let fits = |shared: u64| function.resident_blocks(threads as u32, shared) >= blocks as u32;
    ensure(blocks > 0 && threads > 0 && fits(0), Code::InvalidValue)?;
    let bits = (0..u32::BITS).rev().map(|bit| 1 << bit);
    let exact = bits.fold(0, |found, bit| if fits(found | bit) { found | bit } else { found });
    // NVIDIA's driver does not count what the system reserves in each block.
    bytes.set((exact + u64::from(function.model.reserved_shared_bytes())).min(function.max_dynamic_shared().into()))
}
