//! Checks a launch and gathers its arguments.

use std::sync::Arc;

use super::function::{self, Function};
use super::task::Task;
use super::{Handle, capture, event, stream};
use crate::cuda::abi::In;
use crate::cuda::code::{Code, Failure, Result, ensure};
use crate::{Kernel, Launch};

/// A list of pointers: to each argument, or to the keys and values of `extra`.
pub type Arguments = In<In<u8>>;

/// A launch that has passed its checks.
#[derive(Clone)]
pub struct Call {
    /// What the program called the kernel.
    pub handle: Handle,
    pub function: Arc<Function>,
    pub shape: Launch,
    pub params: Vec<u8>,
}

impl Call {
    pub fn new(handle: Handle, mut shape: Launch, params: Arguments, extra: Arguments) -> Result<Self> {
        let function = function::find(handle)?;
        let kernel = &function.kernel;
        // NVIDIA's driver takes a block of one thread to mean the block that the kernel requires.
        if shape.block.0 == [1; 3] {
            shape.block = kernel.required_block().unwrap_or(shape.block);
        }
        check(&function, shape)?;
        let mut bytes = vec![0; kernel.param_bytes()];
        if extra.is_null() {
            for (index, param) in kernel.params().iter().enumerate() {
                bytes[param.offset..][..param.size].copy_from_slice(params.get(index)?.bytes(param.size)?);
            }
        } else {
            ensure(params.is_null(), Code::InvalidValue)?;
            unpack_extra(extra, kernel, &mut bytes)?;
        }
        Ok(Self { handle, function, shape, params: bytes })
    }
}

fn check(function: &Function, shape: Launch) -> Result {
    /// A block up to this size fits the register file whatever its kernel, so its cubin need not be read.
    const ALWAYS_FITS: u32 = 256;
    let kernel = &function.kernel;
    let refuse =
        |code, reason: String| Err(Failure::Mistake(code, format!("cannot launch {}: {reason}", kernel.title())));
    let (shared, allowed) = (shape.shared, function.max_dynamic_shared());
    if shared > allowed {
        let hint = "raise its MaxDynamicSharedMemorySize attribute";
        return refuse(
            Code::InvalidValue,
            format!("it may have {allowed} bytes of dynamic shared memory, not {shared}; {hint}"),
        );
    }
    kernel.check(shape, kernel.params().len())?;
    let threads = shape.block.0.into_iter().product();
    if threads > ALWAYS_FITS && function.resident_blocks(threads, 0) == 0 {
        let (registers, most) = (function.usage().registers, function.max_threads());
        let reason =
            format!("with {registers} registers for each thread, a block can have {most} threads, not {threads}");
        return refuse(Code::LaunchOutOfResources, reason);
    }
    if shape.cooperative {
        let blocks: u64 = shape.grid.0.into_iter().map(u64::from).product();
        let resident = function.resident_blocks(threads, shared.into()) * function.model.multiprocessors as u32;
        if blocks > resident.into() {
            let reason = format!("a cooperative grid can have {resident} of these blocks, not {blocks}");
            return refuse(Code::CooperativeLaunchTooLarge, reason);
        }
    }
    Ok(())
}

/// `extra` is a list of keys and values that gives one buffer with all parameters. As on a GPU, it may be too short.
fn unpack_extra(extra: Arguments, kernel: &Kernel, bytes: &mut [u8]) -> Result {
    let (mut buffer, mut size) = (None, 0);
    for index in (0..).step_by(2) {
        match extra.get(index)?.address() {
            0 => break,
            1 => buffer = Some(extra.get(index + 1)?),
            2 => size = extra.get(index + 1)?.cast::<usize>().get(0)?,
            _ => return Err(Code::InvalidValue.into()),
        }
    }
    if size > bytes.len() {
        let message = format!("{} takes {} bytes of parameters, but got {size}", kernel.title(), bytes.len());
        return Err(Failure::Mistake(Code::LaunchOutOfResources, message));
    }
    if !bytes.is_empty() {
        bytes[..size].copy_from_slice(buffer.ok_or(Code::InvalidValue)?.bytes(size)?);
    }
    Ok(())
}

pub fn launch(function: Handle, shape: Launch, stream: Handle, params: Arguments, extra: Arguments) -> Result {
    let stream = stream::find(stream)?;
    let call =
        Call::new(function, shape, params, extra).inspect_err(|failure| _ = capture::spoil(stream, failure.code()))?;
    stream.enqueue(Task::Launch(call))
}

/// `CUlaunchAttribute` and `cudaLaunchAttribute`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Attribute {
    id: u32,
    padding: u32,
    value: AttributeValue,
}

/// A union, most of whose members start with 32-bit numbers.
pub type AttributeValue = [u32; 16];

pub const COOPERATIVE: u32 = 2;
pub const PRIORITY: u32 = 8;

/// Applies a launch attribute. Gives the event that it wants recorded.
pub fn apply_attribute(shape: &mut Launch, id: u32, value: &AttributeValue) -> Result<Option<Handle>> {
    match id {
        COOPERATIVE => shape.cooperative = value[0] != 0,
        4 if value[..3].iter().any(|&size| size > 1) => {
            return Err(Failure::unsupported("launching clusters of blocks"));
        }
        // These events may come as early as the kernel's start, and its end is never too early.
        7 | 12 => return Ok(Some(Handle(value[0] as usize | (value[1] as usize) << 32))),
        13 if value[0] != 0 => return Err(Failure::unsupported("a kernel node that the device can update")),
        // The others are hints, or allow an overlap that need not happen.
        0..=14 | 16 => {}
        _ => return Err(Code::InvalidValue.into()),
    }
    Ok(None)
}

/// `CUlaunchConfig`, or with a wider `Shared` `cudaLaunchConfig_t`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Config<Shared> {
    grid: [u32; 3],
    block: [u32; 3],
    shared: Shared,
    stream: Handle,
    attributes: In<Attribute>,
    attribute_count: u32,
}

pub fn shape(grid: [u32; 3], block: [u32; 3], shared: impl Into<u64>) -> Launch {
    Launch::new(grid, block).shared(shared.into().try_into().unwrap_or(u32::MAX))
}

pub fn configured<Shared>(config: In<Config<Shared>>, function: Handle, params: Arguments, extra: Arguments) -> Result
where
    Shared: Copy + Into<u64>,
{
    let config = config.get(0)?;
    let (mut shape, mut events) = (shape(config.grid, config.block, config.shared), Vec::new());
    for attribute in config.attributes.list(config.attribute_count as usize)? {
        events.extend(apply_attribute(&mut shape, attribute.id, &attribute.value)?);
    }
    launch(function, shape, config.stream, params, extra)?;
    events.into_iter().try_for_each(|event| event::record(event, config.stream))
}
