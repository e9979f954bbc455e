import numpy as np
import pycuda.autoinit  # noqa: F401
from numpy.testing import assert_allclose, assert_array_equal
from pycuda import driver, gpuarray
from pycuda.compiler import SourceModule

VALUES = np.random.default_rng(1).random(10_000, dtype=np.float32)


def test_source_module() -> None:
    module = SourceModule("""
        __constant__ float offset;
        __global__ void reverse(float* out, const float* in, int n) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n) out[n - 1 - i] = in[i] + offset;
        }
    """)
    driver.memcpy_htod(module.get_global("offset")[0], np.float32(2))
    out, reverse = np.zeros_like(VALUES), module.get_function("reverse")
    reverse(driver.Out(out), driver.In(VALUES), np.int32(VALUES.size), grid=(40, 1), block=(256, 1, 1))
    assert_array_equal(out, VALUES[::-1] + 2)


def test_arrays() -> None:
    x = gpuarray.to_gpu(VALUES)
    assert_allclose(gpuarray.sum(2 * x + 1).get(), (2 * VALUES + 1).sum(), rtol=1e-5)
