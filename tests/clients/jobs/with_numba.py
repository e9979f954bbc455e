import numpy as np
from numba import cuda, float32
from numpy.testing import assert_allclose, assert_array_equal

TILE = 16


@cuda.jit(lineinfo=True)
def multiply(a, b, product):
    left, right = cuda.shared.array((TILE, TILE), float32), cuda.shared.array((TILE, TILE), float32)
    column, row = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for start in range(0, a.shape[1], TILE):
        left[y, x], right[y, x] = a[row, start + x], b[start + y, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += left[y, k] * right[k, x]
        cuda.syncthreads()
    product[row, column] = total


@cuda.jit(lineinfo=True)
def histogram(values, bins):
    for index in range(cuda.grid(1), values.size, cuda.gridsize(1)):
        cuda.atomic.add(bins, values[index], 1)


def test_tiled_product() -> None:
    a, b = np.random.default_rng(1).random((2, 128, 128), dtype=np.float32)
    product = cuda.device_array_like(a)
    multiply[(8, 8), (TILE, TILE)](cuda.to_device(a), cuda.to_device(b), product)
    assert_allclose(product.copy_to_host(), a @ b, rtol=1e-5)


def test_histogram_on_a_stream_in_managed_memory() -> None:
    values, stream = np.random.default_rng(2).integers(0, 50, 100_000), cuda.stream()
    bins = cuda.managed_array(50, np.int32)
    bins[:] = 0
    histogram[300, 128, stream](cuda.to_device(values, stream=stream), bins)
    stream.synchronize()
    assert_array_equal(bins, np.bincount(values))


@cuda.jit(lineinfo=True)
def rotate(rows):
    column, grid = cuda.grid(1), cuda.cg.this_grid()
    for row in range(1, rows.shape[0]):
        rows[row, column] = rows[row - 1, (column + 100) % rows.shape[1]]
        grid.sync()


def test_grid_barrier() -> None:
    rows = cuda.to_device(np.tile(np.arange(1024), (5, 1)))
    rotate[16, 64](rows)
    assert_array_equal(rows.copy_to_host()[4], np.roll(np.arange(1024), -400))
