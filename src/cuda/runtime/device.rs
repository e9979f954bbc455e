//! The calling thread's device, which is that of its current context.

use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Result};
use crate::cuda::driver::{Handle, context, device};

/// The flag that every context has.
const MAP_HOST: u32 = 8;

pub fn select(device: i32) -> Result {
    context::set_current(context::adopt_primary(device)?)
}

/// The first of them is used, unless the thread has a device already.
pub fn prefer(devices: In<i32>, count: i32) -> Result {
    let devices = devices.list(count.try_into().map_err(|_| Code::InvalidValue)?)?;
    devices.iter().try_for_each(|&device| device::check(device).map(drop))?;
    devices.first().filter(|_| context::current_handle() == Handle::NULL).map_or(Ok(()), |&device| select(device))
}

pub fn current() -> i32 {
    context::current_handle().primary_of().or_else(|| context::device_number(Handle::NULL).ok()).unwrap_or(0)
}

pub fn flags(out: Out<u32>) -> Result {
    context::flags(out)?;
    out.set(out.as_input().get(0)? | MAP_HOST)
}

pub fn initialise(device: i32, device_flags: u32, flags: u32) -> Result {
    const FLAGS_ARE_VALID: u32 = 1;
    context::adopt_primary(device)?;
    if flags == FLAGS_ARE_VALID { context::set_primary_flags(device, device_flags) } else { Ok(()) }
}

pub fn enable_peer(peer: i32, flags: u32) -> Result {
    context::enable_peer(context::adopt_primary(peer)?, flags)
}

pub fn disable_peer(peer: i32) -> Result {
    context::disable_peer(context::adopt_primary(peer)?)
}
