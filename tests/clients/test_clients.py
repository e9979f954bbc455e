"""Each client does a real job, in a process of its own and with no setting but those that `exec` makes."""

import sys
from pathlib import Path

import pytest
from conftest import HERE, execute


@pytest.mark.parametrize("job", sorted((HERE / "jobs").glob("with_*.py")), ids=lambda job: job.stem)
def test_python_client(job: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    # Kernels that were cached earlier would hide what the client compiles now.
    monkeypatch.setenv("HOME", str(tmp_path))
    execute(sys.executable, "-m", "pytest", job)


def test_cudarc() -> None:
    cargo = ("cargo", "test", "--lib", "--locked", "--manifest-path", HERE / "cudarc" / "Cargo.toml")
    assert "1 passed" in execute(*cargo).stdout


def test_a_closed_library_fails_the_command_that_ignores_it() -> None:
    script = """
import ctypes
curand, generator = ctypes.CDLL("libcurand.so.10"), ctypes.c_void_p()
curand.curandCreateGenerator(ctypes.byref(generator), 100)
curand.curandGenerateSeeds(generator)
"""
    stderr = execute(sys.executable, "-c", script, status=1).stderr
    assert stderr.count("ptxlab: error:") == 1 and "libcurand.so.10 cannot run" in stderr
