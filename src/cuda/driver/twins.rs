//! The entry points that differ between the two APIs in little but their names.
//!
//! A row leaves out trailing parameters that it has no use for, which the C calling convention allows. Names that start
//! with `v12_` or `v13_` are explained in [`crate::cuda::runtime::versions`].

use std::ffi::c_char;

use super::hints::Location;
use super::launch::AttributeValue;
use super::pool::{Access, Properties, Source};
use super::stream::Callback;
use super::{
    Handle, context, copy, event, function, hints, library, memory, occupancy, pointer, pool, stream, working,
};
use crate::cuda::abi::{In, Out};

twin_entry_points! {
    2000 cuCtxSynchronize cudaDeviceSynchronize() => context::synchronize_current;
    3010 cuCtxGetLimit cudaDeviceGetLimit(value: Out<usize>, limit: u32) => context::limit;
    3010 cuCtxSetLimit cudaDeviceSetLimit(limit: u32, value: usize) => context::set_limit;
    3020 cuCtxGetCacheConfig cudaDeviceGetCacheConfig(config: Out<u32>) => context::cache_config;
    3020 cuCtxSetCacheConfig cudaDeviceSetCacheConfig(config: u32) => context::set_cache_config;
    4020 cuCtxGetSharedMemConfig cudaDeviceGetSharedMemConfig(config: Out<u32>) => context::shared_config;
    4020 cuCtxSetSharedMemConfig cudaDeviceSetSharedMemConfig(config: u32) => context::set_shared_config;
    5050 cuCtxGetStreamPriorityRange cudaDeviceGetStreamPriorityRange(least: Out<i32>, greatest: Out<i32>)
        => context::priority_range;
    // There is no such cache to reset, and NVIDIA's driver does nothing either when no profiler is attached.
    11000 cuCtxResetPersistingL2Cache cudaCtxResetPersistingL2Cache() = working().map(drop);
    4000 cuProfilerStart cudaProfilerStart() = working().map(drop);
    4000 cuProfilerStop cudaProfilerStop() = working().map(drop);

    12000 cuLibraryLoadData cudaLibraryLoadData(
        out: Out<Handle>, image: In<u8>, keys: In<u32>, values: Out<usize>, count: u32
    ) => library::load;
    12000 cuLibraryLoadFromFile cudaLibraryLoadFromFile(
        out: Out<Handle>, path: In<u8>, keys: In<u32>, values: Out<usize>, count: u32
    ) => library::load_file;
    12000 cuLibraryUnload cudaLibraryUnload(library: Handle) => library::unload;
    12000 cuLibraryGetKernel cudaLibraryGetKernel(out: Out<Handle>, library: Handle, name: In<u8>) => library::kernel;
    12040 cuLibraryGetKernelCount cudaLibraryGetKernelCount(count: Out<u32>, library: Handle) => library::kernel_count;
    12040 cuLibraryEnumerateKernels cudaLibraryEnumerateKernels(out: Out<Handle>, capacity: u32, library: Handle)
        => library::kernels;
    12000 cuLibraryGetGlobal cudaLibraryGetGlobal(address: Out<u64>, size: Out<u64>, library: Handle, name: In<u8>)
        => library::variable;
    12000 cuLibraryGetManaged cudaLibraryGetManaged(address: Out<u64>, size: Out<u64>, library: Handle, name: In<u8>)
        => library::variable;
    12000 cuKernelGetFunction cudaGetFuncBySymbol(out: Out<Handle>, kernel: Handle)
        = out.set(library::function_in(kernel, Handle::NULL)?);

    9000 cuFuncSetAttribute cudaFuncSetAttribute(function: Handle, attribute: u32, value: i32)
        => function::set_attribute;
    3000 cuFuncSetCacheConfig cudaFuncSetCacheConfig(function: Handle, config: u32) => function::set_cache_config;
    4020 cuFuncSetSharedMemConfig cudaFuncSetSharedMemConfig(function: Handle, config: u32)
        => function::set_cache_config;
    12030 cuFuncGetName cudaFuncGetName(name: Out<*const c_char>, function: Handle) => function::name;
    12040 cuFuncGetParamInfo cudaFuncGetParamInfo(function: Handle, index: usize, offset: Out<usize>, size: Out<usize>)
        => function::param_info;
    6050 cuOccupancyMaxActiveBlocksPerMultiprocessor cudaOccupancyMaxActiveBlocksPerMultiprocessor(
        out: Out<i32>, function: Handle, threads: i32, shared: u64
    ) = occupancy::blocks(out, function, threads, shared, 0);
    7000 cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        out: Out<i32>, function: Handle, threads: i32, shared: u64, flags: u32
    ) => occupancy::blocks;
    10020 cuOccupancyAvailableDynamicSMemPerBlock cudaOccupancyAvailableDynamicSMemPerBlock(
        out: Out<u64>, function: Handle, blocks: i32, threads: i32
    ) => occupancy::spare_shared;

    3020 cuMemGetInfo_v2 cudaMemGetInfo(free: Out<u64>, total: Out<u64>) => memory::info;
    3020 cuMemFree_v2 cudaFree(address: u64) => memory::free;
    3020 cuMemAllocHost_v2 cudaMallocHost(out: Out<u64>, size: u64) = memory::allocate_pinned(out, size, 0);
    2000 cuMemFreeHost cudaFreeHost(address: u64) => memory::free_pinned;
    6050 cuMemHostRegister_v2 cudaHostRegister(address: u64, size: u64, flags: u32) => memory::register;
    4000 cuMemHostUnregister cudaHostUnregister(address: u64) => memory::unregister;
    3020 cuMemHostGetDevicePointer_v2 cudaHostGetDevicePointer(out: Out<u64>, address: u64, flags: u32)
        => pointer::device_pointer;
    2030 cuMemHostGetFlags cudaHostGetFlags(flags: Out<u32>, address: u64) => pointer::pinned_flags;
    12080 cuMemcpyBatchAsync v12_cudaMemcpyBatchAsync(
        to: In<u64>, from: In<u64>, sizes: In<u64>, count: usize, _hints: In<u8>, _starts: In<usize>,
        _hint_count: usize,
        _failed: Out<usize>, stream: Handle
    ) + _ptsz = copy::batch(to, from, sizes, count, stream);
    13000 cuMemcpyBatchAsync_v2 v13_cudaMemcpyBatchAsync(
        to: In<u64>, from: In<u64>, sizes: In<u64>, count: usize, _hints: In<u8>, _starts: In<usize>,
        _hint_count: usize,
        stream: Handle
    ) + _ptsz = copy::batch(to, from, sizes, count, stream);

    8000 cuMemAdvise v12_cudaMemAdvise(address: u64, size: u64, advice: u32, device: i32)
        = hints::advise(address, size, advice, Ok(device));
    12020 cuMemAdvise_v2 cudaMemAdvise_v2(address: u64, size: u64, advice: u32, location: Location)
        = hints::advise(address, size, advice, location.device());
    8000 cuMemPrefetchAsync v12_cudaMemPrefetchAsync(address: u64, size: u64, device: i32, stream: Handle) + _ptsz
        => hints::prefetch;
    12020 cuMemPrefetchAsync_v2 cudaMemPrefetchAsync_v2(
        address: u64, size: u64, location: Location, flags: u32, stream: Handle
    ) + _ptsz => hints::prefetch_to;
    8000 cuMemRangeGetAttribute cudaMemRangeGetAttribute(
        out: Out<i32>, capacity: usize, attribute: u32, address: u64, size: u64
    ) => hints::attribute;
    8000 cuMemRangeGetAttributes cudaMemRangeGetAttributes(
        outs: In<Out<i32>>, capacities: In<usize>, attributes: In<u32>, count: usize, address: u64, size: u64
    ) => hints::attributes;
    6000 cuStreamAttachMemAsync cudaStreamAttachMemAsync(stream: Handle, address: u64, _size: u64, flags: u32) + _ptsz
        = hints::attach(stream, address, flags);

    11020 cuMemAllocAsync cudaMallocAsync(out: Out<u64>, size: u64, stream: Handle) + _ptsz => pool::allocate;
    11020 cuMemAllocFromPoolAsync cudaMallocFromPoolAsync(out: Out<u64>, size: u64, pool: Handle, stream: Handle)
        + _ptsz
        => pool::allocate_from;
    11020 cuMemFreeAsync cudaFreeAsync(address: u64, stream: Handle) + _ptsz => pool::free;
    11020 cuDeviceGetDefaultMemPool cudaDeviceGetDefaultMemPool(out: Out<Handle>, device: i32)
        = out.set(pool::default_of(Source::device(device)?)?);
    11020 cuDeviceGetMemPool cudaDeviceGetMemPool(out: Out<Handle>, device: i32)
        = out.set(pool::current_of(Source::device(device)?)?);
    11020 cuDeviceSetMemPool cudaDeviceSetMemPool(device: i32, pool: Handle)
        = pool::set_current(Source::device(device)?, pool);
    13000 cuMemGetDefaultMemPool cudaMemGetDefaultMemPool(out: Out<Handle>, location: In<Location>, kind: u32)
        = out.set(pool::default_of(Source::at(location.get(0)?, kind)?)?);
    13000 cuMemGetMemPool cudaMemGetMemPool(out: Out<Handle>, location: In<Location>, kind: u32)
        = out.set(pool::current_of(Source::at(location.get(0)?, kind)?)?);
    13000 cuMemSetMemPool cudaMemSetMemPool(location: In<Location>, kind: u32, pool: Handle)
        = pool::set_current(Source::at(location.get(0)?, kind)?, pool);
    11020 cuMemPoolCreate cudaMemPoolCreate(out: Out<Handle>, properties: In<Properties>) => pool::create;
    11020 cuMemPoolDestroy cudaMemPoolDestroy(pool: Handle) => pool::destroy;
    11020 cuMemPoolTrimTo cudaMemPoolTrimTo(pool: Handle, keep: u64) => pool::trim;
    11020 cuMemPoolGetAttribute cudaMemPoolGetAttribute(pool: Handle, attribute: u32, out: Out<u64>) => pool::attribute;
    11020 cuMemPoolSetAttribute cudaMemPoolSetAttribute(pool: Handle, attribute: u32, value: In<u64>)
        => pool::set_attribute;
    11020 cuMemPoolGetAccess cudaMemPoolGetAccess(flags: Out<u32>, pool: Handle, location: In<Location>)
        => pool::access;
    11020 cuMemPoolSetAccess cudaMemPoolSetAccess(pool: Handle, list: In<Access>, count: usize) => pool::set_access;

    2000 cuStreamCreate cudaStreamCreateWithFlags(out: Out<Handle>, flags: u32) = stream::create(out, flags, 0);
    5050 cuStreamCreateWithPriority cudaStreamCreateWithPriority(out: Out<Handle>, flags: u32, priority: i32)
        => stream::create;
    4000 cuStreamDestroy_v2 cudaStreamDestroy(stream: Handle) => stream::destroy;
    2000 cuStreamSynchronize cudaStreamSynchronize(stream: Handle) + _ptsz => stream::synchronize;
    2000 cuStreamQuery cudaStreamQuery(stream: Handle) + _ptsz => stream::query;
    3020 cuStreamWaitEvent cudaStreamWaitEvent(stream: Handle, event: Handle, flags: u32) + _ptsz => event::hold_stream;
    5000 cuStreamAddCallback cudaStreamAddCallback(stream: Handle, callback: Callback, data: usize, flags: u32) + _ptsz
        => stream::add_callback;
    10000 cuLaunchHostFunc cudaLaunchHostFunc(stream: Handle, function: Option<extern "C" fn(usize)>, data: usize)
        + _ptsz => stream::call_host;
    5050 cuStreamGetFlags cudaStreamGetFlags(stream: Handle, flags: Out<u32>) + _ptsz => stream::flags;
    5050 cuStreamGetPriority cudaStreamGetPriority(stream: Handle, priority: Out<i32>) + _ptsz => stream::priority;
    12000 cuStreamGetId cudaStreamGetId(stream: Handle, id: Out<u64>) + _ptsz => stream::id;
    12080 cuStreamGetDevice cudaStreamGetDevice(stream: Handle, out: Out<i32>) + _ptsz => stream::device;
    11000 cuStreamGetAttribute cudaStreamGetAttribute(stream: Handle, id: u32, out: Out<AttributeValue>) + _ptsz
        => stream::attribute;
    11000 cuStreamSetAttribute cudaStreamSetAttribute(stream: Handle, id: u32, value: In<AttributeValue>) + _ptsz
        => stream::set_attribute;
    11000 cuStreamCopyAttributes cudaStreamCopyAttributes(to: Handle, from: Handle) + _ptsz => stream::copy_attributes;

    2000 cuEventCreate cudaEventCreateWithFlags(out: Out<Handle>, flags: u32) => event::create;
    4000 cuEventDestroy_v2 cudaEventDestroy(event: Handle) => event::destroy;
    2000 cuEventRecord cudaEventRecord(event: Handle, stream: Handle) + _ptsz => event::record;
    11010 cuEventRecordWithFlags cudaEventRecordWithFlags(event: Handle, stream: Handle, flags: u32) + _ptsz
        => event::record_with_flags;
    2000 cuEventQuery cudaEventQuery(event: Handle) => event::query;
    2000 cuEventSynchronize cudaEventSynchronize(event: Handle) => event::synchronize;
    2000 cuEventElapsedTime cudaEventElapsedTime(out: Out<f32>, start: Handle, end: Handle) => event::elapsed;
    12080 cuEventElapsedTime_v2 cudaEventElapsedTime_v2(out: Out<f32>, start: Handle, end: Handle) => event::elapsed;
}
