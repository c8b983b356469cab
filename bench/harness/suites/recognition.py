"""The model of train-5h against Kaldi's; SIMD levels, threads and start-up time."""

import os
import platform
import statistics
from collections.abc import Sequence
from pathlib import Path

from ..audio import get_duration
from ..benchmark import DECODING_MODES, Benchmark
from ..corpora import Corpus
from ..files import BenchmarkError
from ..peers import kaldi
from ..runner import format_speedup, time_command

SIMD_CPU_FLAGS = {"avx2": "avx2", "avx512": "avx512bw"}


def compare_with_kaldi(benchmark: Benchmark, model: Path | None, corpus: Corpus) -> None:
    benchmark.add_decoding_table(f"{corpus}, per-speaker adaptation, one thread:", "× Kaldi")
    baseline = kaldi.decode_one_pass(benchmark, f"Kaldi, one pass, {corpus.name}", corpus)
    benchmark.add_decoding_row(baseline, corpus, format_speedup(baseline, baseline))
    for mode, arguments in DECODING_MODES.items():
        run = benchmark.transcribe_audio(
            f"{mode}, {corpus.name}", model, corpus.manifest, *arguments
        )
        benchmark.add_decoding_row(run, corpus, format_speedup(baseline, run))


def measure_unlabelled_audio(benchmark: Benchmark, model: Path | None, corpus: Corpus) -> None:
    benchmark.add_decoding_table(f"{corpus}, per-utterance adaptation:")
    for mode, arguments in DECODING_MODES.items():
        benchmark.add_decoding_row(
            benchmark.transcribe_audio(
                f"{mode}, per utterance", model, corpus.audio_directory, *arguments
            ),
            corpus,
        )


def measure_simd_levels(benchmark: Benchmark, model: Path | None, corpus: Corpus) -> None:
    flags = Path("/proc/cpuinfo").read_text().split() if platform.machine() == "x86_64" else []
    levels = ["baseline", *(level for level, flag in SIMD_CPU_FLAGS.items() if flag in flags)]
    benchmark.add_decoding_table(f"{corpus}, per-utterance adaptation, by `SENONE_CPU`:")
    for mode, arguments in DECODING_MODES.items():
        for level in levels:
            run = benchmark.transcribe_audio(
                f"{mode}, SIMD level {level}",
                model,
                corpus.audio_directory,
                *arguments,
                launcher=["env", f"SENONE_CPU={level}"],
            )
            benchmark.add_decoding_row(run, corpus)


def measure_threads(benchmark: Benchmark, model: Path | None, corpus: Corpus) -> None:
    benchmark.report.add_table(
        f"{corpus}, per-speaker adaptation, wall time:",
        "command",
        "`-j 1`, s",
        "`-j 2`, s",
        "speed-up",
        "same output",
    )
    for mode, arguments in DECODING_MODES.items():
        serial = benchmark.transcribe_audio(
            f"{mode}, {corpus.name}", model, corpus.manifest, *arguments
        )
        parallel = benchmark.transcribe_audio(
            f"{mode}, -j 2", model, corpus.manifest, *arguments, thread_count=2
        )
        if serial and parallel:
            benchmark.report.add_row(
                mode,
                f"{serial.wall_seconds:.1f}",
                f"{parallel.wall_seconds:.1f}",
                f"{serial.wall_seconds / parallel.wall_seconds:.2f}",
                "yes" if serial.output.read_bytes() == parallel.output.read_bytes() else "NO",
            )


def select_short_files(corpus: Corpus, max_count: int) -> list[Path]:
    """Returns the files that are closest to three seconds long, at most one per speaker."""
    paths: dict[str, Path] = {}
    for utterance in sorted(
        corpus.utterances, key=lambda utterance: abs(get_duration(utterance.path) - 3)
    ):
        paths.setdefault(utterance.speaker, utterance.path)
    return list(paths.values())[:max_count]


def measure_startup(benchmark: Benchmark, model: Path, paths: list[Path]) -> None:
    """These runs take milliseconds, so they are timed directly and never cached."""
    durations = list(map(get_duration, paths))
    benchmark.report.add_table(
        f"The whole process on one file of {min(durations):.1f} to {max(durations):.1f} s, "
        "warm page cache:",
        "command",
        "files",
        "wall ms: median (range)",
        "CPU ms: median (range)",
    )
    cases: list[tuple[str, Sequence[object], list[Path]]] = [
        (mode, arguments, paths) for mode, arguments in DECODING_MODES.items()
    ]
    cases.append(("`transcribe --lm trigram.arpa`", ["--lm", benchmark.get_trigram()], paths[:3]))
    log = benchmark.results_directory / "startup.log"
    for mode, arguments, case_paths in cases:
        if not benchmark.runner.is_selected(f"{mode}, start-up"):
            continue
        command = [
            benchmark.senone,
            "transcribe",
            "-m",
            model,
            "-j",
            1,
            "-q",
            *arguments,
            *benchmark.options.transcribe_arguments,
        ]
        timings = [
            time_command([*command, path], Path(os.devnull), log)
            for path in [case_paths[0], *case_paths]
        ]
        statuses, cpu_seconds, wall_seconds = zip(*timings[1:], strict=True)  # less the warm-up
        if any(statuses):
            raise BenchmarkError(f"{mode} failed with exit statuses {statuses}; see {log}")
        benchmark.report.add_row(
            mode,
            len(case_paths),
            *(
                f"{1e3 * statistics.median(times):.0f} "
                f"({1e3 * min(times):.0f} to {1e3 * max(times):.0f})"
                for times in (wall_seconds, cpu_seconds)
            ),
        )


def run_suite(benchmark: Benchmark) -> None:
    model = benchmark.get_librispeech_model()
    test, dev6 = map(benchmark.data.load_librispeech, (benchmark.options.test_set, "dev6"))
    compare_with_kaldi(benchmark, model, test)
    measure_unlabelled_audio(benchmark, model, dev6)
    measure_simd_levels(benchmark, model, dev6.select_every(10))
    measure_threads(benchmark, model, test)
    if model:
        paths = select_short_files(
            benchmark.data.load_librispeech("dev"), 3 if benchmark.is_trial else 15
        )
        measure_startup(benchmark, model, paths)
