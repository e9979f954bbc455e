//! The functions that kept their name from CUDA 12 to 13 but changed their parameters or answers.
//!
//! Programs ask for each symbol with the version of the runtime that they were linked to, so these get a definition for
//! each. The tables call CUDA 12's form `v12_NAME`. CUDA 13's is `v13_NAME`, or one that CUDA 12 has with a suffix.

macro_rules! versioned {
    ($($name:ident => $newer:ident,)*) => {
        /// Each name, and that of its form in CUDA 13.
        const VERSIONED: &[(&str, &str)] = &[$((stringify!($name), stringify!($newer))),*];

        // A symbol can only get its version in the object that defines it, hence the jumps.
        #[cfg(libcuda)]
        #[allow(unsafe_code, reason = "Rust has no attribute for symbol versions")]
        mod symbols {
            std::arch::global_asm!(".pushsection .text", $(
                versioned!(@alias $name, "@", "12", concat!("v12_", stringify!($name))),
                versioned!(@alias $name, "@@", "13", stringify!($newer)),
            )* ".popsection");
        }
    };
    (@alias $name:ident, $at:literal, $major:literal, $target:expr) => {
        concat!(
            ".globl ", stringify!($name), $major, "; .type ", stringify!($name), $major, ", %function\n",
            stringify!($name), $major, ": ", jump!(), $target, "\n",
            ".symver ", stringify!($name), $major, ", ", stringify!($name), $at, "libcudart.so.", $major,
        )
    };
}

#[cfg(all(libcuda, target_arch = "x86_64"))]
macro_rules! jump {
    () => {
        "jmp "
    };
}

#[cfg(all(libcuda, not(target_arch = "x86_64")))]
macro_rules! jump {
    () => {
        "b "
    };
}

versioned! {
    cudaRuntimeGetVersion => v13_cudaRuntimeGetVersion,
    cudaLaunchKernel => __cudaLaunchKernel,
    cudaLaunchKernel_ptsz => __cudaLaunchKernel_ptsz,
    cudaMemAdvise => cudaMemAdvise_v2,
    cudaMemPrefetchAsync => cudaMemPrefetchAsync_v2,
    cudaMemPrefetchAsync_ptsz => cudaMemPrefetchAsync_v2_ptsz,
    cudaMemcpyBatchAsync => v13_cudaMemcpyBatchAsync,
    cudaMemcpyBatchAsync_ptsz => v13_cudaMemcpyBatchAsync_ptsz,
    cudaStreamGetCaptureInfo => cudaStreamGetCaptureInfo_v3,
    cudaStreamGetCaptureInfo_ptsz => cudaStreamGetCaptureInfo_v3_ptsz,
    cudaStreamUpdateCaptureDependencies => cudaStreamUpdateCaptureDependencies_v2,
    cudaStreamUpdateCaptureDependencies_ptsz => cudaStreamUpdateCaptureDependencies_v2_ptsz,
    cudaGraphAddNode => cudaGraphAddNode_v2,
    cudaGraphGetEdges => cudaGraphGetEdges_v2,
    cudaGraphAddDependencies => cudaGraphAddDependencies_v2,
    cudaGraphRemoveDependencies => cudaGraphRemoveDependencies_v2,
    cudaGraphNodeGetDependencies => cudaGraphNodeGetDependencies_v2,
    cudaGraphNodeGetDependentNodes => cudaGraphNodeGetDependentNodes_v2,
}

/// What our tables call the function that a runtime calls `name`.
pub fn table_name(name: &str, is_cuda_12: bool) -> String {
    match VERSIONED.iter().find(|row| row.0 == name) {
        Some(_) if is_cuda_12 => format!("v12_{name}"),
        row => row.map_or(name, |row| row.1).to_owned(),
    }
}
