"""PocketSphinx with its US English acoustic model."""

import re
from dataclasses import replace
from pathlib import Path

from ..audio import SAMPLE_RATE
from ..benchmark import Benchmark
from ..corpora import Corpus
from ..files import CMUDICT, SPHINX_MODEL_DIRECTORY, write_lines
from ..runner import Run

DEFAULT_LM = SPHINX_MODEL_DIRECTORY / "en-us.lm.bin"
WAV_HEADER_BYTES = 44


def decode_corpus(
    benchmark: Benchmark,
    title: str,
    corpus: Corpus,
    lm: Path = DEFAULT_LM,
    dictionary: Path = CMUDICT,
) -> Run | None:
    """`corpus` must be 16-bit mono WAV at SAMPLE_RATE. The run's output has "id words" lines."""
    ids = write_lines(corpus.directory / "ids", (utterance.id for utterance in corpus.utterances))
    run = benchmark.run_command(
        title,
        "pocketsphinx_batch",
        "-hmm",
        SPHINX_MODEL_DIRECTORY / "en-us",
        "-dict",
        dictionary,
        "-lm",
        lm,
        "-samprate",
        SAMPLE_RATE,
        "-adcin",
        "yes",
        "-adchdr",
        WAV_HEADER_BYTES,
        "-cepdir",
        corpus.audio_directory,
        "-cepext",
        ".wav",
        "-ctl",
        ids,
        "-hyp",
        "/dev/stdout",
    )
    if not run:
        return None
    hypotheses = re.findall(r"^(.*)\((\S+) -?\d+\)$", run.output.read_text(), re.MULTILINE)
    lines = (f"{utterance_id} {words}" for words, utterance_id in hypotheses)
    return replace(run, output=write_lines(run.output.with_suffix(".ids"), lines))
