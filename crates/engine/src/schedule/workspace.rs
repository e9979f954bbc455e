//! What the driver gives a cooperative launch: its own size as a word, then the word of the grid's barrier.

use crate::{Kernel, MemoryKind};

const BYTES: u32 = 8;

pub struct Workspace {
    kernel: Kernel,
    pub address: u64,
}

impl Workspace {
    /// Without the memory, a grid that synchronises traps, as in a launch that is not cooperative.
    pub fn new(kernel: &Kernel) -> Option<Self> {
        let address = kernel.memory().allocate(BYTES.into(), MemoryKind::Device).ok()?;
        kernel.memory().write(address, &u64::from(BYTES).to_le_bytes()).ok()?;
        Some(Self { kernel: kernel.clone(), address })
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        self.kernel.memory().free(self.address).ok();
    }
}
