"""Times kernels.cu on ptxlab and on the OpenCL CPU runtimes, taking turns in one run, and checks the results.

    ptxlab exec -- python benches/peers.py [--chart FILE.svg] [KERNEL...]

Needs nvcc, numpy and pyopencl. Prints a Markdown table of the best times, in milliseconds.
"""

import argparse
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from chart import ratio_chart
from launches import launches
from runtimes import HERE, Cuda, opencl_runtimes

RUNS = 9


def milliseconds(run: Callable[[], object]) -> float:
    time.sleep(0.01)  # The other runtimes' threads spin for a while.
    start = time.perf_counter()
    run()
    return (time.perf_counter() - start) * 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kernels", nargs="*")
    parser.add_argument("--chart", type=Path, help="draw the speed against Intel's runtime")
    options = parser.parse_args()

    ptx = subprocess.check_output(["nvcc", "-arch=sm_80", "-ptx", HERE / "kernels.cu", "-o", "/dev/stdout"])
    ours, peers = Cuda(ptx), opencl_runtimes()
    print("| Kernel | ptxlab | first launch |", *(f"{name} |" for name in peers))
    print("|---" + "|--:" * (2 + len(peers)) + "|")
    ratios: dict[str, dict[str, float]] = {name: {} for name in peers}
    for launch in launches():
        if options.kernels and launch.kernel not in options.kernels:
            continue
        taking_part = peers if launch.expected is None else {}
        prepared = [ours.prepare(launch), *(peer.prepare(launch) for peer in taking_part.values())]
        first, *_ = [milliseconds(each.run) for each in prepared]
        result = prepared[0].result()
        for reference in [each.result() for each in prepared[1:]] or [launch.expected]:
            # Runtimes fuse multiplications differently, which can tip a few comparisons.
            agree = np.isclose(result, reference, 1e-3, 1e-3) if result.dtype.kind == "f" else result == reference
            if agree.mean() < 0.9999:
                raise SystemExit(f"{launch.kernel} gave a wrong result")
        best, *theirs = np.min([[milliseconds(each.run) for each in prepared] for _ in range(RUNS)], axis=0)
        cells = [f"{value:.1f}" for value in (best, first, *theirs)] + [""] * (len(peers) - len(theirs))
        print(f"| {launch.kernel} |", *(f"{cell} |" for cell in cells), flush=True)
        for name, value in zip(taking_part, theirs, strict=True):
            ratios[name][launch.kernel] = value / best
    for name, by_kernel in ratios.items():
        if values := by_kernel.values():
            print(f"\nAgainst {name}: {geometric_mean(values):.2f}x by geometric mean, {min(values):.2f}x at worst.")
    if options.chart:
        options.chart.write_text(ratio_chart("Speed of ptxlab against Intel's OpenCL CPU runtime", ratios["Intel"]))


if __name__ == "__main__":
    main()
