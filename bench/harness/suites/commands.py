"""The C API, and the commands that no other suite times."""

import os
import random
from pathlib import Path

from ..benchmark import COST_COLUMNS, Benchmark, format_costs
from ..corpora import Corpus
from ..files import WEATHER_HMM, write_lines


def measure_api(benchmark: Benchmark, corpus: Corpus) -> None:
    if run := benchmark.run_command(
        f"C API, {corpus.name}",
        benchmark.build_microbenchmark("api"),
        benchmark.options.english_model,
        corpus.join_audio(),
        corpus.join_text(),
    ):
        benchmark.report.add_text(
            f"\nThe C API on {corpus} as one recording:\n\n{run.output.read_text().rstrip()}"
        )


def measure_command(
    benchmark: Benchmark, title: str, *arguments: object, creates: Path | None = None
) -> None:
    if run := benchmark.run_command(title, benchmark.senone, *arguments, "-j", 1, creates=creates):
        benchmark.report.add_row(title, *format_costs(run))


def measure_hmm_commands(benchmark: Benchmark, step_count: int) -> None:
    observations, size = (
        benchmark.results_directory / f"weather-{step_count}",
        f"{step_count:,} steps",
    )
    measure_command(
        benchmark,
        f"`hmm sample`, {size}",
        "hmm",
        "sample",
        WEATHER_HMM,
        "--length",
        step_count,
        "-o",
        observations,
        creates=observations,
    )
    measure_command(
        benchmark, f"`hmm likelihood`, {size}", "hmm", "likelihood", WEATHER_HMM, observations
    )
    measure_command(
        benchmark, f"`hmm train`, {size}", "hmm", "train", WEATHER_HMM, observations, "-o", "-"
    )


def measure_text_commands(benchmark: Benchmark, sentence_count: int, oov_word_count: int) -> None:
    sentences = benchmark.data.read_lm_sentences(sentence_count)
    text = write_lines(benchmark.results_directory / f"sentences-{sentence_count}.txt", sentences)
    lm, trigram, size = (
        text.with_suffix(".arpa"),
        benchmark.get_trigram(),
        f"{len(sentences):,} sentences",
    )
    measure_command(benchmark, f"`lm train`, {size}", "lm", "train", text, "-o", lm, creates=lm)
    measure_command(
        benchmark,
        "`lm mix`, that LM with itself",
        "lm",
        "mix",
        lm,
        lm,
        "--weight",
        0.5,
        "-o",
        os.devnull,
    )
    measure_command(benchmark, f"`lm ppl`, {size}", "lm", "ppl", trigram, text)
    measure_command(
        benchmark, f"`lm sample`, {size}", "lm", "sample", trigram, "-n", len(sentences)
    )
    vocabulary = sorted(
        {word.lower() for sentence in sentences for word in sentence.split() if word.isalpha()}
    )
    oov_words = [word + "ish" for word in random.Random(1).choices(vocabulary, k=oov_word_count)]
    measure_command(
        benchmark,
        f"`pronounce`, {oov_word_count:,} OOV words",
        "pronounce",
        "-m",
        benchmark.options.english_model,
        *oov_words,
    )


def run_suite(benchmark: Benchmark) -> None:
    dev6 = benchmark.data.load_librispeech("dev6")
    for corpus in dev6.select_every(10), dev6:
        measure_api(benchmark, corpus)
    benchmark.report.add_table("Other commands:", "command", *COST_COLUMNS)
    for size in map(benchmark.scale_size, (1000, 10000)):
        measure_hmm_commands(benchmark, step_count=100 * size)
        measure_text_commands(benchmark, sentence_count=10 * size, oov_word_count=size)
    for model in (
        *benchmark.results_directory.glob("an4-train-*.senone"),
        benchmark.options.english_model,
    ):
        measure_command(
            benchmark, f"`info`, a model of {model.stat().st_size / 1e6:.0f} MB", "info", model
        )
