//! The shape and the arguments of a launch.

use std::fmt;

/// What an H100 allows a launch.
pub mod limits {
    /// The largest grid in each dimension.
    pub const GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
    /// The largest block in each dimension.
    pub const BLOCK: [u32; 3] = [1024, 1024, 64];
    /// The most threads in a block.
    pub const THREADS: u32 = 1024;
    /// The most bytes of shared memory in a block, static and dynamic together.
    pub const SHARED_BYTES: u32 = 227 << 10;
    /// The most bytes of parameters.
    pub const PARAM_BYTES: u32 = 32764;
}

/// The size of a grid or block. It converts from a number, or an array of two or three.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dim3(pub [u32; 3]);

impl Dim3 {
    pub(super) fn count(self) -> u128 {
        self.0.into_iter().map(u128::from).product()
    }
}

impl From<u32> for Dim3 {
    fn from(x: u32) -> Self {
        Self([x, 1, 1])
    }
}

impl From<[u32; 2]> for Dim3 {
    fn from([x, y]: [u32; 2]) -> Self {
        Self([x, y, 1])
    }
}

impl From<[u32; 3]> for Dim3 {
    fn from(dimensions: [u32; 3]) -> Self {
        Self(dimensions)
    }
}

impl fmt::Display for Dim3 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.0;
        write!(f, "{x},{y},{z}")
    }
}

/// The shape of a launch: what CUDA writes between `<<<` and `>>>`.
///
/// ```
/// let launch = ptxlab::Launch::new([8, 8], 256).shared(4096);
/// assert_eq!(launch.grid.0, [8, 8, 1]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch {
    /// The blocks of the grid.
    pub grid: Dim3,
    /// The threads of a block.
    pub block: Dim3,
    /// The bytes of dynamic shared memory in a block.
    pub shared: u32,
    /// Whether the whole grid can synchronise.
    pub cooperative: bool,
}

impl Launch {
    /// A launch without dynamic shared memory.
    pub fn new(grid: impl Into<Dim3>, block: impl Into<Dim3>) -> Self {
        Self { grid: grid.into(), block: block.into(), shared: 0, cooperative: false }
    }

    /// The same with dynamic shared memory. More than 48 KiB needs no further step.
    pub fn shared(self, bytes: u32) -> Self {
        Self { shared: bytes, ..self }
    }

    /// The same as a cooperative launch, which `grid.sync()` needs. All its blocks must fit on the GPU at once.
    pub fn cooperative(self) -> Self {
        Self { cooperative: true, ..self }
    }
}

/// What a kernel can be given: a number, a `bool`, a [`Buffer`](super::Buffer), or a [`Value`].
pub trait Arg {
    /// What is passed.
    fn value(&self) -> Value<'_>;
}

/// An argument's bytes, and what they are.
///
/// A struct is passed as its bytes, padding included:
///
/// ```
/// let float3 = [1f32, 2.0, 3.0];
/// let arg = ptxlab::Value::Bytes(bytemuck::bytes_of(&float3));
/// ```
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    /// An integer, which a float parameter refuses.
    Integer(&'a [u8]),
    /// A float, which an integer parameter refuses.
    Float(&'a [u8]),
    /// A device address.
    Pointer(u64),
    /// Anything of the parameter's size.
    Bytes(&'a [u8]),
}

impl Value<'_> {
    pub(super) fn bytes(&self) -> &[u8] {
        match self {
            Self::Integer(bytes) | Self::Float(bytes) | Self::Bytes(bytes) => bytes,
            Self::Pointer(address) => bytemuck::bytes_of(address),
        }
    }

    pub(super) fn describe(&self) -> String {
        match self {
            Self::Integer(bytes) => format!("an integer of {} bits", bytes.len() * 8),
            Self::Float(bytes) => format!("a float of {} bits", bytes.len() * 8),
            Self::Pointer(_) => "a buffer".to_owned(),
            Self::Bytes(bytes) => format!("a value of {} bytes", bytes.len()),
        }
    }
}

impl Arg for Value<'_> {
    fn value(&self) -> Value<'_> {
        *self
    }
}

macro_rules! scalar_args {
    ($variant:ident: $($ty:ty),*) => {$(
        impl Arg for $ty {
            fn value(&self) -> Value<'_> {
                Value::$variant(bytemuck::bytes_of(self))
            }
        }
    )*};
}

scalar_args!(Integer: bool, u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
scalar_args!(Float: f32, f64);
