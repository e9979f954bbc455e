//! Host memory that kernels can address. Kernels may race on it, so no Rust reference to its bytes is ever formed.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use bytemuck::Pod;
use memmap2::{MmapMut, MmapOptions, MmapRaw};
use portable_atomic::{AtomicU16, AtomicU32, AtomicU64, AtomicU128};
use ptxlab_ptx::Space;

/// From this size on, memory comes straight from the system, in huge pages where it has them.
const HUGE_PAGE: usize = 2 << 20;
/// Unused bytes after each region, so that a short overrun faults rather than lands in a neighbour.
const GAP: usize = 256;

/// Keeps zeroed bytes allocated.
enum Backing {
    Heap(NonNull<u8>, Layout),
    Mapped(MmapRaw),
}

// SAFETY: it only owns the bytes, which any thread may free.
unsafe impl Send for Backing {}
// SAFETY: a shared `Backing` gives nothing but the address.
unsafe impl Sync for Backing {}

impl Backing {
    fn new(size: usize) -> Option<Self> {
        if size < HUGE_PAGE {
            let layout = Layout::from_size_align(size, 1).ok()?;
            // SAFETY: the size includes the gap, so it is not zero.
            return NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).map(|start| Self::Heap(start, layout));
        }
        let map = MmapMut::map_anon(size).ok()?;
        #[cfg(target_os = "linux")]
        map.advise(memmap2::Advice::HugePage).ok();
        Some(Self::Mapped(map.into()))
    }

    fn start(&self) -> *mut u8 {
        match self {
            Self::Heap(start, _) => start.as_ptr(),
            Self::Mapped(map) => map.as_mut_ptr(),
        }
    }
}

impl Drop for Backing {
    fn drop(&mut self) {
        if let Self::Heap(start, layout) = *self {
            // SAFETY: `new` allocated it with this layout.
            unsafe { alloc::dealloc(start.as_ptr(), layout) };
        }
    }
}

/// A range of generic addresses, and the host memory behind it.
#[derive(Clone)]
pub struct Region {
    start: u64,
    size: u64,
    /// The host address of `start`. The two are equally aligned, up to the widest access.
    host: usize,
    space: Space,
    _backing: Option<Arc<Backing>>,
}

impl Default for Region {
    fn default() -> Self {
        Self { start: 0, size: 0, host: 0, space: Space::Global, _backing: None }
    }
}

impl Region {
    /// Zeroed global memory. `align` is a power of two, at least 16.
    pub fn allocate(size: u64, align: u64) -> Option<Self> {
        let backing = Backing::new(usize::try_from(size.checked_add(align)?).ok()?.checked_add(GAP)?)?;
        let host = backing.start().expose_provenance().next_multiple_of(align as usize);
        Some(Self { start: host as u64, size, host, space: Space::Global, _backing: Some(Arc::new(backing)) })
    }

    /// The same, far from all other memory, so that even a long overrun hits nothing. The gaps take only addresses.
    pub fn allocate_apart(size: u64, align: u64) -> Option<Self> {
        let gap = usize::try_from(size).ok()?.clamp(1 << 16, 1 << 26);
        let map =
            MmapOptions::new().len(usize::try_from(size + align).ok()? + 2 * gap).no_reserve_swap().map_anon().ok()?;
        #[cfg(target_os = "linux")]
        map.advise(if gap < HUGE_PAGE { memmap2::Advice::NoHugePage } else { memmap2::Advice::HugePage }).ok();
        let backing = Backing::Mapped(map.into());
        let host = (backing.start().expose_provenance() + gap).next_multiple_of(align as usize);
        Some(Self { start: host as u64, size, host, space: Space::Global, _backing: Some(Arc::new(backing)) })
    }

    /// Gives the memory back to the system, but keeps its addresses from being used again.
    pub fn discard(&self) {
        #[cfg(unix)]
        if let Some(Backing::Mapped(map)) = self._backing.as_deref() {
            // SAFETY: the bytes stay mapped and read as zero, and no reference to them exists.
            unsafe { map.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) }.ok();
        }
    }

    /// Global memory that the host owns.
    ///
    /// # Safety
    /// The bytes must be valid for as long as a clone of the region is used.
    pub unsafe fn borrow(start: u64, size: u64) -> Self {
        Self { start, size, host: start as usize, ..Self::default() }
    }

    /// The same memory at the start of a space's window.
    pub fn seen_at(self, start: u64, space: Space) -> Self {
        Self { start, space, ..self }
    }

    pub fn start(&self) -> u64 {
        self.start
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    #[inline(always)]
    pub fn space(&self) -> Space {
        self.space
    }

    pub fn holds(&self, address: u64) -> bool {
        address.wrapping_sub(self.start) < self.size
    }

    /// The `size` bytes from `address`, if all are in the region.
    #[inline(always)]
    pub fn window(&self, address: u64, size: u64) -> Option<Window<'_>> {
        let offset = address.wrapping_sub(self.start);
        let inside = offset <= self.size && size <= self.size - offset;
        let start = ptr::with_exposed_provenance_mut(self.host.wrapping_add(offset as usize));
        inside.then_some(Window { start, size: size as usize, _region: PhantomData })
    }
}

/// Bytes that are known to lie in a live region.
#[derive(Clone, Copy)]
pub struct Window<'r> {
    start: *mut u8,
    size: usize,
    _region: PhantomData<&'r Region>,
}

impl Window<'_> {
    /// The first byte, for those who keep within `size` themselves.
    #[inline(always)]
    pub fn start(self) -> *mut u8 {
        self.start
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        self.size
    }

    #[inline(always)]
    fn at<T>(self, offset: usize) -> *mut T {
        let place = self.start.wrapping_add(offset).cast::<T>();
        assert!(offset < self.size && size_of::<T>() <= self.size - offset && place.is_aligned());
        place
    }

    #[inline(always)]
    pub fn read<T: Pod>(self, offset: usize) -> T {
        // SAFETY: `at` checks the place.
        unsafe { self.at::<T>(offset).read() }
    }

    #[inline(always)]
    pub fn write<T: Pod>(self, offset: usize, value: T) {
        // SAFETY: `at` checks the place.
        unsafe { self.at::<T>(offset).write(value) }
    }

    pub fn read_bytes(self, into: &mut [u8]) {
        assert!(into.len() <= self.size);
        // SAFETY: both ranges are valid. They may overlap, if the host passed pinned memory.
        unsafe { ptr::copy(self.start, into.as_mut_ptr(), into.len()) }
    }

    pub fn write_bytes(self, offset: usize, from: &[u8]) {
        assert!(offset <= self.size && from.len() <= self.size - offset);
        // SAFETY: as in `read_bytes`.
        unsafe { ptr::copy(from.as_ptr(), self.start.add(offset), from.len()) }
    }

    pub fn copy_from(self, from: Self) {
        // SAFETY: both windows are valid for the length.
        unsafe { ptr::copy(from.start, self.start, self.size.min(from.size)) }
    }
}

/// An integer that can be updated atomically in a window.
pub trait AtomicCell: Pod + PartialEq {
    /// Replaces the value with `update` of it, which may be called several times. Says whether the value changed.
    fn update(window: Window, offset: usize, update: impl FnMut(Self) -> Self) -> bool;
}

macro_rules! cells {
    ($($int:ty: $atomic:ty),*) => {$(
        impl AtomicCell for $int {
            #[inline(always)]
            fn update(window: Window, offset: usize, mut update: impl FnMut(Self) -> Self) -> bool {
                // SAFETY: `at` checks the place, and an atomic is the one kind of reference that others may write under.
                let atomic = unsafe { &*window.at::<$atomic>(offset) };
                let mut old = atomic.load(Acquire);
                loop {
                    let new = update(old);
                    if new == old {
                        return false;
                    }
                    match atomic.compare_exchange_weak(old, new, AcqRel, Acquire) {
                        Ok(_) => return true,
                        Err(current) => old = current,
                    }
                }
            }
        }
    )*};
}
cells!(u16: AtomicU16, u32: AtomicU32, u64: AtomicU64, u128: AtomicU128);
