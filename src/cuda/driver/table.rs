//! The entry points that we implement. This one table gives the exports and `cuGetProcAddress`.

#![allow(non_snake_case, reason = "the names are CUDA's")]
#![allow(unsafe_code, reason = "exports symbols by name")]

use std::ffi::c_char;

use super::context::CreateParams;
use super::lookup::EntryPoint;
use super::{Handle, context, copy, device, errors, event, function, lookup, memory, module, stream};
use crate::cuda::abi::{In, Out};
use crate::cuda::report::boundary;

/// A row is: the CUDA version that brought this form, its symbol and parameters, the suffix of its form for the
/// per-thread default stream if it has one, and its implementation.
macro_rules! entry_points {
    ($($since:literal $symbol:ident $params:tt $(+ $suffix:ident)? => $body:path;)*) => {
        $(entry_points!(@define $symbol $params $body);)*
        pub const ENTRY_POINTS: &[EntryPoint] = &[$(
            EntryPoint { symbol: stringify!($symbol), since: $since, function: $symbol as *const () },
            $(entry_points!(@per_thread $since $symbol $suffix $params),)?
        )*];
    };
    (@define $symbol:ident ($($param:ident: $ty:ty),*) $body:path) => {
        #[cfg_attr(libcuda, unsafe(no_mangle))]
        extern "C" fn $symbol($($param: $ty),*) -> u32 {
            boundary(stringify!($symbol), || $body($($param),*))
        }
    };
    (@per_thread $since:literal $symbol:ident $suffix:ident ($($param:ident: $ty:ty),*)) => {{
        #[cfg_attr(libcuda, unsafe(export_name = concat!(stringify!($symbol), stringify!($suffix))))]
        extern "C" fn per_thread($($param: $ty),*) -> u32 {
            stream::per_thread(|| $symbol($($param),*))
        }
        let symbol = concat!(stringify!($symbol), stringify!($suffix));
        EntryPoint { symbol, since: $since, function: per_thread as *const () }
    }};
}

entry_points! {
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
    2000 cuCtxSynchronize() => context::synchronize_current;
    13000 cuCtxSynchronize_v2(context: Handle) => context::synchronize;
    12000 cuCtxGetId(context: Handle, id: Out<u64>) => context::id;
    3020 cuCtxGetApiVersion(context: Handle, version: Out<u32>) => context::api_version;
    7000 cuCtxGetFlags(flags: Out<u32>) => context::flags;
    12010 cuCtxSetFlags(flags: u32) => context::set_flags;
    3010 cuCtxGetLimit(value: Out<usize>, limit: u32) => context::limit;
    3010 cuCtxSetLimit(limit: u32, value: usize) => context::set_limit;
    3020 cuCtxGetCacheConfig(config: Out<u32>) => context::cache_config;
    3020 cuCtxSetCacheConfig(config: u32) => context::set_cache_config;
    5050 cuCtxGetStreamPriorityRange(least: Out<i32>, greatest: Out<i32>) => context::priority_range;

    2000 cuModuleLoad(out: Out<Handle>, path: In<u8>) => module::load_file;
    2000 cuModuleLoadData(out: Out<Handle>, image: In<u8>) => module::load;
    2010 cuModuleLoadDataEx(out: Out<Handle>, image: In<u8>, count: u32, options: In<u32>, values: Out<usize>)
        => module::load_with_options;
    2000 cuModuleUnload(module: Handle) => module::unload;
    2000 cuModuleGetFunction(out: Out<Handle>, module: Handle, name: In<u8>) => module::function;
    12040 cuModuleGetFunctionCount(count: Out<u32>, module: Handle) => module::function_count;
    3020 cuModuleGetGlobal_v2(address: Out<u64>, size: Out<usize>, module: Handle, name: In<u8>) => module::variable;
    11070 cuModuleGetLoadingMode(mode: Out<u32>) => module::loading_mode;

    2020 cuFuncGetAttribute(value: Out<i32>, attribute: u32, function: Handle) => function::attribute;
    9000 cuFuncSetAttribute(function: Handle, attribute: u32, value: i32) => function::set_attribute;
    3000 cuFuncSetCacheConfig(function: Handle, config: u32) => function::set_cache_config;
    11000 cuFuncGetModule(out: Out<Handle>, function: Handle) => function::module;
    12030 cuFuncGetName(name: Out<*const c_char>, function: Handle) => function::name;
    12040 cuFuncGetParamInfo(function: Handle, index: usize, offset: Out<usize>, size: Out<usize>)
        => function::param_info;
    4000 cuLaunchKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared: u32, stream: Handle, params: In<In<u8>>, extra: In<In<u8>>
    ) + _ptsz => function::launch;

    3020 cuMemGetInfo_v2(free: Out<u64>, total: Out<u64>) => memory::info;
    3020 cuMemAlloc_v2(out: Out<u64>, size: u64) => memory::allocate;
    3020 cuMemAllocHost_v2(out: Out<u64>, size: u64) => memory::allocate_pinned;
    2020 cuMemHostAlloc(out: Out<u64>, size: u64, flags: u32) => memory::allocate_pinned_with_flags;
    6000 cuMemAllocManaged(out: Out<u64>, size: u64, attach: u32) => memory::allocate_managed;
    3020 cuMemFree_v2(address: u64) => memory::free;
    2000 cuMemFreeHost(address: u64) => memory::free_pinned;
    3020 cuMemGetAddressRange_v2(base: Out<u64>, size: Out<u64>, address: u64) => memory::range;
    3020 cuMemHostGetDevicePointer_v2(out: Out<u64>, address: u64, flags: u32) => memory::device_pointer;
    2030 cuMemHostGetFlags(flags: Out<u32>, address: u64) => memory::pinned_flags;
    4000 cuPointerGetAttribute(value: Out<u8>, attribute: u32, address: u64) => memory::pointer_attribute;
    7000 cuPointerGetAttributes(count: u32, attributes: In<u32>, values: In<Out<u8>>, address: u64)
        => memory::pointer_attributes;

    4000 cuMemcpy(to: Out<u8>, from: In<u8>, size: u64) + _ptds => copy::any;
    3020 cuMemcpyHtoD_v2(to: u64, from: In<u8>, size: u64) + _ptds => copy::upload;
    3020 cuMemcpyDtoH_v2(to: Out<u8>, from: u64, size: u64) + _ptds => copy::download;
    3020 cuMemcpyDtoD_v2(to: u64, from: u64, size: u64) + _ptds => copy::within;
    4000 cuMemcpyAsync(to: Out<u8>, from: In<u8>, size: u64, stream: Handle) + _ptsz => copy::any_async;
    3020 cuMemcpyHtoDAsync_v2(to: u64, from: In<u8>, size: u64, stream: Handle) + _ptsz => copy::upload_async;
    3020 cuMemcpyDtoHAsync_v2(to: Out<u8>, from: u64, size: u64, stream: Handle) + _ptsz => copy::download_async;
    3020 cuMemcpyDtoDAsync_v2(to: u64, from: u64, size: u64, stream: Handle) + _ptsz => copy::within_async;
    3020 cuMemsetD8_v2(to: u64, value: u8, count: u64) + _ptds => copy::fill;
    3020 cuMemsetD16_v2(to: u64, value: u16, count: u64) + _ptds => copy::fill;
    3020 cuMemsetD32_v2(to: u64, value: u32, count: u64) + _ptds => copy::fill;
    3020 cuMemsetD8Async(to: u64, value: u8, count: u64, stream: Handle) + _ptsz => copy::fill_async;
    3020 cuMemsetD16Async(to: u64, value: u16, count: u64, stream: Handle) + _ptsz => copy::fill_async;
    3020 cuMemsetD32Async(to: u64, value: u32, count: u64, stream: Handle) + _ptsz => copy::fill_async;

    2000 cuStreamCreate(out: Out<Handle>, flags: u32) => stream::create;
    5050 cuStreamCreateWithPriority(out: Out<Handle>, flags: u32, priority: i32) => stream::create_with_priority;
    2000 cuStreamDestroy(stream: Handle) => stream::destroy;
    4000 cuStreamDestroy_v2(stream: Handle) => stream::destroy;
    2000 cuStreamSynchronize(stream: Handle) + _ptsz => stream::synchronize;
    2000 cuStreamQuery(stream: Handle) + _ptsz => stream::query;
    3020 cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32) + _ptsz => event::hold_stream;
    5050 cuStreamGetFlags(stream: Handle, flags: Out<u32>) + _ptsz => stream::flags;
    5050 cuStreamGetPriority(stream: Handle, priority: Out<i32>) + _ptsz => stream::priority;
    12000 cuStreamGetId(stream: Handle, id: Out<u64>) + _ptsz => stream::id;
    12080 cuStreamGetDevice(stream: Handle, out: Out<i32>) + _ptsz => stream::device;
    9020 cuStreamGetCtx(stream: Handle, out: Out<Handle>) + _ptsz => stream::context;
    12050 cuStreamGetCtx_v2(stream: Handle, out: Out<Handle>, green: Out<Handle>) + _ptsz => stream::contexts;
    10000 cuStreamIsCapturing(stream: Handle, status: Out<u32>) + _ptsz => stream::is_capturing;

    2000 cuEventCreate(out: Out<Handle>, flags: u32) => event::create;
    2000 cuEventDestroy(event: Handle) => event::destroy;
    4000 cuEventDestroy_v2(event: Handle) => event::destroy;
    2000 cuEventRecord(event: Handle, stream: Handle) + _ptsz => event::record;
    11010 cuEventRecordWithFlags(event: Handle, stream: Handle, flags: u32) + _ptsz => event::record_with_flags;
    2000 cuEventQuery(event: Handle) => event::query;
    2000 cuEventSynchronize(event: Handle) => event::synchronize;
    2000 cuEventElapsedTime(milliseconds: Out<f32>, start: Handle, end: Handle) => event::elapsed;
    12080 cuEventElapsedTime_v2(milliseconds: Out<f32>, start: Handle, end: Handle) => event::elapsed;
}
