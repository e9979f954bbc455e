"""Triton without torch, which takes any object with `data_ptr` and `dtype` for a tensor."""

import numpy as np
import triton
import triton.language as tl
from cuda.bindings import driver
from numpy.testing import assert_allclose

driver.cuInit(0)
driver.cuCtxSetCurrent(driver.cuDevicePrimaryCtxRetain(0)[1])


class Tensor:
    def __init__(self, values: np.ndarray) -> None:
        self.values, self.dtype = values.copy(), values.dtype.name
        self.pointer = driver.cuMemAlloc(values.nbytes)[1]
        driver.cuMemcpyHtoD(self.pointer, self.values.ctypes.data, values.nbytes)

    def data_ptr(self) -> int:
        return int(self.pointer)

    def get(self) -> np.ndarray:
        assert driver.cuMemcpyDtoH(self.values.ctypes.data, self.pointer, self.values.nbytes)[0] == 0
        return self.values


@triton.jit
def softmax(out, rows, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    offsets = tl.program_id(0) * width + columns
    row = tl.load(rows + offsets, mask=columns < width, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + offsets, powers / tl.sum(powers, axis=0), mask=columns < width)


@triton.jit
def running_sum(values, BLOCK: tl.constexpr):
    places = values + tl.arange(0, BLOCK)
    tl.store(places, tl.cumsum(tl.load(places), axis=0))


def test_softmax() -> None:
    rows = np.random.default_rng(1).standard_normal((300, 781)).astype(np.float32)
    out = Tensor(np.zeros_like(rows))
    softmax[(300,)](out, Tensor(rows), 781, BLOCK=1024)
    assert_allclose(out.get(), np.exp(rows) / np.exp(rows).sum(axis=1, keepdims=True), rtol=1e-5)


def test_scan() -> None:
    values = np.arange(2048, dtype=np.int32) % 11
    tensor = Tensor(values)
    running_sum[(1,)](tensor, BLOCK=2048)
    assert_allclose(tensor.get(), np.cumsum(values))
