"""Runs a launch through the CUDA Driver API or an OpenCL runtime."""

import ctypes as c
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from launches import Array, Launch

HERE = Path(__file__).resolve().parent


class Prepared(NamedTuple):
    run: Callable[[], object]
    result: Callable[[], Array]


class Cuda:
    """Whichever libcuda.so.1 the loader finds. Its memory is freed when the next launch is prepared."""

    def __init__(self, ptx: bytes) -> None:
        self.library, self.module = c.CDLL("libcuda.so.1"), c.c_void_p()
        self.buffers: list[c.c_uint64] = []
        self.values: list[Array] = []  # The launch's parameters point into these.
        context = c.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", c.byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.call("cuModuleLoadData", c.byref(self.module), ptx)

    def call(self, name: str, *args: object) -> None:
        if code := getattr(self.library, name)(*args):
            raise RuntimeError(f"{name} returned {code}")

    def upload(self, array: Array) -> Array:
        address = c.c_uint64()
        self.call("cuMemAlloc_v2", c.byref(address), c.c_size_t(array.nbytes))
        self.call("cuMemcpyHtoD_v2", address, c.c_void_p(array.ctypes.data), c.c_size_t(array.nbytes))
        self.buffers.append(address)
        return np.uint64(address.value)

    def prepare(self, launch: Launch) -> Prepared:
        while self.buffers:
            self.call("cuMemFree_v2", self.buffers.pop())
        self.values = values = [np.array(self.upload(arg) if arg.ndim else arg) for arg in launch.args]
        sizes = [size for shape in (launch.grid, launch.block) for size in (*shape, 1, 1)[:3]]
        params, function = (c.c_void_p * len(values))(*(value.ctypes.data for value in values)), c.c_void_p()

        def run() -> None:
            if not function:
                self.call("cuModuleGetFunction", c.byref(function), self.module, launch.kernel.encode())
            self.call("cuLaunchKernel", function, *sizes, 0, None, params, None)
            self.call("cuCtxSynchronize")

        def result() -> Array:
            out = np.empty_like(launch.args[0])
            self.call("cuMemcpyDtoH_v2", c.c_void_p(out.ctypes.data), self.buffers[0], c.c_size_t(out.nbytes))
            return out

        return Prepared(run, result)


class OpenCl:
    def __init__(self, cl: Any, device: Any) -> None:
        self.cl, self.context = cl, cl.Context([device])
        self.queue = cl.CommandQueue(self.context)
        source = (HERE / "kernels.cu").read_text()
        self.program = cl.Program(self.context, source).build(["-I", str(HERE)], cache_dir=False)

    def prepare(self, launch: Launch) -> Prepared:
        copy = self.cl.mem_flags.COPY_HOST_PTR
        values = [self.cl.Buffer(self.context, copy, hostbuf=arg) if arg.ndim else arg for arg in launch.args]
        threads = tuple(blocks * size for blocks, size in zip(launch.grid, launch.block, strict=True))
        kernel = self.cl.Kernel(self.program, launch.kernel)

        def result() -> Array:
            out = np.empty_like(launch.args[0])
            self.cl.enqueue_copy(self.queue, out, values[0])
            return out

        return Prepared(lambda: kernel(self.queue, threads, launch.block, *values).wait(), result)


def opencl_runtimes() -> dict[str, OpenCl]:
    import pyopencl as cl

    found = [(platform, device) for platform in cl.get_platforms() for device in platform.get_devices()]
    cpus = [(platform, device) for platform, device in found if device.type & cl.device_type.CPU]
    return {"Intel" if "Intel" in platform.name else "PoCL": OpenCl(cl, device) for platform, device in cpus}
