import cupy as cp
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

VALUES = np.random.default_rng(1).standard_normal(100_003).astype(np.float32)


def test_elementwise() -> None:
    x = cp.asarray(VALUES)
    assert_allclose((cp.tanh(x) * 2 + x**2).get(), np.tanh(VALUES) * 2 + VALUES**2, rtol=1e-5, atol=1e-6)
    assert_array_equal(x[x > 1].get(), VALUES[VALUES > 1])


def test_reductions() -> None:
    x = cp.asarray(VALUES)
    assert_allclose(x.sum(dtype=cp.float64).get(), VALUES.sum(dtype=np.float64))
    assert int(x.argmax()) == VALUES.argmax()
    table = VALUES[:100_000].reshape(250, 400)
    assert_array_equal(cp.asarray(table).min(axis=0).get(), table.min(axis=0))


def test_sort() -> None:
    x = cp.asarray(VALUES)
    assert_array_equal(cp.sort(x).get(), np.sort(VALUES))
    assert_array_equal(cp.argsort(x).get(), np.argsort(VALUES, kind="stable"))


def test_scan() -> None:
    counts = np.arange(100_003) % 7
    assert_array_equal(cp.cumsum(cp.asarray(counts)).get(), np.cumsum(counts))


def test_random() -> None:
    normal = cp.random.default_rng(7).standard_normal(200_000).get()
    assert abs(normal.mean()) < 0.01 and abs(normal.std() - 1) < 0.01
    assert_array_equal(cp.random.default_rng(7).standard_normal(200_000).get(), normal)
    faces = np.bincount(cp.random.default_rng(8).integers(0, 6, 60_000).get())
    assert_allclose(faces, [10_000] * 6, rtol=0.05)


def test_raw_kernel_in_a_captured_graph() -> None:
    source = """
        extern "C" __global__ void twice(float* x, int n) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n) x[i] *= 2;
        }
    """
    twice, x = cp.RawKernel(source, "twice"), cp.asarray(VALUES)
    twice((391,), (256,), (x, np.int32(x.size)))
    with cp.cuda.Stream() as stream:
        stream.begin_capture()
        twice((391,), (256,), (x, np.int32(x.size)))
        graph = stream.end_capture()
        graph.launch()
        graph.launch()
    assert_array_equal(x.get(), VALUES * 8)


def test_cooperative_raw_kernel() -> None:
    source = """
        #include <cooperative_groups.h>
        extern "C" __global__ void reverse(int* x) {
            auto grid = cooperative_groups::this_grid();
            int other = x[grid.size() - 1 - grid.thread_rank()];
            grid.sync();
            x[grid.thread_rank()] = other;
        }
    """
    x = cp.asarray(np.arange(512, dtype=np.int32))
    cp.RawKernel(source, "reverse", enable_cooperative_groups=True)((8,), (64,), (x,))
    assert_array_equal(x.get(), np.arange(512)[::-1])
