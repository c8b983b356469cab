"""CPU time per frame by component, from perf's samples, and the bound set by GMM scoring."""

import re
from collections import Counter
from pathlib import Path

from ..benchmark import DECODING_MODES, Benchmark
from ..files import get_output

# Patterns for "object file:function" or "library:". A sample belongs to the first that matches.
COMPONENT_PATTERNS = {
    "front end": r"senone_frontend|^lib(kissfft|sndfile|soxr)",
    "GMM scoring": r"acoustic/(gmm/(gmm|residual)_scorer|score)|:(score_block|pack_frames)",
    "acoustic look-ahead": r"decoder/acoustic_lookahead",
    "search": r"decoder/search\.",
    "search network expansion, with LM look-ahead": r"decoder/(search_network|decoding_graph)",
    "lattice": r"decoder/lattice/",
    "transforms and adaptation": r"senone_(acoustic|adaptation|alignment)",
    "other: kernel, C library, output": r"",
}
FRAMES_PER_SECOND = 100


def get_component_index(location: str) -> int:
    return next(
        index
        for index, pattern in enumerate(COMPONENT_PATTERNS.values())
        if re.search(pattern, location)
    )


def map_functions_to_components(build_directory: Path) -> dict[str, int]:
    """Uses the object files' symbols, because a release build has no line tables."""
    objects = [
        path
        for layer in ("frontend", "acoustic", "decoder", "alignment", "adaptation")
        for path in build_directory.glob(f"CMakeFiles/senone_{layer}.dir/**/*.o")
    ]
    components: dict[str, int] = {}
    for path, name in re.findall(
        r"^(.*):\w+ [tT] (\S+)$", get_output("nm", "-A", "--defined-only", *objects), re.MULTILINE
    ):
        index = get_component_index(f"{path.removeprefix(str(build_directory))}:{name}")
        components[name] = min(components.get(name, index), index)  # static names may repeat
    return components


def compute_fractions(benchmark: Benchmark, samples: Path) -> list[float]:
    report = get_output(
        "perf", "report", "-i", samples, "--stdio", "-q", "-F", "sample,dso,sym", "-t", ";"
    )
    components = map_functions_to_components(benchmark.options.build_directory)
    counts: Counter[int] = Counter()
    for count, library, name in re.findall(r"^ *(\d+) *;(\S+) *;\[.\] (\S+)", report, re.MULTILINE):
        is_known = library == benchmark.senone.name and name in components
        counts[components[name] if is_known else get_component_index(f"{library}:")] += int(count)
    return [counts[index] / counts.total() for index in range(len(COMPONENT_PATTERNS))]


def run_suite(benchmark: Benchmark) -> None:
    model, corpus = benchmark.get_librispeech_model(), benchmark.data.load_librispeech("dev6")
    columns = {}
    for mode, arguments in DECODING_MODES.items():
        samples = benchmark.results_directory / f"perf{''.join(arguments)}.data"
        sampled = benchmark.run_command(
            f"profile, {mode}",
            "perf",
            "record",
            "-q",
            "-N",
            "-e",
            "cpu-clock",
            "-F",
            999,
            "-o",
            samples,
            benchmark.senone,
            "transcribe",
            corpus.manifest,
            "-m",
            model,
            "-q",
            "-j",
            1,
            *arguments,
            *benchmark.options.transcribe_arguments,
            creates=samples,
        )
        unsampled = benchmark.transcribe_audio(
            f"profile, {mode}, unsampled", model, corpus.manifest, *arguments
        )
        if sampled and unsampled:
            speed = corpus.duration_seconds / unsampled.cpu_seconds
            microseconds = 1e6 / FRAMES_PER_SECOND / speed
            columns[mode] = [
                *(
                    f"{microseconds * fraction:.1f} ({fraction:.0%})"
                    for fraction in compute_fractions(benchmark, samples)
                ),
                f"{microseconds:.1f} ({speed:.0f}× real time)",
            ]
    benchmark.report.add_table(
        f"{corpus}, per-speaker adaptation: microseconds per 10 ms frame.", "component", *columns
    )
    for row in zip([*COMPONENT_PATTERNS, "total"], *columns.values(), strict=True):
        benchmark.report.add_row(*row)
    if run := benchmark.run_command(
        "profile, bound", benchmark.build_microbenchmark("gmm_bound"), model
    ):
        benchmark.report.add_text(f"\n{run.output.read_text().rstrip()}")
