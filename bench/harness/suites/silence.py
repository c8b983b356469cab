"""A bigram that skips silence, against one that models silence as a word."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..benchmark import Benchmark, read_json_lines
from ..corpora import Corpus
from ..files import get_output, write_lines

SILENCE = "<sil>"
MIN_SILENCE_SECONDS = 0.005
SILENCE_PRIOR_COUNT = 2
Sentences = list[list[str]]


class Transition(NamedTuple):
    previous_word: str
    has_silence: bool
    word: str


class Bigram:
    def __init__(self, benchmark: Benchmark, name: str, sentences: Sentences) -> None:
        text = write_lines(benchmark.results_directory / f"{name}.txt", map(" ".join, sentences))
        arpa = get_output(
            benchmark.senone, "lm", "train", text, "--order", 2, "--exact", "-q", "-o", "-"
        )
        self.path = write_lines(text.with_suffix(".arpa"), arpa.splitlines())
        self.probabilities: dict[str, float] = {}
        self.backoff_weights: dict[str, float] = {}
        for score, ngram, backoff in re.findall(r"^(\S+)\t([^\t\n]+)\t?(.*)$", arpa, re.MULTILINE):
            self.probabilities[ngram] = 10 ** float(score)
            self.backoff_weights[ngram] = 10 ** float(backoff or 0)

    def get_probability(self, history: str, word: str) -> float:
        return (
            self.probabilities.get(f"{history} {word}")
            or self.backoff_weights.get(history, 1) * self.probabilities[word]
        )


def align_silences(benchmark: Benchmark, model: Path | None, corpus: Corpus) -> Sentences:
    """Returns the fully aligned sentences, with SILENCE wherever there is a gap between words."""
    run = benchmark.run_command(
        f"silences of {corpus.name}",
        benchmark.senone,
        "align",
        corpus.manifest,
        "-m",
        model,
        "-q",
        "-j",
        1,
    )
    sentences = []
    for alignment in read_json_lines(run) if run else []:
        if any("kind" in word for word in alignment["words"]):
            continue
        sentence, previous_end = [], math.inf
        for word in alignment["words"]:
            if word["start"] > previous_end + MIN_SILENCE_SECONDS:
                sentence.append(SILENCE)
            sentence.append(word["word"].lower())
            previous_end = word["end"]
        sentences.append(sentence)
    return sentences


def iterate_transitions(sentences: Sentences) -> Iterator[Transition]:
    for sentence in sentences:
        previous_word, has_silence = "<s>", False
        for word in [*sentence, "</s>"]:
            if word != SILENCE:
                yield Transition(previous_word, has_silence, word)
                previous_word = word
            has_silence = word == SILENCE


def compute_perplexities(
    train: Sentences, test: Sentences, skip_lm: Bigram, silence_lm: Bigram
) -> Iterator[tuple[float, float]]:
    """Yields each bigram's per-word perplexity with the silences given, and with them predicted.

    The skip bigram does not model silence, so, as in the decoder, each word has its own
    probability of a following silence. Transitions to OOV words are excluded from both.
    """
    word_counts = Counter(transition.previous_word for transition in iterate_transitions(train))
    silence_counts = Counter(
        transition.previous_word
        for transition in iterate_transitions(train)
        if transition.has_silence
    )
    prior = silence_counts.total() / word_counts.total()

    def score_with_skip_lm(transition: Transition) -> tuple[float, float]:
        history = transition.previous_word
        return (
            skip_lm.get_probability(history, transition.word),
            (silence_counts[history] + SILENCE_PRIOR_COUNT * prior)
            / (word_counts[history] + SILENCE_PRIOR_COUNT),
        )

    def score_with_silence_lm(transition: Transition) -> tuple[float, float]:
        history = SILENCE if transition.has_silence else transition.previous_word
        word_mass = 1 - silence_lm.get_probability(history, SILENCE)
        return silence_lm.get_probability(
            history, transition.word
        ) / word_mass, silence_lm.get_probability(transition.previous_word, SILENCE)

    transitions = [
        transition
        for transition in iterate_transitions(test)
        if transition.word in skip_lm.probabilities
    ]
    for score_transition in score_with_skip_lm, score_with_silence_lm:
        word_cost = silence_cost = 0.0
        for transition in transitions:
            word_probability, silence_probability = score_transition(transition)
            word_cost -= math.log(word_probability)
            silence_cost -= math.log(
                silence_probability if transition.has_silence else 1 - silence_probability
            )
        yield (
            math.exp(word_cost / len(transitions)),
            math.exp((word_cost + silence_cost) / len(transitions)),
        )


def run_suite(benchmark: Benchmark) -> None:
    model, corpus = benchmark.get_librispeech_model(), benchmark.data.load_librispeech("dev6")
    train = align_silences(
        benchmark,
        model,
        benchmark.data.load_librispeech("train-5h").select_every(benchmark.options.silence_stride),
    )
    test = align_silences(benchmark, model, corpus)
    if not train or not test:
        return
    skip_lm = Bigram(
        benchmark, "skip", [[word for word in sentence if word != SILENCE] for sentence in train]
    )
    silence_lm = Bigram(benchmark, "silence", train)
    run = benchmark.run_command(
        "silence, rescoring",
        benchmark.build_microbenchmark("silence_lm"),
        model,
        skip_lm.path,
        silence_lm.path,
        *corpus.paths,
    )
    if not run:
        return
    lines = run.output.read_text().splitlines()
    results = [
        replace(
            run,
            output=write_lines(
                run.output.with_suffix(f".{system}"),
                (
                    f"{utterance.id} {words}"
                    for utterance, words in zip(corpus.utterances, lines[system::2], strict=True)
                ),
            ),
        )
        for system in (0, 1)
    ]
    silence_count = sum(sentence.count(SILENCE) for sentence in train)
    word_count = sum(map(len, train)) - silence_count
    benchmark.report.add_table(
        f"Bigrams of {word_count:,} words and {silence_count:,} silences of train-5h, on {corpus}:",
        "bigram",
        "perplexity, silences given",
        "perplexity, silences predicted",
        "WER %, rescoring",
    )
    for name, (conditional, joint), result in zip(
        ["skip", "silence as a word"],
        compute_perplexities(train, test, skip_lm, silence_lm),
        results,
        strict=True,
    ):
        benchmark.report.add_row(
            name, f"{conditional:.1f}", f"{joint:.1f}", benchmark.format_wer(result, corpus)
        )
    comparison = benchmark.score_run(results[0], corpus, "--compare", results[1].output)["compare"]
    benchmark.report.add_text(
        f"\nA paired test of the two WERs gives p = {comparison['p_value']:.2f}."
    )
