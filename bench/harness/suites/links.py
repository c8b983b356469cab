"""Dependency links against plain GMMs of equal parameter count, on delta and LDA+MLLT features.

One model is trained for each feature type. bench_links derives the variants of its
speaker-independent GMMs, which are decoded with --fast.
"""

from pathlib import Path

from ..benchmark import Benchmark
from ..corpora import Corpus

BASELINE_VARIANT = "none-4"
VARIANTS = [BASELINE_VARIANT, "random-4-3", "likelihood-4-3", "discriminative-4-3", "full"]


def compare_variants(benchmark: Benchmark, features: str, model: Path, corpus: Corpus) -> None:
    benchmark.report.add_table(
        f"{features}, {corpus}:", "variant", "CPU s", "WER %", f"p against {BASELINE_VARIANT}"
    )
    baseline = None
    for variant in VARIANTS:
        run = benchmark.transcribe_audio(
            f"links, {features}, {variant}", Path(f"{model}.{variant}"), corpus.manifest, "--fast"
        )
        if variant == BASELINE_VARIANT:
            baseline = run
        if run:
            p_value = ""
            if baseline and run is not baseline:
                comparison = benchmark.score_run(baseline, corpus, "--compare", run.output)[
                    "compare"
                ]
                p_value = f"{comparison['p_value']:.3f}"
            benchmark.report.add_row(
                variant, f"{run.cpu_seconds:.1f}", benchmark.format_wer(run, corpus), p_value
            )


def run_suite(benchmark: Benchmark) -> None:
    train, test = map(benchmark.data.load_librispeech, ("train-5h", benchmark.options.test_set))
    first_speaker = test.derive_corpus(
        "-one-speaker",
        (
            utterance
            for utterance in test.utterances
            if utterance.speaker == test.utterances[0].speaker
        ),
    )
    program = benchmark.build_microbenchmark("links")
    for features, arguments in ("deltas", ["--deltas"]), ("LDA+MLLT", []):
        if not (result := benchmark.train_model(train, "--fast", *arguments)):
            continue
        model = result[1]
        if run := benchmark.run_command(
            f"links, {features}",
            program,
            model,
            train.manifest,
            "independent",
            model,
            *VARIANTS,
            creates=Path(f"{model}.{VARIANTS[-1]}"),
        ):
            benchmark.report.add_listing(f"{features}, training:", run.output.read_text())
            for corpus in first_speaker, test:
                compare_variants(benchmark, features, model, corpus)
