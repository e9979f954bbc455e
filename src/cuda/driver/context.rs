//! Contexts, and each thread's stack of them.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;

use super::stream::PRIORITIES;
use super::{Driver, Handle, device, driver, healthy, working};
use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Failure, Result, ensure};

const ALL_FLAGS: u32 = 0xff;
const MAP_HOST: u32 = 0x08;
/// By `CUlimit`. A program reads back what it set; the engine has limits of its own.
const DEFAULT_LIMITS: [Option<usize>; 7] =
    [Some(1024), Some(8_650_752), Some(8 << 20), None, Some(2048), Some(64), Some(0)];

pub struct Context {
    flags: u32,
    limits: [Option<usize>; 7],
    cache_config: u32,
}

impl Context {
    fn new(flags: u32) -> Self {
        Self { flags, limits: DEFAULT_LIMITS, cache_config: 0 }
    }
}

// Neither has a destructor, because programs call us from theirs, which run later.
thread_local! {
    static CURRENT: Cell<Handle> = const { Cell::new(Handle::NULL) };
    static BENEATH: ManuallyDrop<RefCell<Vec<Handle>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

fn push_handle(context: Handle) {
    let covered = CURRENT.replace(context);
    if covered != Handle::NULL {
        BENEATH.with(|stack| stack.borrow_mut().push(covered));
    }
}

fn pop_handle() -> Handle {
    let uncovered = BENEATH.with(|stack| {
        let top = stack.borrow_mut().pop();
        stack.borrow_mut().shrink_to_fit();
        top
    });
    CURRENT.replace(uncovered.unwrap_or(Handle::NULL))
}

/// Checks that a context is alive. Null stands for the current one.
pub fn resolve(context: Handle) -> Result<Handle> {
    with(context, |_| Ok(()))?;
    Ok(if context == Handle::NULL { CURRENT.get() } else { context })
}

fn with<T>(context: Handle, action: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
    let mut objects = driver()?.objects();
    let context = if context == Handle::NULL { CURRENT.get() } else { context };
    ensure(context != Handle::NULL, Code::InvalidContext)?;
    let was_alive = context == CURRENT.get() || context == Handle::PRIMARY;
    let missing = if was_alive { Code::ContextIsDestroyed } else { Code::InvalidContext };
    action(objects.contexts.get_mut(&context).ok_or(missing)?)
}

fn tear_down(driver: &Driver, context: Handle) -> Result {
    // A context can be destroyed after a fault.
    _ = driver.synchronize();
    let addresses = driver.objects().remove_context(context);
    Ok(addresses.into_iter().try_for_each(|address| driver.cpu.memory().free(address))?)
}

pub fn retain_primary(context: Out<Handle>, device: i32) -> Result {
    device::check(device)?;
    let mut objects = healthy()?.objects();
    context.set(Handle::PRIMARY)?;
    let flags = objects.primary_flags | MAP_HOST;
    objects.contexts.entry(Handle::PRIMARY).or_insert_with(|| Context::new(flags));
    objects.primary_retains += 1;
    Ok(())
}

pub fn release_primary(device: i32) -> Result {
    let mut objects = device::check(device)?.objects();
    objects.primary_retains = objects.primary_retains.checked_sub(1).ok_or(Code::InvalidContext)?;
    if objects.primary_retains > 0 {
        return Ok(());
    }
    drop(objects);
    reset_primary(device)
}

pub fn reset_primary(device: i32) -> Result {
    let driver = device::check(device)?;
    driver.objects().primary_flags = 0;
    tear_down(driver, Handle::PRIMARY)
}

pub fn set_primary_flags(device: i32, flags: u32) -> Result {
    let mut objects = device::check(device)?.objects();
    ensure(flags <= ALL_FLAGS, Code::InvalidValue)?;
    objects.primary_flags = flags;
    objects.contexts.entry(Handle::PRIMARY).and_modify(|context| context.flags = flags | MAP_HOST);
    Ok(())
}

pub fn primary_state(device: i32, flags: Out<u32>, active: Out<i32>) -> Result {
    let objects = device::check(device)?.objects();
    flags.set(objects.primary_flags)?;
    active.set(objects.contexts.contains_key(&Handle::PRIMARY).into())
}

pub fn create(context: Out<Handle>, flags: u32, device: i32) -> Result {
    device::check(device)?;
    ensure(flags <= ALL_FLAGS, Code::InvalidValue)?;
    context.set_with(|| {
        let handle = Handle::unused();
        healthy()?.objects().contexts.insert(handle, Context::new(flags));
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
    ensure(context != Handle::PRIMARY, Code::InvalidContext)?;
    tear_down(driver, resolve(context)?)?;
    if CURRENT.get() == context {
        pop_handle();
    }
    Ok(())
}

/// The primary context can be made current while it is inactive.
fn check_handle(context: Handle) -> Result {
    if context == Handle::PRIMARY { driver().map(drop) } else { resolve(context).map(drop) }
}

pub fn push(context: Handle) -> Result {
    driver()?;
    ensure(context != Handle::NULL, Code::InvalidValue)?;
    check_handle(context).map(|()| push_handle(context))
}

pub fn pop(context: Out<Handle>) -> Result {
    driver()?;
    ensure(CURRENT.get() != Handle::NULL, Code::InvalidContext)?;
    context.set_optional(pop_handle());
    Ok(())
}

pub fn set_current(context: Handle) -> Result {
    if context == Handle::NULL {
        return driver().map(|_| _ = pop_handle());
    }
    check_handle(context).map(|()| CURRENT.set(context))
}

pub fn current(context: Out<Handle>) -> Result {
    driver()?;
    context.set(CURRENT.get())
}

pub fn current_device(device: Out<i32>) -> Result {
    device_of(device, Handle::NULL)
}

pub fn device_of(device: Out<i32>, context: Handle) -> Result {
    with(context, |_| device.set(0))
}

pub fn synchronize_current() -> Result {
    synchronize(Handle::NULL)
}

pub fn synchronize(context: Handle) -> Result {
    resolve(context)?;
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
    with(Handle::NULL, |context| ensure(flags <= ALL_FLAGS, Code::InvalidValue).map(|()| context.flags = flags))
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
    with_limit(limit, |current| {
        *current = value;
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
