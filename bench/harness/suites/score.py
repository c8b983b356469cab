"""`senone score` against Kaldi's compute-wer, NIST's sclite and jiwer, where installed."""

import importlib.util
import random
import re
import shutil
import sys
from pathlib import Path

from ..benchmark import COST_COLUMNS, Benchmark, format_costs
from ..files import write_lines
from ..peers import kaldi

Transcripts = dict[str, str]


def create_transcripts(words: list[str], utterance_count: int) -> tuple[Transcripts, Transcripts]:
    """Returns a reference, and a copy with 12% substitutions, 4% deletions and 4% insertions."""
    generator = random.Random(1)
    references, hypotheses = {}, {}
    for index in range(utterance_count):
        reference = words[
            len(words) * index // utterance_count : len(words) * (index + 1) // utterance_count
        ]
        hypothesis = []
        for word in reference:
            sample = generator.random()
            if sample >= 0.04:
                hypothesis.append(generator.choice(words) if sample < 0.16 else word)
            if sample > 0.96:
                hypothesis.append(generator.choice(words))
        utterance_id = f"s{index // 100:03}_{index:06}"
        references[utterance_id], hypotheses[utterance_id] = (
            " ".join(reference),
            " ".join(hypothesis),
        )
    return references, hypotheses


def write_transcripts(
    benchmark: Benchmark, name: str, transcripts: Transcripts, line_format: str = "{0} {1}"
) -> Path:
    return write_lines(
        benchmark.results_directory / name,
        (line_format.format(*item) for item in transcripts.items()),
    )


def measure_command(
    benchmark: Benchmark,
    title: str,
    *command: object,
    repeat_count: int = 1,
    dependencies: tuple[Path, ...] = (),
) -> None:
    if run := benchmark.run_command(
        title, *command, repeat_count=repeat_count, dependencies=dependencies
    ):
        summary = re.search(r"^.*([WC]ER|Sum).*$", run.output.read_text(), re.MULTILINE)
        benchmark.report.add_row(
            title,
            *format_costs(run),
            " ".join(summary[0].replace("|", "").split()) if summary else "",
        )


def measure_many_utterances(
    benchmark: Benchmark, words: list[str], should_run_sclite: bool
) -> None:
    utterance_count = max(len(words) * 3 // 100, 1)
    benchmark.report.add_table(
        f"{len(words):,} words in {utterance_count:,} utterances:",
        "scorer",
        *COST_COLUMNS,
        "result",
    )
    sides = dict(zip(("ref", "hyp"), create_transcripts(words, utterance_count), strict=True))
    paths = tuple(
        write_transcripts(benchmark, f"{len(words)}.{side}", transcripts)
        for side, transcripts in sides.items()
    )
    measure_command(benchmark, "senone", benchmark.senone, "score", *paths, repeat_count=5)
    compute_wer = kaldi.get_prefix(benchmark.options) / "bin/compute-wer"
    if compute_wer.exists():
        measure_command(
            benchmark,
            "compute-wer",
            compute_wer,
            "--text",
            *(f"ark:{path}" for path in paths),
            repeat_count=5,
            dependencies=paths,
        )
    for option in "--normalize english", "--cer", "--sclite":
        measure_command(
            benchmark, f"senone {option}", benchmark.senone, "score", *paths, *option.split()
        )
    if should_run_sclite and shutil.which("sctk"):
        reference, hypothesis = (
            write_transcripts(benchmark, f"{len(words)}.{side}.trn", transcripts, "{1} ({0})")
            for side, transcripts in sides.items()
        )
        measure_command(
            benchmark,
            "sclite",
            "sctk",
            "sclite",
            "-r",
            reference,
            "-h",
            hypothesis,
            "-i",
            "spu_id",
            "-o",
            "rsum",
            "stdout",
        )


def measure_one_utterance(benchmark: Benchmark, words: list[str]) -> None:
    benchmark.report.add_table(
        f"{len(words):,} words in one utterance:", "scorer", *COST_COLUMNS, "result"
    )
    references, hypotheses = create_transcripts(words, 1)
    reversed_hypotheses = {utterance_id: text[::-1] for utterance_id, text in hypotheses.items()}
    reference, hypothesis, unrelated = (
        write_transcripts(benchmark, f"{len(words)}-single.{side}", transcripts)
        for side, transcripts in (
            ("ref", references),
            ("hyp", hypotheses),
            ("reversed", reversed_hypotheses),
        )
    )
    measure_command(
        benchmark, "senone", benchmark.senone, "score", reference, hypothesis, repeat_count=3
    )
    measure_command(
        benchmark, "senone, unrelated texts", benchmark.senone, "score", reference, unrelated
    )


def measure_normalizer_agreement(benchmark: Benchmark, corpus: Path) -> None:
    if not all(importlib.util.find_spec(name) for name in ("jiwer", "whisper_normalizer")):
        print(
            "bench/run: jiwer or whisper-normalizer is not installed; skipping the comparison",
            file=sys.stderr,
        )
        return
    from ..peers.whisper_comparison import compare_normalizers

    if run := benchmark.transcribe_audio(corpus.name, benchmark.options.english_model, corpus):
        compare_normalizers(benchmark, f"The bundled model on {corpus.name}:", corpus, run.output)


def run_suite(benchmark: Benchmark) -> None:
    words = " ".join(benchmark.data.read_lm_sentences(100_000)).split()
    for word_count, should_run_sclite in (
        (100_000, True),
        (1_000_000, benchmark.options.full_sclite),
    ):
        measure_many_utterances(
            benchmark, words[: benchmark.scale_size(word_count)], should_run_sclite
        )
    for word_count in 10_000, 100_000:
        measure_one_utterance(benchmark, words[: benchmark.scale_size(word_count)])
    for corpus in benchmark.options.corpora:
        measure_normalizer_agreement(benchmark, corpus)
