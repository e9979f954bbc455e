"""What the tests share. `tests/clients/run` installs what they need and sets their environment."""

import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

HERE = Path(__file__).parent
Build = Callable[..., Path]


def run(*command: str | Path, status: int = 0) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    assert result.returncode == status, result.stdout + result.stderr
    return result


def execute(*command: str | Path, options: str = "", status: int = 0) -> subprocess.CompletedProcess[str]:
    return run("ptxlab", "exec", *options.split(), "--", *command, status=status)


@pytest.fixture(scope="session")
def nvcc(tmp_path_factory: pytest.TempPathFactory) -> Build:
    """Compiles files of `programs`, once for each set of flags."""
    built: dict[tuple[str, str], Path] = {}

    def build(sources: str, flags: str = "") -> Path:
        if (sources, flags) not in built:
            output = tmp_path_factory.mktemp("nvcc") / Path(sources.split()[0]).stem
            run("nvcc", *flags.split(), *(HERE / "programs" / name for name in sources.split()), "-o", output)
            built[sources, flags] = output
        return built[sources, flags]

    return build
