//! How many blocks of a kernel fit on one multiprocessor, by the rules of the toolkit's `cuda_occupancy.h`.

/// The shared memory that the system takes in each block, from sm_80 on.
pub const RESERVED_SHARED_BYTES: u64 = 1024;
/// The most threads in a block.
pub const MAX_BLOCK_SIZE: u32 = 1024;

const WARP_SIZE: u32 = 32;
const REGISTER_FILE: u64 = 65536;
const REGISTER_GRANULE: u64 = 256;

/// What one block of a launch needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Block {
    /// Its threads.
    pub threads: u32,
    /// The registers of a thread.
    pub registers: u32,
    /// Static and dynamic shared memory, without what the system reserves.
    pub shared_bytes: u64,
    /// The block barriers that the kernel uses.
    pub barriers: u32,
}

/// Something that a multiprocessor runs out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Slots for warps.
    Warps,
    /// The register file.
    Registers,
    /// Shared memory, with all of it carved out of the L1 cache.
    Shared,
    /// Slots for blocks.
    Blocks,
    /// Block barriers.
    Barriers,
}

/// How full a multiprocessor can get.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// The blocks that fit; 0 when the launch would fail.
    pub blocks: u32,
    /// Their warps.
    pub warps: u32,
    /// The warps that the multiprocessor has room for.
    pub max_warps: u32,
    /// Everything that keeps one more block out.
    pub limits: Vec<Limit>,
}

/// What a multiprocessor has room for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Multiprocessor {
    /// Warps.
    pub warps: u32,
    /// Blocks.
    pub blocks: u32,
    /// Shared memory, with what the system reserves.
    pub shared_bytes: u32,
}

impl Multiprocessor {
    /// That of architecture `sm`, if we know it.
    pub fn of(sm: u32) -> Option<Self> {
        let (warps, blocks, shared_kib) = match sm {
            50 | 53 | 60 | 62 => (64, 32, 64),
            52 | 61 | 70 | 72 => (64, 32, 96),
            75 => (32, 16, 64),
            80 => (64, 32, 164),
            86 | 88 => (48, 16, 100),
            87 => (48, 16, 164),
            89 | 120 | 121 => (48, 24, 100),
            90 | 100 | 103 => (64, 32, 228),
            101 | 110 => (48, 24, 228),
            _ => return None,
        };
        Some(Self { warps, blocks, shared_bytes: shared_kib * 1024 })
    }
}

/// The occupancy of `block` on architecture `sm`, unless we do not know that architecture.
pub fn occupancy(sm: u32, block: Block) -> Option<Occupancy> {
    let Multiprocessor { warps: max_warps, blocks: max_blocks, shared_bytes } = Multiprocessor::of(sm)?;
    let warps = block.threads.div_ceil(WARP_SIZE).max(1);
    let barriers = if max_blocks == 32 { 2 * max_blocks } else { max_blocks };
    let allowed = [
        (Limit::Warps, Some(if block.threads > MAX_BLOCK_SIZE { 0 } else { max_warps / warps })),
        (Limit::Registers, blocks_by_registers(sm, block.registers, warps)),
        (Limit::Shared, blocks_by_shared(sm, block.shared_bytes, shared_bytes.into())),
        (Limit::Blocks, Some(max_blocks)),
        (Limit::Barriers, barriers.checked_div(block.barriers).filter(|_| sm >= 90)),
    ];
    let blocks = allowed.iter().filter_map(|&(_, blocks)| blocks).min()?;
    let limits = allowed.iter().filter(|(_, allowed)| *allowed == Some(blocks)).map(|&(limit, _)| limit).collect();
    Some(Occupancy { blocks, warps: blocks * warps, max_warps, limits })
}

fn blocks_by_registers(sm: u32, registers: u32, warps: u32) -> Option<u32> {
    let per_warp = (u64::from(registers) * u64::from(WARP_SIZE)).next_multiple_of(REGISTER_GRANULE);
    let block_limit = if matches!(sm, 53 | 62) { REGISTER_FILE / 2 } else { REGISTER_FILE };
    if per_warp * u64::from(warps.next_multiple_of(4)) > block_limit {
        return Some(0);
    }
    // Each scheduler has its own part of the register file, and a warp cannot straddle two.
    let partitions = if sm == 60 { 2 } else { 4 };
    Some(((REGISTER_FILE / partitions).checked_div(per_warp)? * partitions) as u32 / warps)
}

fn blocks_by_shared(sm: u32, bytes: u64, available: u64) -> Option<u32> {
    let (reserved, granule) = if sm >= 80 { (RESERVED_SHARED_BYTES, 128) } else { (0, 256) };
    let block_limit = if sm >= 70 { available - reserved } else { 48 * 1024 };
    if bytes > block_limit {
        return Some(0);
    }
    Some(available.checked_div((bytes + reserved).next_multiple_of(granule))? as u32)
}
