//! A client of whichever `libcuda.so.1` the loader finds.

use std::ffi::{CStr, CString};
use std::fmt::Debug;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

pub static LIBRARY: LazyLock<libloading::Library> = LazyLock::new(|| {
    // SAFETY: a CUDA driver's initialisers have no preconditions.
    unsafe { libloading::Library::new("libcuda.so.1") }.expect("libcuda.so.1")
});

/// Calls an entry point and gives its `CUresult`. The arguments' types make the signature.
macro_rules! cu {
    (@infer $argument:expr) => { _ };
    ($name:ident($($argument:expr),*)) => {{
        // SAFETY: each caller passes what cuda.h declares.
        let function = unsafe {
            $crate::client::LIBRARY.get::<extern "C" fn($(cu!(@infer $argument)),*) -> u32>(stringify!($name))
        };
        function.expect(stringify!($name))($($argument),*)
    }};
}

/// Calls an entry point that must succeed.
macro_rules! ok {
    ($($call:tt)*) => { assert_eq!(cu!($($call)*), 0, stringify!($($call)*)) };
}

/// Calls an entry point whose first parameter is its result, of the given type.
macro_rules! get {
    ($ty:ty, $name:ident($($argument:expr),*)) => {{
        let mut value = <$ty>::default();
        match cu!($name(&raw mut value $(, $argument)*)) {
            0 => Ok(value),
            code => Err(code),
        }
    }};
}

/// Any of CUDA's opaque handles.
pub type Handle = usize;
pub const NULL: Handle = 0;

/// Adds a line to the transcript.
pub fn say(what: &str, result: impl Debug) {
    println!("{what}: {result:?}");
}

/// The code alone, for results that differ from run to run.
pub fn code<T>(result: Result<T, u32>) -> u32 {
    result.err().unwrap_or(0)
}

/// Initialises the driver and makes the primary context current.
pub fn start() -> Handle {
    ok!(cuInit(0));
    let context = get!(Handle, cuDevicePrimaryCtxRetain(0)).unwrap();
    ok!(cuCtxSetCurrent(context));
    context
}

pub fn load(ptx: &str) -> Result<Handle, u32> {
    let text = CString::new(ptx).unwrap();
    get!(Handle, cuModuleLoadData(text.as_ptr()))
}

pub fn load_kernels() -> Handle {
    load(include_str!("../data/kernels.ptx")).unwrap()
}

pub fn function(module: Handle, name: &CStr) -> Handle {
    get!(Handle, cuModuleGetFunction(module, name.as_ptr())).unwrap()
}

pub fn allocate(size: usize) -> u64 {
    get!(u64, cuMemAlloc_v2(size)).unwrap()
}

pub fn upload(words: &[u32]) -> u64 {
    let address = allocate(size_of_val(words));
    ok!(cuMemcpyHtoD_v2(address, words.as_ptr(), size_of_val(words)));
    address
}

pub fn download<const N: usize>(address: u64) -> Result<[u32; N], u32> {
    let mut words = [0; N];
    match cu!(cuMemcpyDtoH_v2(words.as_mut_ptr(), address, 4 * N)) {
        0 => Ok(words),
        code => Err(code),
    }
}

/// Reads a word of pinned or managed memory.
pub fn peek(address: u64) -> u32 {
    // SAFETY: the callers pass live host-visible memory.
    unsafe { (address as *const u32).read_volatile() }
}

/// Writes a word of pinned or managed memory.
pub fn poke(address: u64, value: u32) {
    // SAFETY: as for `peek`.
    unsafe { (address as *mut u32).write_volatile(value) }
}

/// The shape of a launch. The default is one thread on the default stream.
#[derive(Clone, Copy)]
pub struct Launch {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared: u32,
    pub stream: Handle,
}

pub const ONE: Launch = Launch { grid: [1; 3], block: [1; 3], shared: 0, stream: NULL };

impl Launch {
    /// Narrower parameters take the low bytes of their value.
    pub fn run(self, function: Handle, values: &[u64]) -> u32 {
        let params: Vec<*const u64> = values.iter().map(|value| &raw const *value).collect();
        self.raw(function, if params.is_empty() { null() } else { params.as_ptr() }, null_mut())
    }

    pub fn raw(self, function: Handle, params: *const *const u64, extra: *const usize) -> u32 {
        let Launch { grid: [gx, gy, gz], block: [bx, by, bz], shared, stream } = self;
        cu!(cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, stream, params, extra))
    }
}
