"""Timed runs, cached for as long as their programs and inputs stay the same."""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .files import lock_path
from .options import Options


@dataclass(frozen=True)
class Run:
    title: str
    output: Path
    log: Path
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float


def time_command(
    command: Sequence[object], output: Path, log: Path, stdin: Path | None = None
) -> tuple[int, float, float]:
    """Returns the exit status, CPU seconds (children included) and wall seconds."""
    with (
        (stdin or Path(os.devnull)).open() as input_file,
        output.open("w") as output_file,
        log.open("w") as log_file,
    ):
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdin=input_file, stdout=output_file, stderr=log_file
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall_seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    return process.returncode, usage.ru_utime + usage.ru_stime, wall_seconds


def format_speedup(baseline: Run | None, run: Run | None) -> str:
    return f"{baseline.cpu_seconds / run.cpu_seconds:.2f}" if baseline and run else ""


class Runner:
    def __init__(self, options: Options, senone: Path, cache_directory: Path) -> None:
        self.options = options
        self.senone = senone
        self.cache_directory = cache_directory
        self.failed_titles: list[str] = []
        self._executed_records: set[Path] = set()

    def is_selected(self, title: str) -> bool:
        only, skip = self.options.only_pattern, self.options.skip_pattern
        return (not only or bool(re.search(only, title))) and not (skip and re.search(skip, title))

    def run_command(
        self,
        title: str,
        *command: object,
        creates: Path | None = None,
        stdin: Path | None = None,
        dependencies: Sequence[Path] = (),
        repeat_count: int = 1,
        allow_failure: bool = False,
    ) -> Run | None:
        """Returns the fastest of `repeat_count` executions, or the cached result.

        The cache key covers `stdin`, `dependencies` and each file in `command` except `creates`.
        Returns None if the command fails, if an argument is None (the result of an earlier run
        that is missing), or if the run is neither selected nor cached.
        """
        if None in command:
            return None
        record = (
            self.cache_directory
            / f"{self._compute_key([*command, stdin, *dependencies], creates)}.json"
        )
        if self.is_selected(title):
            with lock_path(record):
                is_stale = self.options.ignore_cache and record not in self._executed_records
                if is_stale or not record.exists() or (creates and not creates.exists()):
                    self._execute(
                        title, list(map(str, command)), record, stdin, repeat_count, allow_failure
                    )
        if not record.exists():
            return None
        return Run(
            title,
            record.with_suffix(".out"),
            record.with_suffix(".log"),
            *json.loads(record.read_text())["cost"],
        )

    def _compute_key(self, arguments: Sequence[object], creates: Path | None) -> str:
        def describe_argument(argument: object) -> str:
            if not isinstance(argument, Path) or argument == creates or not argument.is_file():
                return str(argument)
            if argument == self.senone:  # by content, so that relinking invalidates nothing
                return hashlib.sha256(argument.read_bytes()).hexdigest()
            return f"{argument} {argument.stat().st_size} {argument.stat().st_mtime_ns}"

        parts = [*map(describe_argument, arguments), os.environ.get("SENONE_CPU", "")]
        return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]

    def _execute(
        self,
        title: str,
        command: list[str],
        record: Path,
        stdin: Path | None,
        repeat_count: int,
        allow_failure: bool,
    ) -> None:
        record.unlink(missing_ok=True)
        output, log, memory = (record.with_suffix(suffix) for suffix in (".out", ".log", ".memory"))
        costs = []
        for _ in range(repeat_count):
            # The peak memory of a direct child would include this interpreter's.
            status, cpu_seconds, wall_seconds = time_command(
                ["/usr/bin/time", "-f", "%M", "-o", memory, *command], output, log, stdin
            )
            if status and not (allow_failure and output.stat().st_size):
                print(
                    f"bench/run: exit status {status} from {shlex.join(command)[:1000]}:",
                    log.read_text()[-1000:],
                    sep="\n",
                    file=sys.stderr,
                )
                self.failed_titles.append(title)
                return
            costs.append((cpu_seconds, wall_seconds, int(memory.read_text().split()[-1]) / 1024))
        record.write_text(json.dumps({"command": command, "cost": min(costs)}))
        self._executed_records.add(record)
