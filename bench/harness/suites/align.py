"""`senone align` on utterances joined into one recording, whose boundaries are therefore known."""

import random
import statistics
from collections.abc import Callable
from typing import Any, NamedTuple

from ..audio import get_duration
from ..benchmark import Benchmark, read_json_lines
from ..corpora import Corpus
from ..files import BenchmarkError, write_lines

CONFIDENCE_BINS = (0, 0.5), (0.5, 0.9), (0.9, 0.99), (0.99, 1.01)
Span = tuple[float, float]


class Sentence(NamedTuple):
    words: list[str]
    span: Span | None  # None if the words are not in the recording


Transcript = list[Sentence]


def split_corpus(corpus: Corpus, min_seconds: float) -> tuple[Corpus, Transcript, Transcript]:
    """Returns a recording's utterances, its transcript, and as many unspoken sentences."""
    spoken, seconds = [], 0.0
    for utterance in corpus.utterances:
        if seconds >= min_seconds:
            break
        end_seconds = seconds + get_duration(utterance.path)
        spoken.append(Sentence(utterance.text.split(), (seconds, end_seconds)))
        seconds = end_seconds
    count = len(spoken)
    unspoken = [
        Sentence(utterance.text.split(), None) for utterance in corpus.utterances[count : 2 * count]
    ]
    if not unspoken:
        raise BenchmarkError(f"{corpus} is too short for a recording of {min_seconds:.0f} s")
    return corpus.derive_corpus(f"-first-{count}", corpus.utterances[:count]), spoken, unspoken


def edit_sentences(
    spoken: Transcript, unspoken: Transcript, generator: random.Random
) -> Transcript:
    """Deletes 2% of the sentences, and inserts as many unspoken ones."""
    edit_count = max(1, round(0.02 * len(spoken)))
    deleted = generator.sample(range(len(spoken)), edit_count)
    transcript = [sentence for index, sentence in enumerate(spoken) if index not in deleted]
    for sentence in generator.sample(unspoken, edit_count):
        transcript.insert(generator.randrange(len(transcript) + 1), sentence)
    return transcript


def substitute_words(
    spoken: Transcript, unspoken: Transcript, generator: random.Random
) -> Transcript:
    """Replaces 5% of the words."""
    candidates = [word for sentence in unspoken for word in sentence.words]
    transcript = []
    for words, span in spoken:
        for word in words:
            substitute = generator.choice(candidates)
            is_replaced = generator.random() < 0.05 and substitute != word
            transcript.append(
                Sentence([substitute], None) if is_replaced else Sentence([word], span)
            )
    return transcript


CASES: dict[str, Callable[[Transcript, Transcript, random.Random], Transcript]] = {
    "clean": lambda spoken, _unspoken, _generator: spoken,
    "edited": edit_sentences,
    "wrong-words": substitute_words,
    "middle": lambda spoken, _unspoken, _generator: spoken[len(spoken) // 3 : -len(spoken) // 3],
    "book": lambda spoken, unspoken, _generator: unspoken + spoken + unspoken,
    "other": lambda _spoken, unspoken, _generator: unspoken,
}


def format_fraction(outcomes: list[bool]) -> str:
    return f"{100 * statistics.mean(outcomes):.2f}% of {len(outcomes)}" if outcomes else ""


def measure_case(
    benchmark: Benchmark, name: str, corpus: Corpus, transcript: Transcript
) -> list[tuple[dict[str, Any], Span | None]]:
    """Adds a row. Returns each word of the output with its true span."""
    text = write_lines(
        corpus.directory / f"{name}.txt",
        [" ".join(word for sentence in transcript for word in sentence.words)],
    )
    # The exit status is 1 when the text does not match the audio.
    run = benchmark.run_command(
        f"align, {name}",
        benchmark.senone,
        "align",
        corpus.join_audio(),
        text,
        "-q",
        "-j",
        1,
        "-m",
        benchmark.options.english_model,
        allow_failure=True,
    )
    if not run:
        return []
    entries = read_json_lines(run)[0]["words"]
    spans = [span for words, span in transcript for _ in words]
    pairs = list(
        zip((entry for entry in entries if entry.get("kind") != "unwritten"), spans, strict=True)
    )
    reported_seconds = sum(entry["end"] - entry["start"] for entry in entries if not entry["word"])
    untranscribed_seconds = corpus.duration_seconds - sum(
        span[1] - span[0] for span in set(spans) if span
    )
    benchmark.report.add_row(
        name,
        format_fraction(
            [
                "kind" not in word and span[0] <= word["start"] and word["end"] <= span[1]
                for word, span in pairs
                if span
            ]
        ),
        format_fraction(["kind" in word for word, span in pairs if not span]),
        f"{reported_seconds:.0f} of {abs(untranscribed_seconds):.0f}",
        f"{corpus.duration_seconds / run.cpu_seconds:.0f}",
        f"{run.peak_megabytes:.0f}",
    )
    return pairs


def report_calibration(
    benchmark: Benchmark, pairs: list[tuple[dict[str, Any], Span | None]]
) -> None:
    benchmark.report.add_table(
        "Confidence calibration on wrong-words:", "words", "mean confidence", "fraction correct"
    )
    for low, high in CONFIDENCE_BINS:
        members = [
            (word["confidence"], span is not None)
            for word, span in pairs
            if "kind" not in word and low <= word["confidence"] < high
        ]
        if members:
            benchmark.report.add_row(
                len(members),
                *(f"{statistics.mean(column):.3f}" for column in zip(*members, strict=True)),
            )


def run_suite(benchmark: Benchmark) -> None:
    options, dev = benchmark.options, benchmark.data.load_librispeech("dev")
    for minutes in options.alignment_minutes:
        corpus, spoken, unspoken = split_corpus(dev, 60 * minutes / options.stride)
        benchmark.report.add_table(
            f"{corpus} as one recording:",
            "transcript",
            "spoken words within their utterance",
            "unspoken words marked",
            "untranscribed speech reported, s",
            "× real time",
            "memory, MB",
        )
        results = {
            name: measure_case(
                benchmark,
                name,
                corpus,
                create_transcript(spoken, unspoken, random.Random(options.seed)),
            )
            for name, create_transcript in CASES.items()
        }
        report_calibration(benchmark, results["wrong-words"])
