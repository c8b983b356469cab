"""Compares `senone score --normalize english` with whisper-normalizer and jiwer."""

from pathlib import Path
from typing import Any

import jiwer
from whisper_normalizer.english import EnglishTextNormalizer

from ..benchmark import Benchmark


def join_words(alignment: dict[str, Any], column: int) -> str:
    """Returns the reference (column 1) or hypothesis (column 2) of one aligned utterance."""
    return " ".join(step[column] for step in alignment["steps"] if step[column] is not None)


def count_jiwer_errors(references: list[str], hypotheses: list[str]) -> tuple[int, int]:
    """Returns the error count and the reference word count."""
    result = jiwer.process_words(references, hypotheses)
    return (
        result.substitutions + result.deletions + result.insertions,
        result.hits + result.substitutions + result.deletions,
    )


def compare_normalizers(
    benchmark: Benchmark, caption: str, reference: Path, hypothesis: Path
) -> None:
    def add_row(title: str, error_count: int, word_count: int) -> None:
        benchmark.report.add_row(
            title, error_count, word_count, f"{100 * error_count / word_count:.2f}"
        )

    def add_senone_row(*arguments: str) -> tuple[list[str], list[str]]:
        """Returns the references and hypotheses as Senone compared them."""
        score = benchmark.score_files(reference, hypothesis, "--alignments", *arguments)
        add_row(f"`{' '.join(('senone score', *arguments))}`", score["errors"], score["words"])
        return (
            [join_words(alignment, 1) for alignment in score["alignments"]],
            [join_words(alignment, 2) for alignment in score["alignments"]],
        )

    benchmark.report.add_table(caption, "scorer", "errors", "words", "WER %")
    references, hypotheses = add_senone_row("--exact")
    add_row("jiwer", *count_jiwer_errors(references, hypotheses))
    add_senone_row()
    add_senone_row("--normalize", "english")
    for title, normalizer in (
        ("jiwer, whisper-normalizer", EnglishTextNormalizer()),
        (
            'jiwer, whisper-normalizer with `compat="whisper"`',
            EnglishTextNormalizer(compat="whisper"),
        ),
    ):
        add_row(
            title,
            *count_jiwer_errors(
                [normalizer(text) for text in references],
                [normalizer(text) for text in hypotheses],
            ),
        )
