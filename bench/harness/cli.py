"""The table of suites, and the entry point."""

import subprocess
import sys
import traceback
from collections.abc import Callable

from .benchmark import Benchmark
from .files import BenchmarkError
from .options import parse_options
from .peers import kaldi
from .suites import (
    adapt,
    align,
    beams,
    commands,
    english,
    features,
    grammar,
    headline,
    hmm,
    links,
    lm,
    micro,
    profile,
    recognition,
    score,
    silence,
    training,
    transcribe,
    wer,
)


def download_inputs(benchmark: Benchmark) -> None:
    benchmark.data.download_missing(benchmark.options.mirror_url)
    kaldi.install_kaldi(benchmark.options)


DEFAULT_SUITES: dict[str, Callable[[Benchmark], None]] = {
    "headline": headline.run_suite,
    "recognition": recognition.run_suite,
    "beams": beams.run_suite,
    "profile": profile.run_suite,
    "english": english.run_suite,
    "transcribe": transcribe.run_suite,
    "grammar": grammar.run_suite,
    "training": training.run_librispeech_suite,
    "an4": training.run_an4_suite,
    "scale": training.run_scale_suite,
    "graphemes": training.run_graphemes_suite,
    "mislabelled": training.run_mislabelled_suite,
    "mpi": training.run_mpi_suite,
    "links": links.run_suite,
    "adapt": adapt.run_suite,
    "align": align.run_suite,
    "lm": lm.run_estimation_suite,
    "smoothing": lm.run_smoothing_suite,
    "silence": silence.run_suite,
    "score": score.run_suite,
    "features": features.run_suite,
    "hmm": hmm.run_suite,
    "commands": commands.run_suite,
    "micro": micro.run_suite,
}
SUITES = {"download": download_inputs, "wer": wer.run_suite, **DEFAULT_SUITES}


def main() -> None:
    options = parse_options(SUITES)
    try:
        benchmark = Benchmark(options)
    except BenchmarkError as error:
        sys.exit(f"bench/run: {error}")
    failures = benchmark.runner.failed_titles
    for name in options.suites or DEFAULT_SUITES:
        benchmark.report.add_text(f"## {name}")
        try:
            SUITES[name](benchmark)
        except (BenchmarkError, OSError, subprocess.CalledProcessError) as error:
            print(f"bench/run: {name}: {error}", file=sys.stderr)
            failures.append(name)
        except Exception:  # the remaining suites still run
            traceback.print_exc()
            failures.append(name)
        benchmark.report.save(benchmark.results_directory / f"{name}.md")
        print(flush=True)
    if failures:
        sys.exit(f"bench/run: failed: {'; '.join(failures)}")
