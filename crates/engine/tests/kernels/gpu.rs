//! Runs cases on a real GPU.
#![allow(unsafe_code)]

use std::process::Command;
use std::sync::Arc;

use cudarc::driver::{CudaContext, DriverError, LaunchConfig, PushKernelArg};

use cudarc::nvrtc::Ptx;

use crate::case::Case;

/// Assembles a case without optimising, through files in the current folder.
pub fn unoptimized(case: &Case) -> Ptx {
    std::fs::write("case.ptx", &case.ptx).unwrap();
    let arguments = ["-O0", "-arch=sm_90", "-maxrregcount=64", "case.ptx", "-o", "case.cubin"];
    assert!(Command::new("ptxas").args(arguments).status().unwrap().success());
    Ptx::from_file("case.cubin")
}

pub struct Gpu(Arc<CudaContext>);

impl Gpu {
    pub fn open() -> Self {
        let context = CudaContext::new(0).unwrap();
        assert!(context.name().unwrap().contains("H100"), "the recordings are an H100's");
        Self(context)
    }

    pub fn run(&self, case: &Case, image: Ptx) -> Result<Vec<u64>, DriverError> {
        let kernel = self.0.load_module(image)?.load_function("test")?;
        let stream = self.0.default_stream();
        let (mut output, input) = (stream.alloc_zeros::<u64>(case.output_words)?, stream.clone_htod(&case.input[..])?);
        let config = LaunchConfig {
            grid_dim: case.grid.into(),
            block_dim: case.block.into(),
            shared_mem_bytes: case.dynamic_shared_bytes,
        };
        // SAFETY: every case's kernel takes these two buffers.
        unsafe { stream.launch_builder(&kernel).arg(&mut output).arg(&input).launch(config) }?;
        stream.clone_dtoh(&output)
    }
}
