//! The entry points that only the Driver API has.

use std::ffi::c_char;

use super::context::CreateParams;
use super::copy::Transfer;
use super::fill::Fill;
use super::launch::{Arguments, Config};
use super::occupancy::SharedForBlock;
use super::pitched::{Copy2d, Copy3d, copy_2d, copy_3d};
use super::{
    Handle, context, device, errors, event, function, launch, library, link, lookup, memory, module, occupancy,
    pointer, stream,
};
use crate::cuda::abi::{In, Out};
use crate::cuda::report::boundary;

entry_points! {
    ENTRY_POINTS: boundary => u32;
    2000 cuInit(flags: u32) => super::init;
    2020 cuDriverGetVersion(version: Out<i32>) => device::driver_version;
    6000 cuGetErrorName(code: u32, name: Out<*const c_char>) => errors::name;
    6000 cuGetErrorString(code: u32, text: Out<*const c_char>) => errors::description;
    11030 cuGetProcAddress(name: In<u8>, out: Out<*const ()>, version: i32, flags: u64) => lookup::address;
    12000 cuGetProcAddress_v2(name: In<u8>, out: Out<*const ()>, version: i32, flags: u64, status: Out<u32>)
        => lookup::address_with_status;
    3000 cuGetExportTable(table: Out<usize>, id: In<u8>) => lookup::export_table;

    2000 cuDeviceGet(out: Out<i32>, ordinal: i32) => device::get;
    2000 cuDeviceGetCount(count: Out<i32>) => device::count;
    2000 cuDeviceGetName(name: Out<u8>, capacity: i32, device: i32) => device::name;
    9020 cuDeviceGetUuid(uuid: Out<[u8; 16]>, device: i32) => device::uuid;
    11040 cuDeviceGetUuid_v2(uuid: Out<[u8; 16]>, device: i32) => device::uuid;
    4010 cuDeviceGetPCIBusId(id: Out<u8>, capacity: i32, device: i32) => device::pci_bus_id;
    4010 cuDeviceGetByPCIBusId(out: Out<i32>, id: In<u8>) => device::by_pci_bus_id;
    3020 cuDeviceTotalMem_v2(bytes: Out<u64>, device: i32) => device::total_memory;
    2000 cuDeviceGetAttribute(value: Out<i32>, attribute: u32, device: i32) => device::attribute;
    2000 cuDeviceComputeCapability(major: Out<i32>, minor: Out<i32>, device: i32) => device::compute_capability;
    4000 cuDeviceCanAccessPeer(can: Out<i32>, device: i32, peer: i32) => device::can_access_peer;
    8000 cuDeviceGetP2PAttribute(value: Out<i32>, attribute: u32, device: i32, peer: i32) => device::peer_attribute;

    7000 cuDevicePrimaryCtxRetain(out: Out<Handle>, device: i32) => context::retain_primary;
    7000 cuDevicePrimaryCtxRelease(device: i32) => context::release_primary;
    11000 cuDevicePrimaryCtxRelease_v2(device: i32) => context::release_primary;
    7000 cuDevicePrimaryCtxReset(device: i32) => context::reset_primary;
    11000 cuDevicePrimaryCtxReset_v2(device: i32) => context::reset_primary;
    7000 cuDevicePrimaryCtxSetFlags(device: i32, flags: u32) => context::set_primary_flags;
    11000 cuDevicePrimaryCtxSetFlags_v2(device: i32, flags: u32) => context::set_primary_flags;
    7000 cuDevicePrimaryCtxGetState(device: i32, flags: Out<u32>, active: Out<i32>) => context::primary_state;
    2000 cuCtxCreate(out: Out<Handle>, flags: u32, device: i32) => context::create;
    3020 cuCtxCreate_v2(out: Out<Handle>, flags: u32, device: i32) => context::create;
    11040 cuCtxCreate_v3(out: Out<Handle>, affinities: In<u8>, count: i32, flags: u32, device: i32)
        => context::create_with_affinity;
    12050 cuCtxCreate_v4(out: Out<Handle>, params: In<CreateParams>, flags: u32, device: i32)
        => context::create_with_params;
    2000 cuCtxDestroy(context: Handle) => context::destroy;
    4000 cuCtxDestroy_v2(context: Handle) => context::destroy;
    2000 cuCtxDetach(context: Handle) => context::destroy;
    2000 cuCtxPushCurrent(context: Handle) => context::push;
    4000 cuCtxPushCurrent_v2(context: Handle) => context::push;
    2000 cuCtxPopCurrent(out: Out<Handle>) => context::pop;
    4000 cuCtxPopCurrent_v2(out: Out<Handle>) => context::pop;
    4000 cuCtxSetCurrent(context: Handle) => context::set_current;
    4000 cuCtxGetCurrent(out: Out<Handle>) => context::current;
    2000 cuCtxGetDevice(out: Out<i32>) => context::current_device;
    13000 cuCtxGetDevice_v2(out: Out<i32>, context: Handle) => context::device_of;
    13000 cuCtxSynchronize_v2(context: Handle) => context::synchronize;
    12000 cuCtxGetId(context: Handle, id: Out<u64>) => context::id;
    3020 cuCtxGetApiVersion(context: Handle, version: Out<u32>) => context::api_version;
    7000 cuCtxGetFlags(flags: Out<u32>) => context::flags;
    12010 cuCtxSetFlags(flags: u32) => context::set_flags;
    4000 cuCtxEnablePeerAccess(peer: Handle, flags: u32) => context::enable_peer;
    4000 cuCtxDisablePeerAccess(peer: Handle) => context::disable_peer;

    2000 cuModuleLoad(out: Out<Handle>, path: In<u8>) => module::load_file;
    2000 cuModuleLoadData(out: Out<Handle>, image: In<u8>) => module::load;
    2010 cuModuleLoadDataEx(out: Out<Handle>, image: In<u8>, count: u32, options: In<u32>, values: Out<usize>)
        => module::load_with_options;
    2000 cuModuleUnload(module: Handle) => module::unload;
    2000 cuModuleGetFunction(out: Out<Handle>, module: Handle, name: In<u8>) => module::function;
    12040 cuModuleGetFunctionCount(count: Out<u32>, module: Handle) => module::function_count;
    3020 cuModuleGetGlobal_v2(address: Out<u64>, size: Out<u64>, module: Handle, name: In<u8>) => module::variable;
    11070 cuModuleGetLoadingMode(mode: Out<u32>) => module::loading_mode;
    2000 cuModuleLoadFatBinary(out: Out<Handle>, image: In<u8>) => module::load;
    12040 cuModuleEnumerateFunctions(out: Out<Handle>, capacity: u32, module: Handle) => module::functions;

    5050 cuLinkCreate(count: u32, keys: In<u32>, values: Out<usize>, out: Out<Handle>) => link::create;
    6050 cuLinkCreate_v2(count: u32, keys: In<u32>, values: Out<usize>, out: Out<Handle>) => link::create;
    5050 cuLinkAddData(linker: Handle, kind: u32, data: In<u8>, size: usize, name: In<u8>) => link::add_data;
    6050 cuLinkAddData_v2(linker: Handle, kind: u32, data: In<u8>, size: usize, name: In<u8>) => link::add_data;
    5050 cuLinkAddFile(linker: Handle, kind: u32, path: In<u8>) => link::add_file;
    6050 cuLinkAddFile_v2(linker: Handle, kind: u32, path: In<u8>) => link::add_file;
    5050 cuLinkComplete(linker: Handle, image: Out<*const u8>, size: Out<usize>) => link::complete;
    5050 cuLinkDestroy(linker: Handle) => link::destroy;

    12000 cuLibraryGetModule(out: Out<Handle>, library: Handle) = out.set(library::current_module(library)?);
    12000 cuKernelGetAttribute(value: Out<i32>, attribute: u32, kernel: Handle, device: i32)
        => library::kernel_attribute;
    12000 cuKernelSetAttribute(attribute: u32, value: i32, kernel: Handle, device: i32)
        => library::set_kernel_attribute;
    12000 cuKernelSetCacheConfig(kernel: Handle, config: u32, device: i32)
        = function::set_cache_config(library::function_in(kernel, context::on_device(device)?)?, config);
    12030 cuKernelGetName(name: Out<*const c_char>, kernel: Handle) => library::kernel_name;
    12050 cuKernelGetLibrary(out: Out<Handle>, kernel: Handle) => library::kernel_library;
    12040 cuKernelGetParamInfo(kernel: Handle, index: usize, offset: Out<usize>, size: Out<usize>)
        => library::kernel_param_info;

    2020 cuFuncGetAttribute(value: Out<i32>, attribute: u32, function: Handle) => function::attribute;
    11000 cuFuncGetModule(out: Out<Handle>, function: Handle) => function::module;
    12040 cuFuncLoad(function: Handle) = function::find(function).map(drop);
    12040 cuFuncIsLoaded(state: Out<u32>, function: Handle) = function::find(function).and_then(|_| state.set(1));
    // Only cuLaunchGrid would use these two, but PyCUDA calls them before cuLaunchKernel.
    2000 cuFuncSetBlockShape(function: Handle) = function::find(function).map(drop);
    2000 cuFuncSetSharedSize(function: Handle) = function::find(function).map(drop);
    6050 cuOccupancyMaxPotentialBlockSize(
        grid: Out<i32>, block: Out<i32>, function: Handle, shared_for: SharedForBlock, shared: u64, limit: i32
    ) => occupancy::best_block;
    7000 cuOccupancyMaxPotentialBlockSizeWithFlags(
        grid: Out<i32>, block: Out<i32>, function: Handle, shared_for: SharedForBlock, shared: u64, limit: i32
    ) => occupancy::best_block;
    4000 cuLaunchKernel(
        function: Handle, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: u32, stream: Handle,
        params: Arguments, extra: Arguments
    ) + _ptsz = launch::launch(function, launch::shape([gx, gy, gz], [bx, by, bz], shared), stream, params, extra);
    9000 cuLaunchCooperativeKernel(
        function: Handle, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: u32, stream: Handle,
        params: Arguments
    ) + _ptsz = {
        let shape = launch::shape([gx, gy, gz], [bx, by, bz], shared).cooperative();
        launch::launch(function, shape, stream, params, In::NULL)
    };
    11060 cuLaunchKernelEx(config: In<Config<u32>>, function: Handle, params: Arguments, extra: Arguments) + _ptsz
        => launch::configured;

    3020 cuMemAlloc_v2(out: Out<u64>, size: u64) => memory::allocate;
    3020 cuMemAllocPitch_v2(out: Out<u64>, pitch: Out<u64>, width: u64, height: u64, element: u32)
        => memory::allocate_pitched;
    2020 cuMemHostAlloc(out: Out<u64>, size: u64, flags: u32) => memory::allocate_pinned;
    6000 cuMemAllocManaged(out: Out<u64>, size: u64, attach: u32) => memory::allocate_managed;
    3020 cuMemGetAddressRange_v2(base: Out<u64>, size: Out<u64>, address: u64) => pointer::range;
    4000 cuPointerGetAttribute(value: Out<u8>, attribute: u32, address: u64) => pointer::attribute;
    6000 cuPointerSetAttribute(value: In<u8>, attribute: u32, address: u64) => pointer::set_attribute;
    7000 cuPointerGetAttributes(count: u32, attributes: In<u32>, values: In<Out<u8>>, address: u64)
        => pointer::attributes;

    4000 cuMemcpy(to: u64, from: u64, size: u64) + _ptds = Transfer::linear(to, from, size).submit(None);
    4000 cuMemcpyAsync(to: u64, from: u64, size: u64, stream: Handle) + _ptsz
        = Transfer::linear(to, from, size).submit(Some(stream));
    3020 cuMemcpyHtoD_v2(to: u64, from: u64, size: u64) + _ptds
        = Transfer::linear(to, from, size).between(true, false).submit(None);
    3020 cuMemcpyHtoDAsync_v2(to: u64, from: u64, size: u64, stream: Handle) + _ptsz
        = Transfer::linear(to, from, size).between(true, false).submit(Some(stream));
    3020 cuMemcpyDtoH_v2(to: u64, from: u64, size: u64) + _ptds
        = Transfer::linear(to, from, size).between(false, true).submit(None);
    3020 cuMemcpyDtoHAsync_v2(to: u64, from: u64, size: u64, stream: Handle) + _ptsz
        = Transfer::linear(to, from, size).between(false, true).submit(Some(stream));
    3020 cuMemcpyDtoD_v2(to: u64, from: u64, size: u64) + _ptds
        = Transfer::linear(to, from, size).between(true, true).submit(None);
    3020 cuMemcpyDtoDAsync_v2(to: u64, from: u64, size: u64, stream: Handle) + _ptsz
        = Transfer::linear(to, from, size).between(true, true).submit(Some(stream));
    4000 cuMemcpyPeer(to: u64, _to_context: Handle, from: u64, _from_context: Handle, size: u64) + _ptds
        = Transfer::linear(to, from, size).between(true, true).submit(None);
    4000 cuMemcpyPeerAsync(
        to: u64, _to_context: Handle, from: u64, _from_context: Handle, size: u64, stream: Handle
    ) + _ptsz
        = Transfer::linear(to, from, size).between(true, true).submit(Some(stream));
    3020 cuMemcpy2D_v2(params: In<Copy2d>) + _ptds = copy_2d(params)?.submit(None);
    3020 cuMemcpy2DAsync_v2(params: In<Copy2d>, stream: Handle) + _ptsz = copy_2d(params)?.submit(Some(stream));
    3020 cuMemcpy2DUnaligned_v2(params: In<Copy2d>) + _ptds = copy_2d(params)?.submit(None);
    3020 cuMemcpy3D_v2(params: In<Copy3d>) + _ptds = copy_3d(params)?.submit(None);
    3020 cuMemcpy3DAsync_v2(params: In<Copy3d>, stream: Handle) + _ptsz = copy_3d(params)?.submit(Some(stream));
    4000 cuMemcpy3DPeer(params: In<Copy3d>) + _ptds = copy_3d(params)?.submit(None);
    4000 cuMemcpy3DPeerAsync(params: In<Copy3d>, stream: Handle) + _ptsz = copy_3d(params)?.submit(Some(stream));
    3020 cuMemsetD8_v2(to: u64, value: u8, count: u64) + _ptds = Fill::linear(to, value, count).submit(None);
    3020 cuMemsetD8Async(to: u64, value: u8, count: u64, stream: Handle) + _ptsz
        = Fill::linear(to, value, count).submit(Some(stream));
    3020 cuMemsetD16_v2(to: u64, value: u16, count: u64) + _ptds = Fill::linear(to, value, count).submit(None);
    3020 cuMemsetD16Async(to: u64, value: u16, count: u64, stream: Handle) + _ptsz
        = Fill::linear(to, value, count).submit(Some(stream));
    3020 cuMemsetD32_v2(to: u64, value: u32, count: u64) + _ptds = Fill::linear(to, value, count).submit(None);
    3020 cuMemsetD32Async(to: u64, value: u32, count: u64, stream: Handle) + _ptsz
        = Fill::linear(to, value, count).submit(Some(stream));
    3020 cuMemsetD2D8_v2(to: u64, pitch: u64, value: u8, width: u64, height: u64) + _ptds
        = Fill::rows(to, pitch, value, width, height).submit(None);
    3020 cuMemsetD2D8Async(to: u64, pitch: u64, value: u8, width: u64, height: u64, stream: Handle) + _ptsz
        = Fill::rows(to, pitch, value, width, height).submit(Some(stream));
    3020 cuMemsetD2D16_v2(to: u64, pitch: u64, value: u16, width: u64, height: u64) + _ptds
        = Fill::rows(to, pitch, value, width, height).submit(None);
    3020 cuMemsetD2D16Async(to: u64, pitch: u64, value: u16, width: u64, height: u64, stream: Handle) + _ptsz
        = Fill::rows(to, pitch, value, width, height).submit(Some(stream));
    3020 cuMemsetD2D32_v2(to: u64, pitch: u64, value: u32, width: u64, height: u64) + _ptds
        = Fill::rows(to, pitch, value, width, height).submit(None);
    3020 cuMemsetD2D32Async(to: u64, pitch: u64, value: u32, width: u64, height: u64, stream: Handle) + _ptsz
        = Fill::rows(to, pitch, value, width, height).submit(Some(stream));

    2000 cuStreamDestroy(stream: Handle) => stream::destroy;
    9020 cuStreamGetCtx(stream: Handle, out: Out<Handle>) + _ptsz => stream::context;
    12050 cuStreamGetCtx_v2(stream: Handle, out: Out<Handle>, green: Out<Handle>) + _ptsz => stream::contexts;
    2000 cuEventDestroy(event: Handle) => event::destroy;
}
