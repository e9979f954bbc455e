//! `cudaDeviceProp`, which is the device's attributes in a row.

use crate::cuda::abi::Out;
use crate::cuda::code::Result;
use crate::cuda::driver::device;

/// Fields, by their `CUdevice_attribute`s.
enum Fields {
    Ints(&'static [u32]),
    /// Each is a `size_t`.
    Sizes(&'static [u32]),
    /// CUDA 13 dropped these.
    Ints12(&'static [u32]),
    Ints13(&'static [u32]),
}
use Fields::{Ints, Ints12, Ints13, Sizes};

/// What follows `totalGlobalMem`. Each comment names the first field of its line.
#[rustfmt::skip]
const LAYOUT: &[Fields] = &[
    Sizes(&[8]), Ints(&[12, 10]), Sizes(&[11]),                             // sharedMemPerBlock
    Ints(&[1, 2, 3, 4, 5, 6, 7]), Ints12(&[13]),                            // maxThreadsPerBlock
    Sizes(&[9]), Ints(&[75, 76]), Sizes(&[14, 51]), Ints12(&[15]),          // totalConstMem
    Ints(&[16]), Ints12(&[17]), Ints(&[18, 19]), Ints12(&[20]),             // multiProcessorCount
    Ints(&[21, 77]), Ints12(&[69]),                                         // maxTexture1D
    Ints(&[22, 23, 73, 74, 70, 71, 72, 45, 46]),                            // maxTexture2D
    Ints(&[24, 25, 26, 47, 48, 49, 52, 42, 43, 27, 28, 29, 53, 54]),        // maxTexture3D
    Ints(&[55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68]),        // maxSurface1D
    Sizes(&[30]), Ints(&[31, 32, 33, 34, 50, 35, 40, 41]), Ints12(&[36]),   // surfaceAlignment
    Ints(&[37, 38, 108, 39, 78, 79, 80]),                                   // memoryBusWidth
    Sizes(&[81]), Ints(&[82, 83, 84, 85, 86]), Ints12(&[87]),               // sharedMemPerMultiprocessor
    Ints(&[88, 89, 90, 91, 95]), Ints12(&[96]),                             // pageableMemoryAccess
    Sizes(&[97]), Ints(&[100, 101, 106, 109]),                              // sharedMemPerBlockOptin
    Sizes(&[111]), Ints(&[99, 112, 113, 114]),                              // reservedSharedMemPerBlock
    Ints(&[115, 116, 117, 118, 119, 121, 125, 120, 129]),                   // memoryPoolsSupported
    Ints13(&[130, 131, 133, 134, 139, 140, 143]),                           // deviceNumaConfig
];

const NAME_BYTES: usize = 256;
/// After the name, the UUID, the LUID and its mask.
const TOTAL_MEMORY: usize = 288;

pub fn write(mut out: Out<u8>, device: i32, is_cuda_12: bool) -> Result {
    device::check(device)?;
    out.bytes(if is_cuda_12 { 1032 } else { 1008 })?.fill(0);
    device::name(out, NAME_BYTES as i32, device)?;
    device::uuid(out.at(NAME_BYTES).cast(), device)?;
    device::total_memory(out.at(TOTAL_MEMORY).cast(), device)?;
    let mut offset = TOTAL_MEMORY + 8;
    for fields in LAYOUT {
        let (attributes, size) = match *fields {
            Ints12(_) if !is_cuda_12 => continue,
            Ints13(_) if is_cuda_12 => continue,
            Ints(attributes) | Ints12(attributes) | Ints13(attributes) => (attributes, 4),
            Sizes(attributes) => (attributes, 8),
        };
        for &attribute in attributes {
            offset = offset.next_multiple_of(size);
            // The upper half of a size stays zero.
            device::attribute(out.at(offset).cast(), attribute, device)?;
            offset += size;
        }
    }
    Ok(())
}
