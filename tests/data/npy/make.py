"""Writes the sample files beside it with NumPy."""

from pathlib import Path

import numpy as np

grid = np.arange(6).reshape(2, 3)
record = np.dtype([("id", "u1"), ("at", "f4", (2,))], align=True)
arrays = {
    "bool": grid % 2 == 1,
    "i8": (grid - 3).astype("i1"),
    "u64": (grid - 1).astype("u8"),
    "f16": (grid / 4).astype("f2"),
    "f64": grid / 10,
    "f64_big_endian": (grid / 10).astype(">f8"),
    "f64_fortran": np.asfortranarray(grid / 10),
    "c64": (grid - 1j).astype("c8"),
    "c64_big_endian_fortran": np.asfortranarray((grid - 1j).astype(">c8")),
    "scalar": np.array(7, "i4"),
    "empty": np.zeros((0, 3), "f4"),
    "record": np.frombuffer(bytes(range(24)), record),
    "objects": np.array([None]),
}
for name, array in arrays.items():
    np.save(Path(__file__).with_name(name), array)
