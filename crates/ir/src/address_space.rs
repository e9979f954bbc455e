//! The generic address space. Global addresses are host addresses; the other spaces have windows above those.

use ptxlab_ptx::Space;

/// The size of a window. Addresses within a space have 32 bits.
pub const WINDOW_SIZE: u64 = 1 << 32;
/// The window of shared memory.
pub const SHARED: u64 = 0x8001 * WINDOW_SIZE;
/// The window of local memory.
pub const LOCAL: u64 = 0x8003 * WINDOW_SIZE;
/// The window of the module's constant bank.
pub const CONST: u64 = 0x8005 * WINDOW_SIZE;
/// The window of the kernel's parameters.
pub const PARAM: u64 = 0x8007 * WINDOW_SIZE;

/// An H100 keeps this much of a block's shared memory for itself, so variables start here.
pub const RESERVED_SHARED: u32 = 1024;

const WINDOWS: [(Space, u64); 4] =
    [(Space::Shared, SHARED), (Space::Local, LOCAL), (Space::Const, CONST), (Space::Param, PARAM)];

/// The generic address of address 0 in `space`.
pub fn window(space: Space) -> u64 {
    WINDOWS.iter().find(|window| window.0 == space).map_or(0, |window| window.1)
}

/// The space that a generic address points into.
pub fn space_of(address: u64) -> Space {
    WINDOWS.iter().find(|window| address.wrapping_sub(window.1) < WINDOW_SIZE).map_or(Space::Global, |window| window.0)
}

/// The value of a pointer to the module's function number `index`. It is no data address.
pub fn function_address(index: usize) -> u64 {
    (index as u64 + 1) * 16
}
