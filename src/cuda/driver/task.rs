//! The kinds of work. A stream runs a task in its turn or, while it is captured, makes it a node of a graph.

use std::cell::Cell;
use std::sync::Arc;

use super::copy::Transfer;
use super::fill::Fill;
use super::graph::user::UserObject;
use super::launch::Call;
use super::memory::Allocation;
use super::{Driver, Handle, event, pool};
use crate::cuda::code::{Code, Result, ensure};
use crate::device::StreamId;

thread_local! {
    static IN_HOST_FUNCTION: Cell<bool> = const { Cell::new(false) };
}

/// Runs a host function. It is refused any work of its own, which could wait for the stream that waits for it.
pub fn call_program(function: impl FnOnce()) {
    IN_HOST_FUNCTION.set(true);
    function();
    IN_HOST_FUNCTION.set(false);
}

pub fn is_in_host_function() -> bool {
    IN_HOST_FUNCTION.get()
}

/// `CUDA_HOST_NODE_PARAMS` and `cudaHostNodeParams`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct HostCall {
    pub function: Option<extern "C" fn(usize)>,
    pub data: usize,
}

#[derive(Clone)]
pub enum Task {
    Launch(Call),
    Copy(Transfer),
    Fill(Fill),
    Host(HostCall),
    /// A graph that its node owns.
    Child(Handle),
    /// An instantiated graph, and what must live until it has run.
    Sequence(Arc<[Task]>, Vec<Arc<UserObject>>),
    Empty,
    Wait(Handle),
    Record(Handle),
    /// Hands memory that a graph has reserved to the program.
    Allocate(Allocation),
    Free(u64),
}

impl Task {
    /// Its `CUgraphNodeType`.
    pub fn node_type(&self) -> u32 {
        match self {
            Self::Launch(_) => 0,
            Self::Copy(_) => 1,
            Self::Fill(_) => 2,
            Self::Host(_) => 3,
            Self::Child(_) | Self::Sequence(..) => 4,
            Self::Empty => 5,
            Self::Wait(_) => 6,
            Self::Record(_) => 7,
            Self::Allocate(_) => 10,
            Self::Free(_) => 11,
        }
    }

    /// What a drawing of a graph calls it.
    pub fn label(&self) -> &str {
        match self {
            Self::Launch(call) => call.function.kernel.name(),
            Self::Copy(_) => "MEMCPY",
            Self::Fill(_) => "MEMSET",
            Self::Host(_) => "HOST",
            Self::Child(_) | Self::Sequence(..) => "GRAPH",
            Self::Empty => "EMPTY",
            Self::Wait(_) => "EVENT_WAIT",
            Self::Record(_) => "EVENT_RECORD",
            Self::Allocate(_) => "MEM_ALLOC",
            Self::Free(_) => "MEM_FREE",
        }
    }

    /// Takes new parameters of the same type, and gives the old ones.
    pub fn replace_with(&mut self, mut new: Self) -> Result<Self> {
        ensure(self.node_type() == new.node_type(), Code::InvalidValue)?;
        if let (Self::Launch(old), Self::Launch(new)) = (&*self, &mut new) {
            new.shape.cooperative = old.shape.cooperative;
        }
        Ok(std::mem::replace(self, new))
    }

    pub fn host(call: HostCall) -> Result<Self> {
        Ok(call.function.map(|_| Self::Host(call)).ok_or(Code::InvalidValue)?)
    }

    pub fn issue(self, driver: &'static Driver, stream: StreamId) -> Result {
        match self {
            Self::Launch(call) => Ok(call.function.kernel.launch(stream, call.shape, call.params)?),
            Self::Copy(transfer) => transfer.issue(driver, stream),
            Self::Fill(fill) => fill.issue(driver, stream),
            Self::Host(HostCall { function, data }) => {
                let call = move || function.into_iter().for_each(|function| call_program(|| function(data)));
                Ok(driver.cpu.scheduler.call(stream, call)?)
            }
            Self::Child(_) => {
                let sequence = driver.objects().graphs.frozen(self)?;
                sequence.issue(driver, stream)
            }
            Self::Sequence(tasks, user_objects) => {
                tasks.iter().try_for_each(|task| task.clone().issue(driver, stream))?;
                if !user_objects.is_empty() {
                    driver.cpu.scheduler.call(stream, move || drop(user_objects))?;
                }
                Ok(())
            }
            Self::Empty => Ok(()),
            Self::Wait(event) => event::hold(event, stream),
            Self::Record(event) => event::record_on(event, stream),
            Self::Allocate(allocation) => {
                driver.objects().insert_allocation(allocation);
                Ok(())
            }
            Self::Free(address) => pool::free_on(driver, stream, address),
        }
    }
}
