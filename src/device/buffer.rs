//! Typed device memory.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;

use super::{Arg, Device, Error, Module, Result, Value};

/// An array in a device's memory. Reading or writing it first waits for the work of all streams.
///
/// ```
/// let device = ptxlab::Device::cpu()?;
/// let buffer = device.upload(&[1u32, 2, 3, 4])?;
/// buffer.write(2, &[30])?;
/// assert_eq!(buffer.to_vec()?, [1, 2, 30, 4]);
/// assert!(buffer.write(3, &[40, 50]).is_err());
/// # Ok::<(), ptxlab::Error>(())
/// ```
pub struct Buffer<T> {
    device: Device,
    address: u64,
    len: usize,
    /// The module whose variable this is; the buffer owns any other memory.
    module: Option<Module>,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    pub(super) fn zeros(device: &Device, len: usize) -> Result<Self> {
        let address = device.0.allocate((len as u64).saturating_mul(size_of::<T>() as u64))?;
        Ok(Self { device: device.clone(), address, len, module: None, element: PhantomData })
    }

    pub(super) fn variable(module: &Module, address: u64, len: usize) -> Self {
        Self { device: module.device().clone(), address, len, module: Some(module.clone()), element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device pointer to its first element, for structs and tables of pointers.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Copies `values` to the elements from `start` on.
    pub fn write(&self, start: usize, values: &[T]) -> Result<()> {
        self.device.0.write(self.locate(start, values.len())?, bytemuck::cast_slice(values))
    }

    /// Fills `values` with the elements from `start` on.
    pub fn read(&self, start: usize, values: &mut [T]) -> Result<()> {
        self.device.0.read(self.locate(start, values.len())?, bytemuck::cast_slice_mut(values))
    }

    /// A copy of all elements.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); self.len];
        self.read(0, &mut values)?;
        Ok(values)
    }

    fn locate(&self, start: usize, count: usize) -> Result<u64> {
        if start.checked_add(count).is_none_or(|end| end > self.len) {
            let len = self.len;
            return Err(Error::Invalid(format!("{count} elements from index {start} do not fit a buffer of {len}")));
        }
        Ok(self.address + (start * size_of::<T>()) as u64)
    }
}

impl<T> Arg for Buffer<T> {
    fn value(&self) -> Value<'_> {
        Value::Pointer(self.address)
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if self.module.is_none() {
            self.device.0.free(self.address);
        }
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} elements at {:#x})", self.len, self.address)
    }
}
