//! An access to a word, in 64 bits. From the top: the block, the block's time, the site, the thread and the bytes.

/// No access is 0, since each has a byte.
pub type Record = u64;

pub const BYTES: u64 = 0xf;
pub const THREAD_SHIFT: u32 = 4;
const SITE_SHIFT: u32 = THREAD_SHIFT + 10;
pub const THREAD: u64 = (1 << SITE_SHIFT) - 1 - BYTES;

pub fn thread(record: Record) -> usize {
    ((record & THREAD) >> THREAD_SHIFT) as usize
}

/// How a launch shares out the bits. Time gets what blocks and sites leave.
#[derive(Clone, Copy)]
pub struct Layout {
    time_shift: u32,
    block_shift: u32,
}

impl Layout {
    pub fn new(blocks: u64, sites: usize) -> Self {
        let time_shift = SITE_SHIFT + sites.next_power_of_two().ilog2();
        Self { time_shift, block_shift: blocks.leading_zeros().max(time_shift) }
    }

    /// A record that lacks its thread and bytes. A time that does not fit becomes an earlier one, which can only
    /// hide a race.
    #[inline(always)]
    pub fn record(self, block: u64, time: u64, site: u32) -> Record {
        let latest = (1 << (self.block_shift - self.time_shift)) - 1;
        block << self.block_shift | time.min(latest) << self.time_shift | u64::from(site) << SITE_SHIFT
    }

    /// The bits that say whose access it is.
    #[inline(always)]
    pub fn owner_bits(self) -> u64 {
        u64::MAX << self.block_shift | THREAD
    }

    pub fn block(self, record: Record) -> u64 {
        record >> self.block_shift
    }

    pub fn time(self, record: Record) -> u64 {
        (record & !(u64::MAX << self.block_shift)) >> self.time_shift
    }

    pub fn site(self, record: Record) -> u32 {
        ((record & !(u64::MAX << self.time_shift)) >> SITE_SHIFT) as u32
    }
}
