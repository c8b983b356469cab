"""How often `transcribe --grammar` recognizes a command, and how often it rejects other speech.

The commands are phrases of about a second, extracted from dev6 at the word times of `senone align`.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ..audio import extract_clip
from ..benchmark import Benchmark, read_json_lines
from ..corpora import Corpus, Utterance
from ..files import create_once, write_lines

MAX_COMMAND_COUNT = 150


class Phrase(NamedTuple):
    text: str
    utterance_id: str
    start_seconds: float
    end_seconds: float


def find_phrases(alignment: dict[str, Any]) -> Iterator[Phrase]:
    """Yields non-overlapping sequences of two to four words that last from 0.8 to 1.2 s."""
    words = [word for word in alignment["words"] if "kind" not in word]
    while len(words) > 1:
        length = next(
            (
                length
                for length in range(2, min(4, len(words)) + 1)
                if 0.8 <= words[length - 1]["end"] - words[0]["start"] <= 1.2
            ),
            1,
        )
        if length > 1:
            text = " ".join(word["word"].lower() for word in words[:length])
            yield Phrase(text, alignment["id"], words[0]["start"], words[length - 1]["end"])
        del words[:length]


def extract_phrases(corpus: Corpus, phrases: list[Phrase]) -> Corpus:
    clips = []
    for index, (text, utterance_id, start, end) in enumerate(phrases):
        source = corpus.audio_directory / f"{utterance_id}.wav"
        path = create_once(
            corpus.directory / f"phrases/{utterance_id}-{start}-{end}.wav",
            partial(extract_clip, source, start_seconds=start, end_seconds=end),
        )
        clips.append(Utterance(f"{index:04}", path, "", text))
    return corpus.derive_corpus("-phrases", clips)


def measure_accuracy(
    benchmark: Benchmark, title: str, grammar: Path, corpus: Corpus, *, expect_rejection: bool
) -> None:
    run = benchmark.transcribe_audio(
        title, benchmark.options.english_model, corpus.audio_directory, "--grammar", grammar
    )
    if run:
        expected = {
            utterance.id: "" if expect_rejection else utterance.text
            for utterance in corpus.utterances
        }
        correct_count = sum(
            result["text"] == expected[result["id"]] for result in read_json_lines(run)
        )
        benchmark.report.add_row(
            title,
            f"{correct_count} of {len(expected)}",
            f"{100 * correct_count / len(expected):.1f}",
            f"{1000 * run.cpu_seconds / len(expected):.1f}",
        )


def run_suite(benchmark: Benchmark) -> None:
    corpus = benchmark.data.load_librispeech("dev6")
    run = benchmark.run_command(
        "grammar, alignment",
        benchmark.senone,
        "align",
        corpus.manifest,
        "-m",
        benchmark.options.english_model,
        "-q",
        "-j",
        1,
        "--format",
        "json",
    )
    if not run:
        return
    phrases = list(
        {
            phrase.text: phrase
            for alignment in read_json_lines(run)
            for phrase in find_phrases(alignment)
        }.values()
    )
    stride = max(len(phrases) // MAX_COMMAND_COUNT, 2)
    other_phrases = extract_phrases(corpus, phrases[stride // 2 :: stride][:MAX_COMMAND_COUNT])
    for command_stride in 10, 1:
        commands = phrases[::stride][:MAX_COMMAND_COUNT][::command_stride]
        grammar = write_lines(
            benchmark.results_directory / f"{len(commands)}.gram",
            [
                "#JSGF V1.0;",
                "grammar commands;",
                "public <command> = " + "\n | ".join(command.text for command in commands) + ";",
            ],
        )
        benchmark.report.add_table(
            f"{len(commands)} commands:", "outcome", "files", "%", "CPU ms per file"
        )
        measure_accuracy(
            benchmark,
            "commands recognized",
            grammar,
            extract_phrases(corpus, commands),
            expect_rejection=False,
        )
        measure_accuracy(
            benchmark,
            "other one-second phrases rejected",
            grammar,
            other_phrases,
            expect_rejection=True,
        )
        measure_accuracy(
            benchmark,
            "whole utterances rejected",
            grammar,
            corpus.select_every(4),
            expect_rejection=True,
        )
