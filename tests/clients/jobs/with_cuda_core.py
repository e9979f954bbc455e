import ctypes

import numpy as np
import pytest
from cuda.core import Device, LaunchConfig, LegacyPinnedMemoryResource, Program, ProgramOptions, launch
from numpy.testing import assert_array_equal

SOURCE = """
template <class T> __global__ void affine(T* x, T factor, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] = x[i] * factor + i;
}
"""
N = 5000


@pytest.mark.parametrize("target", ["ptx", "cubin"])
def test_template_kernel_directly_and_in_a_graph(target: str) -> None:
    device = Device()
    device.set_current()
    stream = device.create_stream()
    program = Program(SOURCE, "c++", ProgramOptions(arch=f"sm_{device.arch}", lineinfo=target == "cubin"))
    kernel = program.compile(target, name_expressions=["affine<int>"]).get_kernel("affine<int>")

    pinned, buffer = LegacyPinnedMemoryResource().allocate(4 * N), device.allocate(4 * N, stream=stream)
    host = np.ctypeslib.as_array((ctypes.c_int32 * N).from_address(int(pinned.handle)))
    host[:] = 1
    buffer.copy_from(pinned, stream=stream)
    config = LaunchConfig(grid=20, block=256)
    launch(stream, config, kernel, buffer, np.int32(3), np.int32(N))
    builder = device.create_graph_builder().begin_building()
    launch(builder, config, kernel, buffer, np.int32(2), np.int32(N))
    builder.end_building().complete().launch(stream)
    buffer.copy_to(pinned, stream=stream)
    stream.sync()
    assert_array_equal(host, (3 + np.arange(N)) * 2 + np.arange(N))
