"""Times a small and a large saxpy through each interface but Rust's, which `cargo bench` times.

    ptxlab exec -- python benches/interfaces.py

Needs nvcc, numpy and CuPy. Prints a Markdown table of the best times, in microseconds.
"""

import subprocess
import tempfile
import timeit
from collections.abc import Callable

import cupy
import numpy as np
from launches import Launch
from runtimes import HERE, Cuda

PTX = HERE.parent / "examples/saxpy.ptx"
SIZES = (256, 1 << 23)


def best(run: Callable[[], object], repeat: int = 200) -> float:
    return min(timeit.repeat(run, number=1, repeat=repeat))


def driver_api(n: int) -> float:
    args = [np.int32(n), np.float32(2), np.ones(n, np.float32), np.ones(n, np.float32)]
    return best(Cuda(PTX.read_bytes()).prepare(Launch("_Z5saxpyifPKfPf", (n // 256,), (256,), args)).run)


def runtime_api(n: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.check_call(["nvcc", "-O2", HERE / "runtime.cu", "-o", f"{folder}/saxpy"])
        return float(subprocess.check_output([f"{folder}/saxpy", str(n)]))


def cupy_kernel(n: int) -> float:
    saxpy = cupy.ElementwiseKernel("float32 a, float32 x", "float32 y", "y += a * x")
    x, y = cupy.ones(n, np.float32), cupy.ones(n, np.float32)
    return best(lambda: (saxpy(2, x, y), cupy.cuda.runtime.deviceSynchronize()))


def whole_command(n: int) -> float:
    shape = ["--grid", str(n // 256), "--block", "256"]
    command = ["ptxlab", "run", str(PTX), *shape, str(n), "2", f"range:f32:{n}", f"y=zeros:f32:{n}"]
    return best(lambda: subprocess.check_output(command), repeat=10)


def main() -> None:
    print("| Interface |", *(f"{n} elements |" for n in SIZES))
    print("|---" + "|--:" * len(SIZES) + "|")
    interfaces = {
        "Runtime API, from C++": runtime_api,
        "Driver API, from Python": driver_api,
        "CuPy": cupy_kernel,
        "`ptxlab run`, the whole command": whole_command,
    }
    for name, measure in interfaces.items():
        print(f"| {name} |", *(f"{measure(n) * 1e6:.1f} |" for n in SIZES), flush=True)


if __name__ == "__main__":
    main()
