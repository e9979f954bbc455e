//! The entry points for arrays, textures and surfaces.

use super::array::{self, Descriptor, FlatDescriptor, Format};
use super::copy;
use super::copy::End::{Array, Memory};
use super::object::{self, Description, MAX_LINEAR_WIDTH, Resource};
use super::runtime::{self, ChannelFormat, RuntimeResource, TextureDescription};
use crate::cuda::abi::{In, Out};
use crate::cuda::driver::{Handle, device};
use crate::cuda::report::boundary;
use crate::cuda::runtime::copy::{Extent, TO_DEVICE, TO_HOST, WITHIN_DEVICE};
use crate::cuda::runtime::in_context;

entry_points! {
    DRIVER: boundary => u32;
    3020 cuArrayCreate_v2(array: Out<Handle>, descriptor: In<FlatDescriptor>) => array::create_flat;
    3020 cuArray3DCreate_v2(array: Out<Handle>, descriptor: In<Descriptor>) = array::create(array, descriptor.get(0)?, None);
    3020 cuArrayGetDescriptor_v2(out: Out<FlatDescriptor>, array: Handle) = out.set(array::flat_descriptor(array)?);
    3020 cuArray3DGetDescriptor_v2(out: Out<Descriptor>, array: Handle) = out.set(array::find(array, false)?.descriptor);
    2000 cuArrayDestroy(array: Handle) = array::destroy(array, false);
    5000 cuMipmappedArrayCreate(mipmap: Out<Handle>, descriptor: In<Descriptor>, levels: u32)
        = array::create(mipmap, descriptor.get(0)?, Some(levels));
    5000 cuMipmappedArrayGetLevel(out: Out<Handle>, mipmap: Handle, level: u32) = out.set(array::level(mipmap, level)?);
    5000 cuMipmappedArrayDestroy(mipmap: Handle) = array::destroy(mipmap, true);

    3020 cuMemcpyHtoA_v2(to: Handle, x: u64, from: u64, size: u64) + _ptds
        = copy::run(Array(to, x, 0), Memory(from, 0), size, TO_DEVICE, None);
    3020 cuMemcpyDtoA_v2(to: Handle, x: u64, from: u64, size: u64) + _ptds
        = copy::run(Array(to, x, 0), Memory(from, 0), size, WITHIN_DEVICE, None);
    3020 cuMemcpyAtoH_v2(to: u64, from: Handle, x: u64, size: u64) + _ptds
        = copy::run(Memory(to, 0), Array(from, x, 0), size, TO_HOST, None);
    3020 cuMemcpyAtoD_v2(to: u64, from: Handle, x: u64, size: u64) + _ptds
        = copy::run(Memory(to, 0), Array(from, x, 0), size, WITHIN_DEVICE, None);
    3020 cuMemcpyAtoA_v2(to: Handle, to_x: u64, from: Handle, x: u64, size: u64) + _ptds
        = copy::run(Array(to, to_x, 0), Array(from, x, 0), size, WITHIN_DEVICE, None);
    3020 cuMemcpyHtoAAsync_v2(to: Handle, x: u64, from: u64, size: u64, stream: Handle) + _ptsz
        = copy::run(Array(to, x, 0), Memory(from, 0), size, TO_DEVICE, Some(stream));
    3020 cuMemcpyAtoHAsync_v2(to: u64, from: Handle, x: u64, size: u64, stream: Handle) + _ptsz
        = copy::run(Memory(to, 0), Array(from, x, 0), size, TO_HOST, Some(stream));

    5000 cuTexObjectCreate(out: Out<u64>, resource: In<Resource>, description: In<Description>, view: In<u8>)
        = object::create(out, resource.get(0)?, description.get(0)?, view);
    5000 cuTexObjectDestroy(texture: u64) => object::destroy;
    5000 cuTexObjectGetResourceDesc(out: Out<Resource>, texture: u64) = out.set(object::describe(texture)?.0);
    5000 cuTexObjectGetTextureDesc(out: Out<Description>, texture: u64) = out.set(object::describe(texture)?.1);
    5000 cuSurfObjectCreate(out: Out<u64>, resource: In<Resource>) = object::create_surface(out, resource.get(0)?);
    5000 cuSurfObjectDestroy(surface: u64) => object::destroy;
    5000 cuSurfObjectGetResourceDesc(out: Out<Resource>, surface: u64) = out.set(object::describe(surface)?.0);
    11010 cuDeviceGetTexture1DLinearMaxWidth(out: Out<u64>, code: u32, channels: u32, device: i32)
        = device::check(device).and(Format { code, channels }.image()).and_then(|_| out.set(MAX_LINEAR_WIDTH));
}

entry_points! {
    RUNTIME: in_context => u32;
    cudaMallocArray(array: Out<Handle>, format: In<ChannelFormat>, width: u64, height: u64, flags: u32)
        => runtime::allocate_flat;
    cudaMalloc3DArray(array: Out<Handle>, format: In<ChannelFormat>, extent: Extent, flags: u32)
        = runtime::allocate(array, format, extent, flags, None);
    cudaMallocMipmappedArray(mipmap: Out<Handle>, format: In<ChannelFormat>, extent: Extent, levels: u32, flags: u32)
        = runtime::allocate(mipmap, format, extent, flags, Some(levels));
    cudaGetMipmappedArrayLevel(out: Out<Handle>, mipmap: Handle, level: u32) = out.set(array::level(mipmap, level)?);
    cudaFreeArray(array: Handle) = runtime::free(array, false);
    cudaFreeMipmappedArray(mipmap: Handle) = runtime::free(mipmap, true);
    cudaArrayGetInfo(format: Out<ChannelFormat>, extent: Out<Extent>, flags: Out<u32>, array: Handle)
        => runtime::array_info;
    cudaGetChannelDesc(format: Out<ChannelFormat>, array: Handle)
        = runtime::array_info(format, Out::NULL, Out::NULL, array);

    cudaMemcpy2DToArray(to: Handle, x: u64, y: u64, from: u64, pitch: u64, w: u64, h: u64, kind: u32) + _ptds
        = copy::rows(Array(to, x, y), Memory(from, pitch), [w, h], kind, None);
    cudaMemcpy2DFromArray(to: u64, pitch: u64, from: Handle, x: u64, y: u64, w: u64, h: u64, kind: u32) + _ptds
        = copy::rows(Memory(to, pitch), Array(from, x, y), [w, h], kind, None);
    cudaMemcpy2DArrayToArray(to: Handle, to_x: u64, to_y: u64, from: Handle, x: u64, y: u64, w: u64, h: u64, kind: u32)
        + _ptds = copy::rows(Array(to, to_x, to_y), Array(from, x, y), [w, h], kind, None);
    cudaMemcpy2DToArrayAsync(to: Handle, x: u64, y: u64, from: u64, pitch: u64, w: u64, h: u64, kind: u32, on: Handle)
        + _ptsz = copy::rows(Array(to, x, y), Memory(from, pitch), [w, h], kind, Some(on));
    cudaMemcpy2DFromArrayAsync(to: u64, pitch: u64, from: Handle, x: u64, y: u64, w: u64, h: u64, kind: u32, on: Handle)
        + _ptsz = copy::rows(Memory(to, pitch), Array(from, x, y), [w, h], kind, Some(on));
    cudaMemcpyToArray(to: Handle, x: u64, y: u64, from: u64, size: u64, kind: u32) + _ptds
        = copy::run(Array(to, x, y), Memory(from, 0), size, kind, None);
    cudaMemcpyFromArray(to: u64, from: Handle, x: u64, y: u64, size: u64, kind: u32) + _ptds
        = copy::run(Memory(to, 0), Array(from, x, y), size, kind, None);
    cudaMemcpyArrayToArray(to: Handle, to_x: u64, to_y: u64, from: Handle, x: u64, y: u64, size: u64, kind: u32) + _ptds
        = copy::run(Array(to, to_x, to_y), Array(from, x, y), size, kind, None);
    cudaMemcpyToArrayAsync(to: Handle, x: u64, y: u64, from: u64, size: u64, kind: u32, on: Handle) + _ptsz
        = copy::run(Array(to, x, y), Memory(from, 0), size, kind, Some(on));
    cudaMemcpyFromArrayAsync(to: u64, from: Handle, x: u64, y: u64, size: u64, kind: u32, on: Handle) + _ptsz
        = copy::run(Memory(to, 0), Array(from, x, y), size, kind, Some(on));

    cudaCreateTextureObject(out: Out<u64>, resource: In<RuntimeResource>, it: In<TextureDescription>, view: In<u8>)
        => runtime::create_texture;
    cudaDestroyTextureObject(texture: u64) => object::destroy;
    cudaGetTextureObjectResourceDesc(out: Out<RuntimeResource>, texture: u64) = out.set(runtime::resource_of(texture)?);
    cudaGetTextureObjectTextureDesc(out: Out<TextureDescription>, texture: u64)
        = out.set(runtime::description_of(texture)?);
    cudaCreateSurfaceObject(out: Out<u64>, resource: In<RuntimeResource>)
        = object::create_surface(out, runtime::resource(resource)?);
    cudaDestroySurfaceObject(surface: u64) => object::destroy;
    cudaGetSurfaceObjectResourceDesc(out: Out<RuntimeResource>, surface: u64) = out.set(runtime::resource_of(surface)?);
    cudaDeviceGetTexture1DLinearMaxWidth(out: Out<u64>, format: In<ChannelFormat>, device: i32)
        = device::check(device).and(format.get(0)?.format()).and_then(|_| out.set(MAX_LINEAR_WIDTH));
}

fn infallible<T>(_entry_point: &str, body: impl FnOnce() -> T) -> T {
    body()
}

entry_points! {
    FORMATS: infallible => ChannelFormat;
    cudaCreateChannelDesc(x: i32, y: i32, z: i32, w: i32, kind: i32) = ChannelFormat { bits: [x, y, z, w], kind };
}
