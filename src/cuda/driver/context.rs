//! Contexts, and each thread's stack of them.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

use super::objects::Objects;
use super::stream::PRIORITIES;
use super::{Driver, Handle, capture, device, driver, healthy, working};
use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Failure, Result, ensure};
use crate::cuda::thread_stack::ThreadStack;

const MAP_HOST: u32 = 0x08;
/// By `CUlimit`. Only the stack and the heap have an effect.
const DEFAULT_LIMITS: [Option<usize>; 7] =
    [Some(1024), Some(8_650_752), Some(8 << 20), None, Some(2048), Some(64), Some(0)];

pub struct Context {
    pub device: i32,
    flags: u32,
    limits: [Option<usize>; 7],
    cache_config: u32,
    peers: BTreeSet<Handle>,
}

impl Context {
    fn new(device: i32, flags: u32) -> Self {
        Self { device, flags, limits: DEFAULT_LIMITS, cache_config: 0, peers: BTreeSet::new() }
    }
}

/// What a device's primary context keeps while it is inactive.
#[derive(Clone, Copy, Default)]
pub struct Primary {
    retains: usize,
    flags: u32,
    /// Whether one of the retains is our own, for the Runtime API or a library.
    adopted: bool,
}

thread_local! {
    static STACK: ThreadStack<Handle> = const { ThreadStack::new() };
}

/// The calling thread's context, or null.
pub fn current_handle() -> Handle {
    STACK.with(ThreadStack::top).unwrap_or(Handle::NULL)
}

fn push_handle(context: Handle) {
    STACK.with(|stack| stack.push(context));
}

fn pop_handle() -> Handle {
    STACK.with(ThreadStack::pop).unwrap_or(Handle::NULL)
}

/// Checks that a context is alive. Null stands for the current one.
pub fn resolve(context: Handle) -> Result<Handle> {
    with(context, |_| Ok(()))?;
    Ok(if context == Handle::NULL { current_handle() } else { context })
}

fn with<T>(context: Handle, action: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
    let mut objects = driver()?.objects();
    let context = if context == Handle::NULL { current_handle() } else { context };
    ensure(context != Handle::NULL, Code::InvalidContext)?;
    let was_alive = context == current_handle() || context.primary_of().is_some();
    let missing = if was_alive { Code::ContextIsDestroyed } else { Code::InvalidContext };
    action(objects.contexts.get_mut(&context).ok_or(missing)?)
}

/// The lowest three bits are ways to wait, of which one can be chosen.
fn check_flags(flags: u32) -> Result {
    ensure(flags <= 0xff && (flags & 7).count_ones() <= 1, Code::InvalidValue)
}

fn tear_down(driver: &Driver, context: Handle) -> Result {
    // A context can be destroyed after a fault.
    _ = driver.synchronize();
    let allocations = driver.objects().remove_context(context);
    Ok(allocations.into_iter().try_for_each(|allocation| allocation.release(driver.cpu.memory()))?)
}

fn activate(objects: &mut Objects, device: i32) -> &mut Primary {
    let primary = &mut objects.devices[device as usize].primary;
    objects.contexts.entry(Handle::primary(device)).or_insert_with(|| Context::new(device, primary.flags | MAP_HOST));
    primary
}

pub fn retain_primary(context: Out<Handle>, device: i32) -> Result {
    device::check(device)?;
    let mut objects = healthy()?.objects();
    context.set(Handle::primary(device))?;
    activate(&mut objects, device).retains += 1;
    Ok(())
}

/// The primary context, active, and retained once for all our own uses.
pub fn adopt_primary(device: i32) -> Result<Handle> {
    let mut objects = device::check(device)?.objects();
    // A reset does not undo a fault.
    ensure(objects.contexts.contains_key(&Handle::primary(device)) || healthy().is_ok(), Code::DevicesUnavailable)?;
    let primary = activate(&mut objects, device);
    primary.retains += usize::from(!primary.adopted);
    primary.adopted = true;
    Ok(Handle::primary(device))
}

/// The current context if it is on `device`, and otherwise the primary one.
pub fn on_device(device: i32) -> Result<Handle> {
    if device_number(Handle::NULL).is_ok_and(|own| own == device) {
        Ok(current_handle())
    } else {
        adopt_primary(device)
    }
}

pub fn release_primary(device: i32) -> Result {
    let mut objects = device::check(device)?.objects();
    let retains = &mut objects.devices[device as usize].primary.retains;
    *retains = retains.checked_sub(1).ok_or(Code::InvalidContext)?;
    if *retains > 0 {
        return Ok(());
    }
    drop(objects);
    reset_primary(device)
}

pub fn reset_primary(device: i32) -> Result {
    let driver = device::check(device)?;
    driver.objects().devices[device as usize].primary.flags = 0;
    tear_down(driver, Handle::primary(device))
}

pub fn set_primary_flags(device: i32, flags: u32) -> Result {
    let mut objects = device::check(device)?.objects();
    check_flags(flags)?;
    objects.devices[device as usize].primary.flags = flags;
    objects.contexts.entry(Handle::primary(device)).and_modify(|context| context.flags = flags | MAP_HOST);
    Ok(())
}

pub fn primary_state(device: i32, flags: Out<u32>, active: Out<i32>) -> Result {
    let objects = device::check(device)?.objects();
    flags.set(objects.devices[device as usize].primary.flags)?;
    active.set(objects.contexts.contains_key(&Handle::primary(device)).into())
}

pub fn create(context: Out<Handle>, flags: u32, device: i32) -> Result {
    device::check(device)?;
    check_flags(flags)?;
    context.set_with(|| {
        let handle = Handle::unused();
        healthy()?.objects().contexts.insert(handle, Context::new(device, flags));
        push_handle(handle);
        Ok(handle)
    })
}

pub fn create_with_affinity(context: Out<Handle>, _: In<u8>, affinities: i32, flags: u32, device: i32) -> Result {
    if affinities > 0 {
        return Err(Failure::unsupported("a context with execution affinity"));
    }
    create(context, flags, device)
}

/// `CUctxCreateParams`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct CreateParams {
    affinities: In<u8>,
    affinity_count: i32,
    graphics: In<u8>,
}

pub fn create_with_params(context: Out<Handle>, params: In<CreateParams>, flags: u32, device: i32) -> Result {
    match params.get(0) {
        Ok(params) if !params.graphics.is_null() => Err(Failure::unsupported("a context shared with graphics")),
        Ok(params) => create_with_affinity(context, params.affinities, params.affinity_count, flags, device),
        Err(_) => create(context, flags, device),
    }
}

pub fn destroy(context: Handle) -> Result {
    let driver = driver()?;
    ensure(context != Handle::NULL, Code::InvalidValue)?;
    ensure(context.primary_of().is_none(), Code::InvalidContext)?;
    tear_down(driver, resolve(context)?)?;
    if current_handle() == context {
        pop_handle();
    }
    Ok(())
}

/// The primary context can be made current while it is inactive.
fn check_handle(context: Handle) -> Result {
    context.primary_of().map_or_else(|| resolve(context).map(drop), |device| device::check(device).map(drop))
}

pub fn push(context: Handle) -> Result {
    driver()?;
    ensure(context != Handle::NULL, Code::InvalidValue)?;
    check_handle(context).map(|()| push_handle(context))
}

pub fn pop(context: Out<Handle>) -> Result {
    driver()?;
    ensure(current_handle() != Handle::NULL, Code::InvalidContext)?;
    context.set_optional(pop_handle());
    Ok(())
}

pub fn set_current(context: Handle) -> Result {
    if context == Handle::NULL {
        return driver().map(|_| _ = pop_handle());
    }
    check_handle(context).map(|()| STACK.with(|stack| stack.replace_top(context)))
}

pub fn current(context: Out<Handle>) -> Result {
    driver()?;
    context.set(current_handle())
}

pub fn current_device(device: Out<i32>) -> Result {
    device_of(device, Handle::NULL)
}

pub fn device_of(device: Out<i32>, context: Handle) -> Result {
    device.set(device_number(context)?)
}

pub fn device_number(context: Handle) -> Result<i32> {
    with(context, |context| Ok(context.device))
}

pub fn synchronize_current() -> Result {
    synchronize(Handle::NULL)
}

pub fn synchronize(context: Handle) -> Result {
    resolve(context)?;
    capture::refuse_device_wait()?;
    driver()?.synchronize()
}

pub fn id(context: Handle, id: Out<u64>) -> Result {
    id.set(resolve(context)?.0 as u64)
}

pub fn api_version(context: Handle, version: Out<u32>) -> Result {
    with(context, |_| version.set(3020))
}

pub fn flags(flags: Out<u32>) -> Result {
    with(Handle::NULL, |context| flags.set(context.flags))
}

pub fn set_flags(flags: u32) -> Result {
    with(Handle::NULL, |context| check_flags(flags).map(|()| context.flags = flags))
}

fn with_limit(limit: u32, action: impl FnOnce(&mut usize) -> Result) -> Result {
    with(Handle::NULL, |context| {
        let value = context.limits.get_mut(limit as usize).ok_or(Code::InvalidValue)?;
        action(value.as_mut().ok_or(Code::UnsupportedLimit)?)
    })
}

pub fn limit(value: Out<usize>, limit: u32) -> Result {
    with_limit(limit, |current| value.set(*current))
}

pub fn set_limit(limit: u32, value: usize) -> Result {
    const STACK: u32 = 0;
    const HEAP: u32 = 2;
    const LARGEST_STACK: usize = 512 << 10;
    let cpu = &driver()?.cpu;
    with_limit(limit, |current| {
        match limit {
            STACK if value > LARGEST_STACK => return Err(Code::InvalidValue.into()),
            STACK => cpu.scheduler.stack_bytes.store(value as u32, Relaxed),
            HEAP => cpu.memory().set_heap_limit(value as u64)?,
            _ => {}
        }
        *current = if limit == STACK { value.next_multiple_of(16) } else { value };
        Ok(())
    })
}

pub fn cache_config(config: Out<u32>) -> Result {
    with(Handle::NULL, |context| config.set(context.cache_config))
}

pub fn set_cache_config(config: u32) -> Result {
    with(Handle::NULL, |context| ensure(config <= 3, Code::InvalidValue).map(|()| context.cache_config = config))
}

pub fn priority_range(least: Out<i32>, greatest: Out<i32>) -> Result {
    working()?;
    least.set_optional(*PRIORITIES.end());
    greatest.set_optional(*PRIORITIES.start());
    Ok(())
}

/// All devices share one memory, so this only keeps the state that programs can ask about.
pub fn enable_peer(peer: Handle, flags: u32) -> Result {
    let peers_device = device_number(peer)?;
    with(Handle::NULL, |context| {
        ensure(flags == 0, Code::InvalidValue)?;
        ensure(context.device != peers_device, Code::PeerAccessUnsupported)?;
        ensure(context.peers.insert(peer), Code::PeerAccessAlreadyEnabled)
    })
}

pub fn disable_peer(peer: Handle) -> Result {
    with(Handle::NULL, |context| ensure(context.peers.remove(&peer), Code::PeerAccessNotEnabled))
}

/// Banks are four bytes wide on every GPU that we stand in for.
pub fn shared_config(config: Out<u32>) -> Result {
    with(Handle::NULL, |_| config.set(1))
}

pub fn set_shared_config(config: u32) -> Result {
    with(Handle::NULL, |_| ensure(config <= 2, Code::InvalidValue))
}
