//! Kernels: their attributes, and launching them.

use std::ffi::{CString, c_char};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use super::attributes::DEFAULT_SHARED_BYTES;
use super::{Handle, healthy, stream};
use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Failure, Result, ensure};
use crate::{Kernel, Launch, limits};

const MAX_DYNAMIC_SHARED: u32 = 8;
const CARVEOUT: u32 = 9;
/// PTX has no register count. With this one, registers never limit a block or the occupancy.
const REGISTERS: u32 = 32;

pub struct Function {
    kernel: Kernel,
    module: Handle,
    name: CString,
    max_dynamic_shared: AtomicI32,
    carveout: AtomicI32,
}

impl Function {
    pub fn new(kernel: Kernel, module: Handle) -> Self {
        let max_dynamic_shared = DEFAULT_SHARED_BYTES.saturating_sub(kernel.resources().shared_bytes) as i32;
        let name = CString::new(kernel.name()).unwrap_or_default();
        Self { kernel, module, name, max_dynamic_shared: max_dynamic_shared.into(), carveout: (-1).into() }
    }
}

fn find(function: Handle) -> Result<Arc<Function>> {
    healthy()?.objects().functions.get(function).cloned()
}

/// Gives a `CUfunction_attribute`.
pub fn attribute(value: Out<i32>, attribute: u32, function: Handle) -> Result {
    let function = find(function)?;
    let (kernel, tuning) = (&function.kernel, &function.kernel.function().tuning);
    value.set(match attribute {
        0 => kernel.max_threads() as i32,
        1 => kernel.resources().shared_bytes as i32,
        2 => kernel.resources().const_bytes as i32,
        3 => kernel.resources().local_bytes as i32,
        4 => tuning.maxnreg.map_or(REGISTERS, |most| most.min(REGISTERS)) as i32,
        // The architectures of the PTX and of the binary.
        5 => kernel.module().ptx().target.sm as i32,
        6 => 90,
        MAX_DYNAMIC_SHARED => function.max_dynamic_shared.load(Relaxed),
        CARVEOUT => function.carveout.load(Relaxed),
        10 => tuning.explicitcluster.into(),
        11..=13 => tuning.reqnctapercluster.map_or(0, |cluster| cluster[attribute as usize - 11] as i32),
        // The cache mode and the cluster policies are the defaults.
        7 | 14 | 15 => 0,
        16.. => return Err(Code::InvalidValue.into()),
    })
}

pub fn set_attribute(function: Handle, attribute: u32, value: i32) -> Result {
    let function = find(function)?;
    let spare_shared = limits::SHARED_BYTES.saturating_sub(function.kernel.resources().shared_bytes) as i32;
    let (setting, range) = match attribute {
        MAX_DYNAMIC_SHARED => (&function.max_dynamic_shared, 0..=spare_shared),
        CARVEOUT => (&function.carveout, -1..=100),
        11..=15 => return Err(Failure::unsupported("setting a kernel's cluster attributes")),
        _ => return Err(Code::InvalidValue.into()),
    };
    ensure(range.contains(&value), Code::InvalidValue).map(|()| setting.store(value, Relaxed))
}

/// It is only a hint.
pub fn set_cache_config(function: Handle, config: u32) -> Result {
    find(function)?;
    ensure(config <= 3, Code::InvalidValue)
}

pub fn module(module: Out<Handle>, function: Handle) -> Result {
    module.set(find(function)?.module)
}

pub fn name(name: Out<*const c_char>, function: Handle) -> Result {
    name.set(find(function)?.name.as_ptr())
}

pub fn param_info(function: Handle, index: usize, offset: Out<usize>, size: Out<usize>) -> Result {
    let function = find(function)?;
    let param = function.kernel.params().get(index).ok_or(Code::InvalidValue)?;
    size.set_optional(param.size);
    offset.set(param.offset)
}

#[allow(clippy::too_many_arguments, reason = "the signature is CUDA's")]
#[rustfmt::skip]
pub fn launch(
    function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
    shared: u32, stream: Handle, params: In<In<u8>>, extra: In<In<u8>>,
) -> Result {
    let shape = Launch::new([grid_x, grid_y, grid_z], [block_x, block_y, block_z]).shared(shared);
    submit(function, shape, stream, params, extra)
}

fn submit(function: Handle, mut shape: Launch, stream: Handle, params: In<In<u8>>, extra: In<In<u8>>) -> Result {
    let (_, stream) = stream::resolve(stream)?;
    let function = find(function)?;
    let kernel = &function.kernel;
    // NVIDIA's driver takes a block of one thread to mean the block that the kernel requires.
    if shape.block.0 == [1; 3] {
        shape.block = kernel.required_block().unwrap_or(shape.block);
    }
    let allowed = function.max_dynamic_shared.load(Relaxed) as u32;
    if shape.shared > allowed {
        let (title, shared) = (kernel.title(), shape.shared);
        return Err(Failure::Mistake(
            Code::InvalidValue,
            format!(
                "cannot launch {title}: it may have {allowed} bytes of dynamic shared memory, not {shared}; \
             raise CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES"
            ),
        ));
    }
    let mut bytes = vec![0; kernel.param_bytes()];
    if extra.is_null() {
        for (index, param) in kernel.params().iter().enumerate() {
            bytes[param.offset..][..param.size].copy_from_slice(params.get(index)?.bytes(param.size)?);
        }
    } else {
        ensure(params.is_null(), Code::InvalidValue)?;
        unpack_extra(extra, kernel, &mut bytes)?;
    }
    Ok(kernel.launch(stream, shape, bytes)?)
}

/// `extra` is a list of keys and values that gives one buffer with all parameters. As on a GPU, it may be too short.
fn unpack_extra(extra: In<In<u8>>, kernel: &Kernel, bytes: &mut [u8]) -> Result {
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
