//! A job written with cudarc's safe API.

#[test]
fn a_kernel_from_nvrtc_sums_on_two_streams() -> Result<(), Box<dyn std::error::Error>> {
    use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};

    let source = r#"extern "C" __global__ void sum(const unsigned* x, unsigned long long* total, unsigned n) {
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) atomicAdd(total, (unsigned long long)x[i]);
    }"#;
    let context = CudaContext::new(0)?;
    let sum = context.load_module(cudarc::nvrtc::compile_ptx(source)?)?.load_function("sum")?;
    let (first, second, n) = (context.default_stream(), context.new_stream()?, 100_000u32);
    let (x, mut total) = (first.clone_htod(&(0..n).collect::<Vec<_>>())?, first.alloc_zeros::<u64>(1)?);
    for stream in [&first, &second] {
        // SAFETY: the arguments are those of the kernel.
        unsafe { stream.launch_builder(&sum).arg(&x).arg(&mut total).arg(&n).launch(LaunchConfig::for_num_elems(n)) }?;
    }
    assert_eq!(first.clone_dtoh(&total)?, [u64::from(n) * u64::from(n - 1)]);
    Ok(())
}
