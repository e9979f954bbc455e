//! Kernels in a context, and their attributes.

use std::ffi::{CString, c_char};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use ptxlab_binary::occupancy::{Block, occupancy};

use super::attributes::DEFAULT_SHARED_BYTES;
use super::image::{Image, Usage};
use super::{Handle, healthy, library};
use crate::Kernel;
use crate::cuda::abi::Out;
use crate::cuda::code::{Code, Failure, Result, ensure};
use crate::cuda::model::Model;

const MAX_DYNAMIC_SHARED: u32 = 8;
const CARVEOUT: u32 = 9;
/// PTX has no register count. With this one, registers never limit a block or the occupancy.
const REGISTERS: u32 = 32;

pub struct Function {
    pub kernel: Kernel,
    pub model: &'static Model,
    module: Handle,
    image: Arc<Image>,
    name: CString,
    max_dynamic_shared: AtomicI32,
    carveout: AtomicI32,
}

impl Function {
    pub fn new(kernel: Kernel, module: Handle, image: Arc<Image>, model: &'static Model) -> Self {
        let max_dynamic_shared = (DEFAULT_SHARED_BYTES.saturating_sub(kernel.resources().shared_bytes) as i32).into();
        let name = CString::new(kernel.name()).unwrap_or_default();
        Self { kernel, model, module, image, name, max_dynamic_shared, carveout: (-1).into() }
    }

    pub fn max_dynamic_shared(&self) -> u32 {
        self.max_dynamic_shared.load(Relaxed) as u32
    }

    pub fn usage(&self) -> Usage {
        let registers = self.kernel.function().tuning.maxnreg.map_or(REGISTERS, |most| most.min(REGISTERS));
        self.image.usage(self.kernel.name()).unwrap_or(Usage { registers, barriers: 1 })
    }

    /// How many blocks fit on one multiprocessor.
    pub fn resident_blocks(&self, threads: u32, dynamic_shared: u64) -> u32 {
        let Usage { registers, barriers } = self.usage();
        let shared_bytes = dynamic_shared.saturating_add(self.kernel.resources().shared_bytes.into());
        let blocks = occupancy(self.model.sm, Block { threads, registers, shared_bytes, barriers });
        blocks.filter(|_| dynamic_shared <= self.max_dynamic_shared().into()).map_or(0, |occupancy| occupancy.blocks)
    }

    /// The same with only as much of the cache given to shared memory as the program prefers.
    pub fn preferred_blocks(&self, threads: u32, dynamic_shared: u64) -> u32 {
        let blocks = self.resident_blocks(threads, dynamic_shared);
        let (Ok(percent), 1..) = (u32::try_from(self.carveout.load(Relaxed)), blocks) else { return blocks };
        let needed = self.kernel.resources().shared_bytes + dynamic_shared as u32 + self.model.reserved_shared_bytes();
        let needed = needed.next_multiple_of(if self.model.sm >= 80 { 128 } else { 256 });
        let capacity = self.model.carveout(needed.max(self.model.shared_bytes() * percent / 100));
        capacity.checked_div(needed).map_or(blocks, |fitting| fitting.min(blocks))
    }

    /// The largest block that the launch bounds and the register file allow.
    pub fn max_threads(&self) -> u32 {
        let declared = self.kernel.max_threads();
        let smaller = (1..declared.div_ceil(32)).rev().map(|warps| warps * 32);
        [declared].into_iter().chain(smaller).find(|&threads| self.resident_blocks(threads, 0) > 0).unwrap_or(declared)
    }

    /// Gives a `CUfunction_attribute`.
    pub fn attribute(&self, attribute: u32) -> Result<i32> {
        let (kernel, tuning) = (&self.kernel, &self.kernel.function().tuning);
        Ok(match attribute {
            0 => self.max_threads() as i32,
            1 => kernel.resources().shared_bytes as i32,
            2 => kernel.resources().const_bytes as i32,
            3 => kernel.resources().local_bytes as i32,
            4 => self.usage().registers as i32,
            // The architectures of the PTX and of the binary.
            5 => kernel.module().ptx().target.sm as i32,
            6 => self.model.sm as i32,
            MAX_DYNAMIC_SHARED => self.max_dynamic_shared.load(Relaxed),
            CARVEOUT => self.carveout.load(Relaxed),
            10 => tuning.explicitcluster.into(),
            11..=13 => tuning.reqnctapercluster.map_or(0, |cluster| cluster[attribute as usize - 11] as i32),
            // The cache mode and the cluster policies are the defaults.
            7 | 14 | 15 => 0,
            16.. => return Err(Code::InvalidValue.into()),
        })
    }
}

/// A library's kernel stands for its function in the current context.
pub fn find(handle: Handle) -> Result<Arc<Function>> {
    let driver = healthy()?;
    let function = if library::is_kernel(handle) { library::function_in(handle, Handle::NULL)? } else { handle };
    driver.objects().functions.get(function).cloned()
}

pub fn attribute(value: Out<i32>, attribute: u32, function: Handle) -> Result {
    value.set(find(function)?.attribute(attribute)?)
}

pub fn set_attribute(function: Handle, attribute: u32, value: i32) -> Result {
    let function = find(function)?;
    let spare_shared = function.model.block_shared_bytes().saturating_sub(function.kernel.resources().shared_bytes);
    let (setting, range) = match attribute {
        MAX_DYNAMIC_SHARED => (&function.max_dynamic_shared, 0..=spare_shared as i32),
        CARVEOUT => (&function.carveout, -1..=100),
        11..=13 => return Err(Failure::unsupported("setting a kernel's cluster size")),
        // These only widen what a cluster launch may ask for, and such a launch fails by name.
        14 | 15 => return Ok(()),
        _ => return Err(Code::InvalidValue.into()),
    };
    ensure(range.contains(&value), Code::InvalidValue).map(|()| setting.store(value, Relaxed))
}

/// It is only a hint, as is the width of the banks.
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
