"""Programs that nvcc builds, linked and loaded in each way."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from conftest import HERE, Build, execute, run

SUMMED = "sum 4950 on sm_90\n"


@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_the_runtime_answers_as_on_an_h100(nvcc: Build, runtime: str) -> None:
    answers = execute(nvcc("contract.cu", f"-w -arch=sm_90 -cudart {runtime}")).stdout
    assert answers.splitlines() == (HERE / "programs" / "contract.txt").read_text().splitlines()


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-G",
        "-default-stream per-thread",
        "-default-stream per-thread -cudart shared",
        "-gencode arch=compute_90,code=sm_90 -lineinfo",
        "-arch=compute_120",
        f"-cudart shared -Xlinker --disable-new-dtags,-rpath,{os.environ['CUDA_HOME']}/lib",
        "-Xcompiler -fsanitize=address",
        "-Xcompiler -no-pie",
    ],
    ids=[
        "default",
        "debug",
        "per-thread",
        "per-thread-shared",
        "cubin-with-lines",
        "later-ptx",
        "rpath",
        "asan",
        "no-pie",
    ],
)
def test_a_build_runs_quietly(nvcc: Build, flags: str) -> None:
    result = execute(nvcc("sum.cu", flags))
    assert (result.stdout, result.stderr) == (SUMMED, "")


def test_separate_compilation(nvcc: Build) -> None:
    program = nvcc("caller.cu callee.cu", "-rdc=true")
    assert execute(program).stdout == "47\n"
    assert "47" in run("ptxlab", "run", program, "--grid", "1", "--block", "1", "list:i32:4").stdout.split()


def test_a_static_runtime_in_a_library_that_is_loaded_and_unloaded(nvcc: Build) -> None:
    script = """
import _ctypes, ctypes, sys
for _ in range(3):
    library = ctypes.CDLL(sys.argv[1])
    library.main()
    _ctypes.dlclose(library._handle)
"""
    assert execute(sys.executable, "-c", script, nvcc("sum.cu", "-shared -Xcompiler -fPIC")).stdout == SUMMED * 3


@pytest.mark.parametrize(
    ("arch", "limits"),
    # From the table of compute capabilities in the CUDA Programming Guide.
    [
        (75, "1024 16 65536"),
        (80, "2048 32 166912"),
        (86, "1536 16 101376"),
        (89, "1536 24 101376"),
        (90, "2048 32 232448"),
    ],
)
def test_architectures_and_devices(nvcc: Build, arch: int, limits: str) -> None:
    printed = execute(nvcc("devices.cu"), options=f"--arch sm_{arch} --devices 3").stdout
    assert printed == f"sm_{arch} {limits}\n3 devices: 10 21 32\n"


@pytest.mark.parametrize("runtime", ["libcudart.so.12", "libcudart_static.a"])
def test_the_cuda_12_runtime(nvcc: Build, runtime: str, tmp_path: Path) -> None:
    cuda, program = Path(os.environ["CUDA_12"]), tmp_path / "program"
    headers = [f"-I{cuda / package / 'include'}" for package in ("cuda_runtime", "cuda_nvcc")]
    run("g++", *headers, HERE / "programs" / "cuda_12.cpp", cuda / "cuda_runtime" / "lib" / runtime, "-o", program)
    result = execute(program, nvcc("sum.cu", "-ptx"))
    assert (
        result.stdout == "runtime 12090, 132 multiprocessors at 1980000 kHz, sum 4950, 1 edge, too large a block: 9\n"
    )


def test_a_library_with_a_static_runtime_that_a_program_links_to(nvcc: Build, tmp_path: Path) -> None:
    run("g++", nvcc("sum.cu", "-shared -Xcompiler -fPIC"), "-o", tmp_path / "program")
    assert execute(tmp_path / "program").stdout == SUMMED


def test_nvidias_runtime_opened_by_its_path() -> None:
    script = """
import ctypes, os
runtime, count = ctypes.CDLL(os.environ["CUDA_HOME"] + "/lib/libcudart.so.13"), ctypes.c_int()
print(runtime.cudaGetDeviceCount(ctypes.byref(count)), count.value)
"""
    assert execute(sys.executable, "-c", script, options="--devices 2").stdout == "0 2\n"


def test_many_threads_leak_nothing(nvcc: Build) -> None:
    assert execute(nvcc("threads.cu")).stdout == "100000 launches, 0 bytes of device memory lost, the heap is steady\n"


def test_a_stripped_static_runtime_is_named(nvcc: Build, tmp_path: Path) -> None:
    program = shutil.copy(nvcc("sum.cu"), tmp_path / "stripped")
    run("strip", "-g", program)
    assert execute(program).stdout == SUMMED
    run("strip", program)
    stderr = execute(program, status=1).stderr
    assert stderr.count("ptxlab: error:") == 1 and "-cudart shared" in stderr


def test_missing_ptx_is_named(nvcc: Build) -> None:
    program = nvcc("sum.cu", "-gencode arch=compute_90,code=sm_90")
    stderr = execute(program, status=1).stderr
    assert stderr.count("ptxlab: error:") == 1 and "-gencode arch=compute_90,code=compute_90" in stderr
    assert "no PTX" in run("ptxlab", "run", program, "--grid", "1", "--block", "1", status=2).stderr


@pytest.mark.parametrize("flags", ["", "-c", "-lib", "-fatbin", "-cubin -lineinfo"])
def test_run_takes_what_nvcc_builds(nvcc: Build, flags: str) -> None:
    printed = run("ptxlab", "run", nvcc("sum.cu", flags), "--grid", "1", "--block", "100", "total=zeros:i32:1").stdout
    assert printed == "# total: i32[1]\n4950\n"


def test_run_compiles_cuda_source(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("LD_LIBRARY_PATH")
    source, shape = tmp_path / "scale.cu", ("--grid", "1", "--block", "3")
    (tmp_path / "factor.h").write_text("constexpr int FACTOR = 3;")
    source.write_text(
        '#include <cuda_fp16.h>\n#include "factor.h"\n'
        "template <class T> __global__ void scale(T* x) { x[threadIdx.x] *= FACTOR; }"
    )
    assert run("ptxlab", "run", source, "-k", "scale<int>", *shape, "x=range:i32:3").stdout == "# x: i32[3]\n0 3 6\n"
    source.write_text("__global__ void wrong() { nonsense; }")
    assert "scale.cu(1): error" in run("ptxlab", "run", source, *shape, status=2).stderr
