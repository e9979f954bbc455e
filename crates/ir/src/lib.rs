//! What a kernel means, as typed SSA over a small set of primitives. Nothing here knows the host CPU.
//!
//! [`compile`] lowers a kernel and what it calls, then runs the passes. The result says for each value how it varies
//! over threads and time (its [`Shape`]), and lists the blocks in an order in which running the earliest first
//! reconverges threads.

pub mod address_space;
mod analysis;
mod function;
mod kernel;
mod lower;
mod module;
mod observe;
mod op;
mod pass;
pub mod primitive;
mod print;
mod service;
mod verify;

pub use analysis::polling::Polling;
pub use analysis::shape::Shape;
pub use function::*;
pub use kernel::*;
pub use lower::{limits, system_call};
pub use module::{Module, VariableImage};
pub use observe::{LOCAL_GAP, Observed, Observing, Probe, SharedVariable, StoreBase, Usage};
pub use op::*;
pub use primitive::Prim;
pub use service::*;

/// Lowers and optimises `module.ptx().functions[index]`, which is a kernel.
pub fn compile(module: &Module, index: usize, options: Options) -> Result<Kernel, ptxlab_ptx::Error> {
    let mut kernel = lower::kernel(module, index, options)?;
    for (number, function) in kernel.functions.iter_mut().enumerate() {
        kernel.observed.instrument(function, number == 0, options);
        pass::run(function, options, kernel.local_escapes);
        kernel.observed.analyse(function);
    }
    Ok(kernel)
}
