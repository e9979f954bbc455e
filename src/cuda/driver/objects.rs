//! What the handles stand for. A handle is a number that is never used twice, so a stale one is merely unknown.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::context::Context;
use super::event::Event;
use super::function::Function;
use super::memory::Allocation;
use super::module::LoadedModule;
use super::stream::Stream;
use crate::cuda::code::{Code, Result};

/// A `CUcontext`, `CUmodule`, `CUfunction`, `CUstream` or `CUevent`.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Handle(pub usize);

impl Handle {
    pub const NULL: Self = Self(0);
    /// The primary context, which keeps its handle when it is reset.
    pub const PRIMARY: Self = Self(0x10000);

    pub fn unused() -> Self {
        // They are spaced like the pointers that programs take them for.
        static NEXT: AtomicUsize = AtomicUsize::new(Handle::PRIMARY.0 + 16);
        Self(NEXT.fetch_add(16, Relaxed))
    }
}

/// Objects of one kind, each with the context that owns it.
pub struct Table<T>(BTreeMap<Handle, (Handle, T)>);

impl<T> Table<T> {
    pub fn insert(&mut self, context: Handle, object: T) -> Handle {
        let handle = Handle::unused();
        self.0.insert(handle, (context, object));
        handle
    }

    pub fn get(&mut self, handle: Handle) -> Result<&mut T> {
        Ok(&mut self.0.get_mut(&handle).ok_or(Code::InvalidHandle)?.1)
    }

    pub fn owner(&self, handle: Handle) -> Result<Handle> {
        Ok(self.0.get(&handle).ok_or(Code::InvalidHandle)?.0)
    }

    pub fn remove(&mut self, handle: Handle) -> Result<T> {
        Ok(self.0.remove(&handle).ok_or(Code::InvalidHandle)?.1)
    }

    fn remove_owned(&mut self, context: Handle) {
        self.0.retain(|_, (owner, _)| *owner != context);
    }
}

pub struct Objects {
    /// The live ones. The primary context is here while it is active.
    pub contexts: BTreeMap<Handle, Context>,
    pub primary_retains: usize,
    pub primary_flags: u32,
    pub modules: Table<LoadedModule>,
    pub functions: Table<Arc<Function>>,
    pub streams: Table<Stream>,
    pub events: Table<Event>,
    /// By address.
    pub allocations: BTreeMap<u64, Allocation>,
}

impl Objects {
    pub fn new() -> Self {
        Self {
            contexts: BTreeMap::new(),
            primary_retains: 0,
            primary_flags: 0,
            modules: Table(BTreeMap::new()),
            functions: Table(BTreeMap::new()),
            streams: Table(BTreeMap::new()),
            events: Table(BTreeMap::new()),
            allocations: BTreeMap::new(),
        }
    }

    /// Forgets a context and all it owns. Gives the addresses to free.
    pub fn remove_context(&mut self, context: Handle) -> Vec<u64> {
        self.contexts.remove(&context);
        self.modules.remove_owned(context);
        self.functions.remove_owned(context);
        self.streams.remove_owned(context);
        self.events.remove_owned(context);
        let owned = self.allocations.extract_if(.., |_, allocation| allocation.context == context);
        owned.map(|(address, _)| address).collect()
    }
}
