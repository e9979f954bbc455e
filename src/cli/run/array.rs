//! A buffer with an element type and a shape. The device has the only copy; the host sees a chunk at a time.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use anyhow::{Context, Result};
use npyz::DType;
use ptxlab::{Buffer, Device};

use super::number::Type;

const CHUNK_BYTES: usize = 256 << 10;

#[derive(Clone)]
pub enum Element {
    Number(&'static Type),
    /// A record or another NumPy type that we only pass through, and its size.
    Opaque(DType, usize),
}

impl Element {
    pub fn size(&self) -> usize {
        match self {
            Self::Number(ty) => ty.size,
            Self::Opaque(_, size) => *size,
        }
    }

    /// The bytes of an array of this shape.
    pub fn total(&self, shape: &[u64]) -> Result<usize> {
        let bytes = shape.iter().try_fold(self.size(), |bytes, &size| bytes.checked_mul(size.try_into().ok()?));
        bytes.context("the shape is too large")
    }
}

/// Little-endian, in C order.
pub struct Array {
    pub element: Element,
    pub shape: Vec<u64>,
    pub buffer: Buffer<u8>,
}

impl Array {
    pub fn zeros(device: &Device, element: Element, shape: Vec<u64>) -> Result<Self> {
        Ok(Self { buffer: device.zeros(element.total(&shape)?)?, element, shape })
    }

    pub fn len(&self) -> usize {
        self.buffer.len() / self.element.size()
    }

    /// Sets all elements, from chunks that `produce` fills in order.
    pub fn write_chunks(&self, mut produce: impl FnMut(&mut [u8]) -> Result<()>) -> Result<()> {
        self.for_chunks(|start, chunk| {
            produce(chunk)?;
            Ok(self.buffer.write(start, chunk)?)
        })
    }

    pub fn read_chunks(&self, mut consume: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.for_chunks(|start, chunk| {
            self.buffer.read(start, chunk)?;
            consume(chunk)
        })
    }

    pub fn read(&self, elements: Range<usize>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; elements.len() * self.element.size()];
        self.buffer.read(elements.start * self.element.size(), &mut bytes)?;
        Ok(bytes)
    }

    /// Tells whether the contents have changed, without a second copy of them.
    pub fn fingerprint(&self) -> Result<u64> {
        let mut hasher = foldhash::quality::FixedState::default().build_hasher();
        self.read_chunks(|chunk| {
            hasher.write(chunk);
            Ok(())
        })?;
        Ok(hasher.finish())
    }

    /// A chunk holds whole elements.
    fn for_chunks(&self, mut visit: impl FnMut(usize, &mut [u8]) -> Result<()>) -> Result<()> {
        let (step, total) = (CHUNK_BYTES.next_multiple_of(self.element.size()), self.buffer.len());
        let mut chunk = vec![0; step.min(total)];
        (0..total).step_by(step).try_for_each(|start| visit(start, &mut chunk[..step.min(total - start)]))
    }
}
