//! Sizes past which a kernel is refused. The memory limits are an H100's.

/// The bytes of a module's `.const` variables.
pub const CONST_BYTES: u64 = 64 << 10;
/// The bytes of a kernel's `.shared` variables.
pub const SHARED_BYTES: u64 = 227 << 10;
/// The bytes of a thread's `.local` variables, with those of the functions that it inlines.
pub const LOCAL_BYTES: u64 = 512 << 10;
/// The bytes of a function's parameters, or of one that is passed in a call.
pub const PARAM_BYTES: u64 = 64 << 10;
/// The statements of a kernel and all that it calls.
pub const STATEMENTS: usize = 4 << 20;
/// The pairs of a basic block and a register that is live in it, in a function with all that it inlines.
pub const LIVE_PAIRS: usize = 1 << 23;
