//! The attributes of a device. Those that do not depend on the model are as an H100 80GB HBM3 gives them.

use crate::cuda::model::Model;
use crate::limits;

/// The shared memory that a block gets unless the program asks for more.
pub const DEFAULT_SHARED_BYTES: u32 = 48 << 10;

/// The value of a `CUdevice_attribute`.
pub fn value(model: &Model, device: i32, attribute: u32) -> Option<i32> {
    Some(match attribute {
        1 => limits::THREADS as i32,                 // max threads per block
        2 => limits::BLOCK[0] as i32,                // max block dim x
        3 => limits::BLOCK[1] as i32,                // max block dim y
        4 => limits::BLOCK[2] as i32,                // max block dim z
        5 => limits::GRID[0] as i32,                 // max grid dim x
        6 => limits::GRID[1] as i32,                 // max grid dim y
        7 => limits::GRID[2] as i32,                 // max grid dim z
        8 => DEFAULT_SHARED_BYTES as i32,            // max shared memory per block
        9 => 65536,                                  // total constant memory
        10 => 32,                                    // warp size
        11 => 2147483647,                            // max pitch
        12 => 65536,                                 // max registers per block
        13 => model.clock_khz,                       // clock rate
        14 => 512,                                   // texture alignment
        15 => 1,                                     // gpu overlap
        16 => model.multiprocessors,                 // multiprocessor count
        19 => 1,                                     // can map host memory
        21 => 131072,                                // maximum texture1d width
        22 => 131072,                                // maximum texture2d width
        23 => 65536,                                 // maximum texture2d height
        24 => 16384,                                 // maximum texture3d width
        25 => 16384,                                 // maximum texture3d height
        26 => 16384,                                 // maximum texture3d depth
        27 => 32768,                                 // maximum texture2d layered width
        28 => 32768,                                 // maximum texture2d layered height
        29 => 2048,                                  // maximum texture2d layered layers
        30 => 512,                                   // surface alignment
        31 => 1,                                     // concurrent kernels
        32 => 1,                                     // ecc enabled
        33 => device,                                // pci bus id
        36 => model.memory_clock_khz,                // memory clock rate
        37 => model.bus_bits,                        // global memory bus width
        38 => model.l2_bytes,                        // l2 cache size
        39 => model.resident_threads(),              // max threads per multiprocessor
        40 => 3,                                     // async engine count
        41 => 1,                                     // unified addressing
        42 => 32768,                                 // maximum texture1d layered width
        43 => 2048,                                  // maximum texture1d layered layers
        44 => 1,                                     // can tex2d gather
        45 => 32768,                                 // maximum texture2d gather width
        46 => 32768,                                 // maximum texture2d gather height
        47 => 8192,                                  // maximum texture3d width alternate
        48 => 8192,                                  // maximum texture3d height alternate
        49 => 32768,                                 // maximum texture3d depth alternate
        51 => 32,                                    // texture pitch alignment
        52 => 32768,                                 // maximum texturecubemap width
        53 => 32768,                                 // maximum texturecubemap layered width
        54 => 2046,                                  // maximum texturecubemap layered layers
        55 => 32768,                                 // maximum surface1d width
        56 => 131072,                                // maximum surface2d width
        57 => 65536,                                 // maximum surface2d height
        58 => 16384,                                 // maximum surface3d width
        59 => 16384,                                 // maximum surface3d height
        60 => 16384,                                 // maximum surface3d depth
        61 => 32768,                                 // maximum surface1d layered width
        62 => 2048,                                  // maximum surface1d layered layers
        63 => 32768,                                 // maximum surface2d layered width
        64 => 32768,                                 // maximum surface2d layered height
        65 => 2048,                                  // maximum surface2d layered layers
        66 => 32768,                                 // maximum surfacecubemap width
        67 => 32768,                                 // maximum surfacecubemap layered width
        68 => 2046,                                  // maximum surfacecubemap layered layers
        69 => 268435456,                             // maximum texture1d linear width
        70 => 131072,                                // maximum texture2d linear width
        71 => 65000,                                 // maximum texture2d linear height
        72 => 2097120,                               // maximum texture2d linear pitch
        73 => 32768,                                 // maximum texture2d mipmapped width
        74 => 32768,                                 // maximum texture2d mipmapped height
        75 => model.sm as i32 / 10,                  // compute capability major
        76 => model.sm as i32 % 10,                  // compute capability minor
        77 => 32768,                                 // maximum texture1d mipmapped width
        78 => 1,                                     // stream priorities supported
        79 => 1,                                     // global l1 cache supported
        80 => 1,                                     // local l1 cache supported
        81 => model.shared_bytes() as i32,           // max shared memory per multiprocessor
        82 => 65536,                                 // max registers per multiprocessor
        83 => 1,                                     // managed memory
        87 => model.double_ratio,                    // single to double precision perf ratio
        89 => 1,                                     // concurrent managed access
        90 => 1,                                     // compute preemption supported
        91 => 1,                                     // can use host pointer for registered mem
        95 => 1,                                     // cooperative launch
        97 => model.block_shared_bytes() as i32,     // max shared memory per block optin
        99 => 1,                                     // host register supported
        106 => model.resident_blocks(),              // max blocks per multiprocessor
        108 => model.persisting_l2_bytes(),          // max persisting l2 cache size
        109 => i32::from(model.sm >= 80) << 27,      // max access policy window size
        111 => model.reserved_shared_bytes() as i32, // reserved shared memory per block
        115 => 1,                                    // memory pools supported
        126 => {
            if model.sm >= 90 {
                4
            } else {
                1
            }
        } // mem sync domain count
        131 => -1,                                   // numa id
        139 => model.pci_id << 16 | 0x10de,          // gpu pci device id
        142 => 1,                                    // host numa memory pools supported
        144 => 1,                                    // host memory pools supported
        0 | 148.. => return None,
        // These are 0 on an H100, or describe its slot, or announce entry points that we lack.
        _ => 0,
    })
}
