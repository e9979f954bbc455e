//! Kernels, which programs name by the addresses of their host functions.

use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Result, ensure};
use crate::cuda::driver::launch::{self, Arguments};
use crate::cuda::driver::{Handle, function, library};
use crate::cuda::thread_stack::ThreadStack;
use crate::{Launch, limits};

/// `dim3`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Dim3([u32; 3]);

// What stood between `<<<` and `>>>`. Evaluating a launch's arguments may launch other kernels.
thread_local! {
    static CONFIGURATIONS: ThreadStack<(Dim3, Dim3, u64, Handle)> = const { ThreadStack::new() };
}

pub fn push_configuration(grid: Dim3, block: Dim3, shared: u64, stream: Handle) -> Result {
    CONFIGURATIONS.with(|stack| stack.push((grid, block, shared, stream)));
    Ok(())
}

pub fn pop_configuration(grid: Out<Dim3>, block: Out<Dim3>, shared: Out<u64>, stream: Out<Handle>) -> Result {
    let popped = CONFIGURATIONS.with(ThreadStack::pop).ok_or(Code::MissingConfiguration)?;
    grid.set(popped.0).and(block.set(popped.1)).and(shared.set(popped.2)).and(stream.set(popped.3))
}

/// A registered kernel's handle is that address.
pub fn handle(out: Out<Handle>, host_function: Handle) -> Result {
    ensure(library::is_kernel(host_function), Code::InvalidDeviceFunction)?;
    out.set(host_function)
}

pub fn shape(grid: Dim3, block: Dim3, shared: u64) -> Launch {
    launch::shape(grid.0, block.0, shared)
}

pub fn launch(function: Handle, shape: Launch, stream: Handle, params: Arguments) -> Result {
    ensure(function != Handle::NULL, Code::InvalidDeviceFunction)?;
    launch::launch(function, shape, stream, params, In::NULL)
}

/// CUDA 12 has a code of its own for a grid or block that no kernel could have.
pub fn launch_as_cuda_12(function: Handle, shape: Launch, stream: Handle, params: Arguments) -> Result {
    launch(function, shape, stream, params).map_err(|failure| {
        let fits =
            |sizes: [u32; 3], most: [u32; 3]| sizes.iter().zip(most).all(|(size, most)| (1..=most).contains(size));
        let is_possible = fits(shape.grid.0, limits::GRID)
            && fits(shape.block.0, limits::BLOCK)
            && shape.block.0.iter().product::<u32>() <= limits::THREADS;
        if is_possible { failure } else { failure.recode(Code::InvalidValue, Code::InvalidConfiguration) }
    })
}

/// `cudaFuncAttributes`, up to where all versions agree, by `CUfunction_attribute`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Attributes {
    sizes: [u64; 3],
    others: [i32; 13],
}

pub fn attributes(out: Out<Attributes>, function: Handle) -> Result {
    ensure(function != Handle::NULL, Code::InvalidDeviceFunction)?;
    let function = function::find(function)?;
    let value = |attribute| function.attribute(attribute).unwrap_or_default();
    let sizes = [1, 2, 3].map(|attribute| value(attribute) as u64);
    out.set(Attributes { sizes, others: [0, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 15, 14].map(value) })
}
