//! The entry points that only the Runtime API has. Those that start with `__` are called by the code that nvcc writes.

use std::ffi::{CStr, c_char};

use super::copy::{Copy3d, Extent, PeerCopy3d, Pitched};
use super::kernel::{Attributes, Dim3};
use super::memory::PointerAttributes;
use super::{bare, copy, device, errors, in_context, initialised, kernel, last_error, memory, properties};
use crate::cuda::abi::{In, Out};
use crate::cuda::driver::fill::Fill;
use crate::cuda::driver::launch::{self, Arguments, Config};
use crate::cuda::driver::{self, Handle, VERSION, context, event, library, lookup, stream};
use crate::cuda::report::boundary;

/// For a body that cannot fail or panic.
fn plain<T>(_: &str, body: impl FnOnce() -> T) -> T {
    body()
}

fn text(_: &str, body: impl FnOnce() -> &'static CStr) -> *const c_char {
    body().as_ptr()
}

entry_points! {
    PLAIN: plain => usize;
    __cudaRegisterFatBinary(fatbin: In<u8>) = library::register(fatbin).0;
    // Loading gives the host its pointers to `__managed__` variables.
    __cudaInitModule(library: Handle)
        = (in_context("__cudaInitModule", || library::current_module(library).map(drop)) == 0).into();
    cudaGetLastError() = last_error(true) as usize;
    cudaPeekAtLastError() = last_error(false) as usize;
}

entry_points! {
    TEXTS: text => *const c_char;
    cudaGetErrorName(code: u32) => errors::name;
    cudaGetErrorString(code: u32) => errors::description;
}

entry_points! {
    REGISTRATION: boundary => u32;
    __cudaRegisterFunction(library: Handle, host_function: Handle, _name: In<u8>, name: In<u8>)
        = library::register_kernel(library, host_function, name);
    __cudaRegisterVar(library: Handle, host_variable: Handle, _name: In<u8>, name: In<u8>)
        = library::register_variable(library, host_variable, name);
    __cudaRegisterManagedVar(library: Handle, pointer: Handle, _name: In<u8>, name: In<u8>)
        = library::register_managed(library, pointer, name);
    // It is where NVIDIA's runtime may load the code, which we do on first use.
    __cudaRegisterFatBinaryEnd() = Ok(());
    __cudaUnregisterFatBinary(library: Handle) => library::unregister;
}

entry_points! {
    BARE: bare => u32;
    __cudaPushCallConfiguration(grid: Dim3, block: Dim3, shared: u64, stream: Handle) => kernel::push_configuration;
    __cudaPopCallConfiguration(grid: Out<Dim3>, block: Out<Dim3>, shared: Out<u64>, stream: Out<Handle>)
        => kernel::pop_configuration;
    __cudaGetKernel(out: Out<Handle>, host_function: Handle) => kernel::handle;
    cudaGetKernel(out: Out<Handle>, host_function: Handle) => kernel::handle;
    cudaDriverGetVersion(version: Out<i32>) => driver::device::driver_version;
    v12_cudaRuntimeGetVersion(version: Out<i32>) = version.set(12090);
    v13_cudaRuntimeGetVersion(version: Out<i32>) = version.set(VERSION);
}

entry_points! {
    INITIALISED: initialised => u32;
    cudaGetDeviceCount(count: Out<i32>) => driver::device::count;
    cudaGetDevice(out: Out<i32>) = out.set(device::current());
    cudaSetDevice(device: i32) => device::select;
    cudaSetValidDevices(devices: In<i32>, count: i32) => device::prefer;
    cudaInitDevice(device: i32, device_flags: u32, flags: u32) => device::initialise;
    // All devices are alike.
    cudaChooseDevice(out: Out<i32>) = out.set(0);
    cudaSetDeviceFlags(flags: u32) = context::set_primary_flags(device::current(), flags);
    cudaDeviceReset() = context::reset_primary(device::current());
    cudaThreadExit() = context::reset_primary(device::current());
    cudaGetDeviceProperties(out: Out<u8>, device: i32) = properties::write(out, device, false);
    cudaGetDeviceProperties_v2(out: Out<u8>, device: i32) = properties::write(out, device, true);
    cudaDeviceGetAttribute(value: Out<i32>, attribute: u32, device: i32) => driver::device::attribute;
    cudaDeviceGetPCIBusId(id: Out<u8>, capacity: i32, device: i32) => driver::device::pci_bus_id;
    cudaDeviceGetByPCIBusId(out: Out<i32>, id: In<u8>) => driver::device::by_pci_bus_id;
    cudaDeviceCanAccessPeer(can: Out<i32>, device: i32, peer: i32) => driver::device::can_access_peer;
    cudaDeviceGetP2PAttribute(value: Out<i32>, attribute: u32, device: i32, peer: i32)
        => driver::device::peer_attribute;
    cudaPointerGetAttributes(out: Out<PointerAttributes>, address: u64) => memory::pointer_attributes;
    cudaGetDriverEntryPoint(name: In<u8>, out: Out<*const ()>, flags: u64, status: Out<u32>) + _ptsz
        = lookup::address_with_status(name, out, VERSION, flags, status);
    cudaGetDriverEntryPointByVersion(name: In<u8>, out: Out<*const ()>, version: i32, flags: u64, status: Out<u32>)
        + _ptsz => lookup::address_with_status;
}

entry_points! {
    IN_CONTEXT: in_context => u32;
    cudaGetDeviceFlags(out: Out<u32>) => device::flags;
    cudaDeviceEnablePeerAccess(peer: i32, flags: u32) => device::enable_peer;
    cudaDeviceDisablePeerAccess(peer: i32) => device::disable_peer;
    cudaThreadSynchronize() => context::synchronize_current;
    cudaThreadGetLimit(value: Out<usize>, limit: u32) => context::limit;
    cudaThreadSetLimit(limit: u32, value: usize) => context::set_limit;
    cudaThreadGetCacheConfig(config: Out<u32>) => context::cache_config;
    cudaThreadSetCacheConfig(config: u32) => context::set_cache_config;
    cudaStreamCreate(out: Out<Handle>) = stream::create(out, 0, 0);
    cudaEventCreate(out: Out<Handle>) = event::create(out, 0);

    __cudaLaunchKernel(function: Handle, grid: Dim3, block: Dim3, params: Arguments, shared: u64, stream: Handle)
        + _ptsz = kernel::launch(function, kernel::shape(grid, block, shared), stream, params);
    v12_cudaLaunchKernel(function: Handle, grid: Dim3, block: Dim3, params: Arguments, shared: u64, stream: Handle)
        + _ptsz = kernel::launch_as_cuda_12(function, kernel::shape(grid, block, shared), stream, params);
    cudaLaunchCooperativeKernel(
        function: Handle, grid: Dim3, block: Dim3, params: Arguments, shared: u64, stream: Handle
    ) + _ptsz = kernel::launch(function, kernel::shape(grid, block, shared).cooperative(), stream, params);
    cudaLaunchKernelExC(config: In<Config<u64>>, function: Handle, params: Arguments) + _ptsz
        = launch::configured(config, function, params, In::NULL);
    cudaFuncGetAttributes(out: Out<Attributes>, function: Handle) => kernel::attributes;
    cudaKernelSetAttributeForDevice(kernel: Handle, attribute: u32, value: i32, device: i32)
        = library::set_kernel_attribute(attribute, value, kernel, device);

    cudaMalloc(out: Out<u64>, size: u64) = memory::or_null(out, size, driver::memory::allocate);
    cudaMallocManaged(out: Out<u64>, size: u64, attach: u32)
        = memory::or_null(out, size, |out, size| driver::memory::allocate_managed(out, size, attach));
    // NVIDIA's runtime does not pass on the flag for portable memory, which all pinned memory is.
    cudaHostAlloc(out: Out<u64>, size: u64, flags: u32) = driver::memory::allocate_pinned(out, size, flags & !1);
    cudaMallocPitch(out: Out<u64>, pitch: Out<u64>, width: u64, height: u64) => memory::allocate_rows;
    cudaMalloc3D(out: Out<Pitched>, extent: Extent) => memory::allocate_box;
    cudaGetSymbolAddress(out: Out<u64>, symbol: Handle) = out.set(memory::symbol(symbol)?.0);
    cudaGetSymbolSize(out: Out<u64>, symbol: Handle) = out.set(memory::symbol(symbol)?.1);

    cudaMemcpy(to: u64, from: u64, size: u64, kind: u32) + _ptds = copy::linear(to, from, size, kind)?.submit(None);
    cudaMemcpyAsync(to: u64, from: u64, size: u64, kind: u32, stream: Handle) + _ptsz
        = copy::linear(to, from, size, kind)?.submit(Some(stream));
    cudaMemcpyToSymbol(to: Handle, from: u64, size: u64, offset: u64, kind: u32) + _ptds
        = copy::to_symbol(to, from, size, offset, kind)?.submit(None);
    cudaMemcpyToSymbolAsync(to: Handle, from: u64, size: u64, offset: u64, kind: u32, stream: Handle) + _ptsz
        = copy::to_symbol(to, from, size, offset, kind)?.submit(Some(stream));
    cudaMemcpyFromSymbol(to: u64, from: Handle, size: u64, offset: u64, kind: u32) + _ptds
        = copy::from_symbol(to, from, size, offset, kind)?.submit(None);
    cudaMemcpyFromSymbolAsync(to: u64, from: Handle, size: u64, offset: u64, kind: u32, stream: Handle) + _ptsz
        = copy::from_symbol(to, from, size, offset, kind)?.submit(Some(stream));
    cudaMemcpy2D(to: u64, to_pitch: u64, from: u64, from_pitch: u64, width: u64, height: u64, kind: u32) + _ptds
        = copy::rows([to, to_pitch], [from, from_pitch], width, height, kind)?.submit(None);
    cudaMemcpy2DAsync(
        to: u64, to_pitch: u64, from: u64, from_pitch: u64, width: u64, height: u64, kind: u32, stream: Handle
    ) + _ptsz = copy::rows([to, to_pitch], [from, from_pitch], width, height, kind)?.submit(Some(stream));
    cudaMemcpy3D(params: In<Copy3d>) + _ptds = copy::boxed(params)?.submit(None);
    cudaMemcpy3DAsync(params: In<Copy3d>, stream: Handle) + _ptsz = copy::boxed(params)?.submit(Some(stream));
    cudaMemcpy3DPeer(params: In<PeerCopy3d>) + _ptds = copy::peer_boxed(params)?.submit(None);
    cudaMemcpy3DPeerAsync(params: In<PeerCopy3d>, stream: Handle) + _ptsz
        = copy::peer_boxed(params)?.submit(Some(stream));
    cudaMemcpyPeer(to: u64, to_device: i32, from: u64, from_device: i32, size: u64)
        = copy::peer([(to, to_device), (from, from_device)], size)?.submit(None);
    cudaMemcpyPeerAsync(to: u64, to_device: i32, from: u64, from_device: i32, size: u64, stream: Handle)
        = copy::peer([(to, to_device), (from, from_device)], size)?.submit(Some(stream));
    cudaMemset(to: u64, value: i32, size: u64) + _ptds = Fill::linear(to, value as u8, size).submit(None);
    cudaMemsetAsync(to: u64, value: i32, size: u64, stream: Handle) + _ptsz
        = Fill::linear(to, value as u8, size).submit(Some(stream));
    cudaMemset2D(to: u64, pitch: u64, value: i32, width: u64, height: u64) + _ptds
        = Fill::rows(to, pitch, value as u8, width, height).submit(None);
    cudaMemset2DAsync(to: u64, pitch: u64, value: i32, width: u64, height: u64, stream: Handle) + _ptsz
        = Fill::rows(to, pitch, value as u8, width, height).submit(Some(stream));
    cudaMemset3D(to: Pitched, value: i32, extent: Extent) + _ptds = copy::fill_box(to, value, extent).submit(None);
    cudaMemset3DAsync(to: Pitched, value: i32, extent: Extent, stream: Handle) + _ptsz
        = copy::fill_box(to, value, extent).submit(Some(stream));
}
