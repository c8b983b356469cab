"""`senone features` on 6 and 60 minutes of read speech."""

import os
from pathlib import Path

from ..audio import get_duration, run_sox
from ..benchmark import Benchmark
from ..files import create_once


def measure_recording(benchmark: Benchmark, recording: Path) -> None:
    stereo = create_once(
        recording.with_suffix(".stereo.wav"),
        lambda path: run_sox(recording, "-r", 44100, "-c", 2, path, "rate", "-q"),
    )
    command = [benchmark.senone, "features", "-o", os.devnull]
    cases = {
        "text": [*command, recording],
        "binary": [*command, recording, "--binary"],
        "binary with deltas": [*command, recording, "--binary", "--deltas"],
        "binary, baseline SIMD level": [
            "env",
            "SENONE_CPU=baseline",
            *command,
            recording,
            "--binary",
        ],
        "binary from 44.1 kHz stereo": [*command, stereo, "--binary"],
    }
    seconds = get_duration(recording)
    for title, arguments in cases.items():
        if run := benchmark.run_command(f"features, {title}", *arguments, repeat_count=3):
            benchmark.report.add_row(
                title,
                f"{seconds / 60:.1f}",
                f"{run.cpu_seconds:.3f}",
                f"{seconds / run.cpu_seconds:.0f}",
                f"{run.peak_megabytes:.0f}",
            )


def run_suite(benchmark: Benchmark) -> None:
    corpus = benchmark.data.load_librispeech("dev6")
    short = create_once(
        corpus.directory / "short.wav",
        lambda path: run_sox(corpus.join_audio(), path, "trim", 0, benchmark.scale_size(360)),
    )
    long = create_once(
        corpus.directory / "long.wav", lambda path: run_sox(short, path, "repeat", 9)
    )
    benchmark.report.add_table(
        "`features`, the fastest of three runs:",
        "output",
        "minutes",
        "CPU s",
        "× real time",
        "memory, MB",
    )
    for recording in short, long:
        measure_recording(benchmark, recording)
