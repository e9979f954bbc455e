//! What the CPU and the GPU each provide. Launches and ranges have been checked before they arrive here.

use std::any::Any;
use std::sync::Arc;

use super::{Launch, Resources, Result};

/// Names a stream to its backend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StreamId {
    pub number: u64,
    /// Whether it is ordered with the default stream.
    pub blocking: bool,
}

impl StreamId {
    pub const DEFAULT: Self = Self { number: 0, blocking: true };
}

/// Memory operations take their turn on the default stream.
pub(super) trait Backend: Any + Send + Sync {
    fn name(&self) -> &str;
    fn load(self: Arc<Self>, ptx: Arc<ptxlab_ptx::Module>) -> Result<Box<dyn Code>>;
    /// The memory is zeroed, and `size` may be 0.
    fn allocate(&self, size: u64) -> Result<u64>;
    fn free(&self, address: u64);
    fn read(&self, address: u64, into: &mut [u8]) -> Result<()>;
    fn write(&self, address: u64, from: &[u8]) -> Result<()>;
    fn create_stream(&self) -> Result<StreamId>;
    fn destroy_stream(&self, stream: StreamId);
    fn synchronize(&self, stream: StreamId) -> Result<()>;
    /// What it has found, if it checks.
    fn findings(&self) -> Option<Vec<crate::check::Finding>> {
        None
    }
    /// What it has counted, if it counts.
    fn profile(&self) -> Option<crate::profile::Profile> {
        None
    }
}

/// A loaded module.
pub(super) trait Code: Send + Sync {
    /// `index` is that of a kernel among the module's functions.
    fn kernel(&self, index: usize) -> Result<Arc<dyn Entry>>;
    /// The address and size of a `.global` or `.const` variable.
    fn variable(&self, name: &str) -> Result<Option<(u64, u64)>>;
}

/// A compiled kernel.
pub(super) trait Entry: Send + Sync {
    fn resources(&self) -> Resources;
    fn launch(self: Arc<Self>, stream: StreamId, launch: Launch, params: Vec<u8>) -> Result<()>;
}
