"""Paths, subprocesses, and file creation that is safe when two drivers share a work directory."""

import contextlib
import fcntl
import shutil
import subprocess
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WEATHER_HMM = ROOT / "docs/examples/weather.json"
SPHINX_MODEL_DIRECTORY = Path("/usr/share/pocketsphinx/model/en-us")
CMUDICT = SPHINX_MODEL_DIRECTORY / "cmudict-en-us.dict"


class BenchmarkError(Exception):
    """A missing prerequisite or a wrong result. It ends the suite, without a traceback."""


def require_path(path: Path, remedy: str) -> Path:
    if not path.exists():
        raise BenchmarkError(f"{path} does not exist; {remedy}")
    return path


def get_output(*command: object) -> str:
    """Runs `command` and returns its standard output; raises if its exit status is not 0."""
    return subprocess.check_output([str(argument) for argument in command], text=True)


@contextlib.contextmanager
def lock_path(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f".{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def create_once(path: Path, create: Callable[[Path], object]) -> Path:
    """Unless `path` exists, calls create(temporary_path) and renames its file or directory."""
    if not path.exists():
        with lock_path(path):
            if not path.exists():
                temporary_path = path.with_name(f"partial-{path.name}")
                shutil.rmtree(temporary_path, ignore_errors=True)
                create(temporary_path)
                temporary_path.rename(path)
    return path


def write_lines(path: Path, lines: Iterable[str]) -> Path:
    """Leaves an identical file untouched, so that the cached runs that read it stay valid."""
    text = "".join(f"{line}\n" for line in lines)
    with lock_path(path):
        if not path.exists() or path.read_text() != text:
            path.write_text(text)
    return path
