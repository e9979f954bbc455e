//! What the handles stand for. A handle is a number that is never used twice, so a stale one is merely unknown.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::capture::Captures;
use super::context::{Context, Primary};
use super::event::Event;
use super::function::Function;
use super::graph::Graphs;
use super::link::Linker;
use super::memory::Allocation;
use super::module::LoadedModule;
use super::pool::{Choice, Pool, Source};
use super::stream::Stream;
use crate::cuda::code::{Code, Result};
use crate::cuda::settings::MAX_DEVICES;
use crate::cuda::texture::array::Array;
use crate::cuda::texture::object::Object;

/// Any of CUDA's opaque handles, such as a `CUcontext` or a `cudaStream_t`.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Handle(pub usize);

impl Handle {
    pub const NULL: Self = Self(0);
    /// Above all addresses, because a registered kernel's handle is the address of its host function.
    const FIRST: usize = 1 << 48;
    /// They are spaced like the pointers that programs take them for.
    const STEP: usize = 16;

    /// A device's primary context, which keeps its handle when it is reset.
    pub fn primary(device: i32) -> Self {
        Self(Self::FIRST + device as usize * Self::STEP)
    }

    /// The device whose primary context this is.
    pub fn primary_of(self) -> Option<i32> {
        let device = self.0.checked_sub(Self::FIRST)? / Self::STEP;
        (device < MAX_DEVICES as usize && self.0.is_multiple_of(Self::STEP)).then_some(device as i32)
    }

    pub fn unused() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(Handle::FIRST + MAX_DEVICES as usize * Handle::STEP);
        Self(NEXT.fetch_add(Self::STEP, Relaxed))
    }
}

/// Objects of one kind, each with the context that owns it, or null.
pub struct Table<T>(BTreeMap<Handle, (Handle, T)>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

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

/// What each device has for itself.
#[derive(Clone, Copy, Default)]
pub struct DeviceState {
    pub primary: Primary,
    /// The bytes of device memory that the program has allocated.
    pub used: u64,
}

#[derive(Default)]
pub struct Objects {
    pub devices: [DeviceState; MAX_DEVICES as usize],
    /// The live ones. A primary context is here while it is active.
    pub contexts: BTreeMap<Handle, Context>,
    pub modules: Table<LoadedModule>,
    pub functions: Table<Arc<Function>>,
    pub linkers: Table<Linker>,
    pub streams: Table<Stream>,
    pub events: Table<Event>,
    pub pools: Table<Pool>,
    pub pool_choices: BTreeMap<Source, Choice>,
    pub arrays: Table<Array>,
    /// Texture and surface objects, by the handle that kernels use.
    pub textures: BTreeMap<u64, Object>,
    pub graphs: Graphs,
    pub captures: Captures,
    /// By address.
    pub allocations: BTreeMap<u64, Allocation>,
}

impl Objects {
    /// Forgets a context and all it owns. Gives the allocations to release.
    pub fn remove_context(&mut self, context: Handle) -> Vec<Allocation> {
        self.contexts.remove(&context);
        self.modules.remove_owned(context);
        self.functions.remove_owned(context);
        self.linkers.remove_owned(context);
        self.streams.remove_owned(context);
        self.events.remove_owned(context);
        self.arrays.remove_owned(context);
        self.textures.retain(|_, texture| texture.context != context);
        let owned = self.allocations.iter().filter(|(_, allocation)| allocation.context == context);
        let addresses: Vec<u64> = owned.map(|(&address, _)| address).collect();
        addresses.into_iter().filter_map(|address| self.remove_allocation(address)).collect()
    }
}
