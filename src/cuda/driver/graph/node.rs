//! The parameters of nodes, as programs give and get them.

use super::with;
use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Failure, Result, ensure};
use crate::cuda::driver::copy::Transfer;
use crate::cuda::driver::fill::{Fill, FillParams};
use crate::cuda::driver::launch::{self, Arguments, AttributeValue, Call};
use crate::cuda::driver::task::{HostCall, Task};
use crate::cuda::driver::{Handle, event, pool};

/// `cudaKernelNodeParams`, and the start of `CUDA_KERNEL_NODE_PARAMS`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct KernelParams {
    function: Handle,
    grid: [u32; 3],
    block: [u32; 3],
    shared: u32,
    params: Arguments,
    extra: Arguments,
}

/// `CUDA_MEM_ALLOC_NODE_PARAMS` and `cudaMemAllocNodeParams`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct AllocationParams {
    pool: pool::Properties,
    access: [u64; 2],
    size: u64,
    address: u64,
}

/// `CUgraphNodeParams` and `cudaGraphNodeParams`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct AnyParams {
    node_type: u32,
    reserved: [u32; 3],
}

/// Reads the parameters that the two APIs lay out differently.
pub struct Dialect {
    pub kernel: fn(In<KernelParams>) -> Result<Task>,
    pub copy: fn(In<u8>) -> Result<Transfer>,
}

pub fn kernel(params: In<KernelParams>) -> Result<Task> {
    kernel_of(params.get(0)?.function, params)
}

/// The driver's newer form goes on with a library's kernel, for when it has no function.
pub fn kernel_v2(params: In<KernelParams>) -> Result<Task> {
    let function = params.get(0)?.function;
    let after = size_of::<KernelParams>() / size_of::<Handle>();
    kernel_of(if function == Handle::NULL { params.cast().get(after)? } else { function }, params)
}

fn kernel_of(function: Handle, params: In<KernelParams>) -> Result<Task> {
    let KernelParams { grid, block, shared, params, extra, .. } = params.get(0)?;
    Call::new(function, launch::shape(grid, block, shared), params, extra).map(Task::Launch)
}

pub fn fill(params: In<FillParams>) -> Result<Task> {
    Fill::task(params.get(0)?)
}

pub fn host(params: In<HostCall>) -> Result<Task> {
    Task::host(params.get(0)?)
}

pub fn wait(event: Handle) -> Result<Task> {
    event::check(event).map(Task::Wait)
}

pub fn record(event: Handle) -> Result<Task> {
    event::check(event).map(Task::Record)
}

/// Reserves the memory, and writes its address into the parameters.
pub fn allocation(params: Out<AllocationParams>) -> Result<Task> {
    let given = params.as_input().get(0)?;
    let (task, address) = pool::reserve(given.size)?;
    params.set(AllocationParams { address, ..given }).map(|()| task)
}

pub fn any(params: Out<AnyParams>, dialect: &Dialect) -> Result<Task> {
    let inner = params.at(1).as_input();
    match params.as_input().get(0)?.node_type {
        0 => (dialect.kernel)(inner.cast()),
        // Flags and a context come first, which take as much room as the type did.
        1 => (dialect.copy)(params.at(2).as_input().cast())?.task(),
        2 => fill(inner.cast()),
        3 => host(inner.cast()),
        4 => Ok(Task::Child(inner.cast().get(0)?)),
        5 => Ok(Task::Empty),
        6 => wait(inner.cast().get(0)?),
        7 => record(inner.cast().get(0)?),
        10 => allocation(params.at(1).cast()),
        11 => Ok(Task::Free(inner.cast().get(0)?)),
        8 | 9 | 12 | 13 => Err(Failure::unsupported("a graph node for a condition, a semaphore or memory operations")),
        _ => Err(Code::InvalidValue.into()),
    }
}

pub fn set(node: Handle, task: Task) -> Result {
    with(|graphs| {
        let task = graphs.owned(task)?;
        match graphs.node(node)?.task.replace_with(task)? {
            Task::Child(replaced) => graphs.destroy(replaced),
            _ => Ok(()),
        }
    })
}

/// Gives what `pick` finds in a node's task, if that is of its type.
pub fn get<T: Copy>(node: Handle, out: Out<T>, pick: impl FnOnce(&Task) -> Option<T>) -> Result {
    with(|graphs| out.set(pick(&graphs.node(node)?.task).ok_or(Code::InvalidValue)?))
}

pub fn get_copy<T: Copy + From<Transfer>>(node: Handle, out: Out<T>) -> Result {
    get(node, out, |task| if let &Task::Copy(transfer) = task { Some(transfer.into()) } else { None })
}

/// The arguments stay the node's own.
pub fn get_kernel(node: Handle, out: Out<KernelParams>) -> Result {
    with(|graphs| {
        let node = graphs.node(node)?;
        let Task::Launch(Call { handle, function, shape, params }) = &node.task else {
            return Err(Code::InvalidValue.into());
        };
        node.arguments.clear();
        node.arguments.extend(function.kernel.params().iter().map(|param| params[param.offset..].as_ptr() as u64));
        let params = In::at_address(node.arguments.as_ptr() as u64);
        let (grid, block, shared) = (shape.grid.0, shape.block.0, shape.shared);
        out.set(KernelParams { function: *handle, grid, block, shared, params, extra: In::NULL })
    })
}

pub fn get_kernel_v2(node: Handle, out: Out<KernelParams>) -> Result {
    get_kernel(node, out)?;
    out.at(1).cast().set([Handle::NULL; 2])
}

pub fn get_allocation(node: Handle, out: Out<AllocationParams>) -> Result {
    get(node, out, |task| {
        let Task::Allocate(allocation) = task else { return None };
        let pool = pool::Properties::of_device(allocation.device);
        Some(AllocationParams { pool, access: [0; 2], size: allocation.size, address: allocation.address })
    })
}

pub fn attribute(node: Handle, id: u32, out: Out<AttributeValue>) -> Result {
    with(|graphs| {
        let node = graphs.node(node)?;
        let Task::Launch(call) = &node.task else { return Err(Code::InvalidValue.into()) };
        let mut value = node.attributes.get(&id).copied().unwrap_or_default();
        value[0] = if id == launch::COOPERATIVE { call.shape.cooperative.into() } else { value[0] };
        out.set(value)
    })
}

pub fn set_attribute(node: Handle, id: u32, value: In<AttributeValue>) -> Result {
    with(|graphs| {
        let (node, value) = (graphs.node(node)?, value.get(0)?);
        let Task::Launch(call) = &mut node.task else { return Err(Code::InvalidValue.into()) };
        ensure(launch::apply_attribute(&mut call.shape, id, &value)?.is_none(), Code::InvalidValue)?;
        node.attributes.insert(id, value);
        Ok(())
    })
}
