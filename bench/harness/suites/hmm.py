"""`senone hmm` against hmmlearn, if it is installed, and Viterbi decoding in bounded memory."""

import importlib.util
import os
import sys

from ..benchmark import COST_COLUMNS, Benchmark, format_costs
from ..files import WEATHER_HMM, BenchmarkError


def measure_memory_limit(benchmark: Benchmark, step_count: int) -> None:
    observations = benchmark.results_directory / f"observations-{step_count}"
    if not benchmark.run_command(
        "hmm sample",
        benchmark.senone,
        "hmm",
        "sample",
        WEATHER_HMM,
        "--length",
        step_count,
        "-o",
        observations,
        creates=observations,
    ):
        return
    outputs = set()
    for megabytes in 1024, 8:
        if run := benchmark.run_command(
            "hmm decode",
            benchmark.senone,
            "hmm",
            "decode",
            WEATHER_HMM,
            observations,
            "--memory",
            megabytes,
        ):
            benchmark.report.add_row(f"{step_count:,}", megabytes, *format_costs(run))
            outputs.add(run.output.read_bytes())
    if len(outputs) > 1:
        raise BenchmarkError(f"--memory changed the Viterbi path of {step_count} steps")


def run_suite(benchmark: Benchmark) -> None:
    if not importlib.util.find_spec("hmmlearn"):
        print("bench/run: hmmlearn is not installed; skipping the comparison", file=sys.stderr)
    elif benchmark.runner.is_selected("hmmlearn"):
        os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")  # NumPy reads at import
        from ..peers.hmmlearn_comparison import compare_with_hmmlearn

        compare_with_hmmlearn(benchmark)
    benchmark.report.add_table("`hmm decode`:", "steps", "`--memory`", *COST_COLUMNS)
    for step_count in 1_000_000, 10_000_000:
        measure_memory_limit(benchmark, benchmark.scale_size(step_count))
