"""The launches of kernels.cu."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import float32, float64, int32, uint8, uint32, zeros

Array = Any
"""A numpy array or scalar."""


@dataclass
class Launch:
    kernel: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    args: list[Array]
    """The first is the result."""
    expected: Array = None
    """The result, for kernels that OpenCL cannot express. The others are compared between runtimes."""


def launches() -> Iterator[Launch]:
    rng = np.random.default_rng(1)

    def reals(count: int, dtype: Any = float32) -> Array:
        return rng.random(count, dtype)

    def integers(count: int, below: int, dtype: Any = int32) -> Array:
        return rng.integers(below, size=count, dtype=dtype)

    def product(n: int) -> list[Array]:
        return [zeros(n * n, float32), reals(n * n), reals(n * n), int32(n)]

    m, n = 1 << 20, 1 << 22
    yield Launch("transpose", (64, 64), (32, 8), [zeros(n, float32), reals(n), int32(2048)])
    yield Launch("convolve", (64, 64), (16, 16), [zeros(m, float32), reals(m), reals(25), int32(1024)])
    yield Launch("scan", (4096,), (512,), [zeros(2 * m, int32), integers(2 * m, 100)])
    yield Launch("softmax", (2048,), (128,), [zeros(2048_000, float32), reals(2048_000), int32(1000)])
    yield Launch("nearest_centre", (2048,), (256,), [zeros(m // 2, int32), reals(2 * m), reals(256), int32(64)])
    yield Launch("row_dot", (16,), (128,), [zeros(2048, float32), reals(2048 * 2000), reals(2000), int32(2000)])
    yield Launch("naive_product", (24, 24), (16, 16), product(384))
    yield Launch("tiled_product", (16, 16), (32, 32), product(512))
    yield Launch("laplace_3d", (5, 40), (32, 4), [zeros(160**3), reals(160**3, float64), int32(160)])
    yield Launch("grey", (n // 256,), (256,), [zeros(n, uint8), integers(3 * n, 256, uint8), int32(n)])
    yield Launch("life", (64, 64), (16, 16), [zeros(m, uint8), integers(m, 2, uint8), int32(1024)])
    yield Launch("local_sort", (1024,), (128,), [zeros(m // 8, int32), integers(2 * m, 1000)])
    yield Launch("collatz", (1024,), (256,), [zeros(m // 4, int32)])
    keys = np.sort(reals(1 << 16))
    yield Launch("binary_search", (2048,), (256,), [zeros(m // 2, int32), keys, reals(m // 2), int32(len(keys))])
    yield Launch("cubic", (n // 24,), (24,), [zeros(n, float32), reals(n)])
    yield Launch("quads", (4096,), (256,), [zeros(n, float32), reals(n)])
    yield Launch("scatter_add", (4096,), (256,), [zeros(m // 4, int32), integers(m, m // 4)])
    yield Launch("channel_bias", (n // 256,), (256,), [zeros(n, float32), reals(n), reals(64), int32(64), int32(3136)])
    yield Launch("trigonometry", (8192,), (256,), [zeros(2 * m, float32), reals(2 * m) * 10])
    yield Launch("calls", (1024,), (192,), [zeros(1024 * 192, uint32), int32(50)])

    small, keys = integers(n, 100), integers(m, 1 << 32, uint32)
    yield Launch("warp_sums", (n // 256,), (256,), [zeros(n // 32, int32), small], small.reshape(-1, 32).sum(1))
    numbers = np.resize([3, 5, 8, 13, 21, 34, 55, 89], m // 16)
    yield Launch("recursion", (256,), (256,), [zeros(m // 16, uint32)], numbers)
    yield Launch("cub_sort", (1024,), (256,), [zeros(m, uint32), keys], np.sort(keys.reshape(-1, 1024)).ravel())
    yield Launch("cub_scan", (4096,), (256,), [zeros(n, int32), small], small.reshape(-1, 1024).cumsum(1).ravel())
