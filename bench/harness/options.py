"""The command line of bench/run."""

import argparse
import os
import shlex
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from .data import OPENSLR_URL
from .files import ROOT


@dataclass(frozen=True)
class Options:
    suites: list[str]
    build_directory: Path
    data_directory: Path
    work_directory: Path
    mirror_url: str
    stride: int
    only_pattern: str | None
    skip_pattern: str | None
    ignore_cache: bool
    model: Path | None
    english_model: Path
    trigram: Path | None
    test_set: str
    train_arguments: list[str]
    transcribe_arguments: list[str]
    corpora: list[Path]
    kaldi_prefix: Path | None
    kaldi_decoder: Path | None
    fast_beams: list[float]
    adapted_beams: list[float]
    kaldi_beams: list[float]
    plot_path: Path | None
    sphinx_stride: int
    silence_stride: int
    alignment_minutes: list[float]
    seed: int
    pipe_hours: float
    full_sclite: bool


def parse_path(text: str) -> Path:
    return Path(text).resolve()


def parse_numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",") if number]


def parse_stride(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"N is {text}; expected an integer of at least 1")
    return int(text)


def parse_options(suite_names: Collection[str]) -> Options:
    parser = argparse.ArgumentParser(
        description="Measures Senone's accuracy, speed and memory. See bench/README.md."
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=", ".join(suite_names))
    add(
        "--build",
        dest="build_directory",
        type=parse_path,
        metavar="DIRECTORY",
        default=ROOT / "build",
        help="the build to measure (default: build/)",
    )
    add(
        "--data",
        dest="data_directory",
        type=parse_path,
        metavar="DIRECTORY",
        help="the public data (default: $SENONE_DATA/data or ../shared/data if it exists, "
        "else data/ in the work directory)",
    )
    add(
        "--work",
        dest="work_directory",
        type=parse_path,
        metavar="DIRECTORY",
        default=Path(tempfile.gettempdir()) / "senone-bench",
        help="for WAV copies, models and cached results (default: %(default)s)",
    )
    add(
        "--mirror",
        dest="mirror_url",
        metavar="URL",
        default=OPENSLR_URL,
        help="the source of `download` (default: %(default)s)",
    )
    add(
        "--every",
        dest="stride",
        type=parse_stride,
        default=1,
        metavar="N",
        help="a trial run, on every Nth file and 1/N of each generated input",
    )
    add(
        "--only",
        dest="only_pattern",
        metavar="REGEX",
        help="execute only the runs whose titles match",
    )
    add(
        "--skip",
        dest="skip_pattern",
        metavar="REGEX",
        help="do not execute the runs whose titles match",
    )
    add("--again", dest="ignore_cache", action="store_true", help="repeat cached runs")
    add("--model", type=parse_path, help="a model of train-5h (default: train it)")
    add(
        "--english",
        dest="english_model",
        type=parse_path,
        metavar="MODEL",
        default=ROOT / "models/english.senone",
        help="use this instead of the bundled model",
    )
    add(
        "--lm",
        dest="trigram",
        type=parse_path,
        metavar="ARPA",
        help="use this instead of the data directory's trigram",
    )
    add(
        "--set",
        dest="test_set",
        choices=["dev", "dev6"],
        default="dev",
        help="for the rows with per-speaker adaptation (default: %(default)s)",
    )
    for command in "train", "transcribe":
        add(
            f"--{command}-options",
            dest=f"{command}_arguments",
            type=shlex.split,
            default=[],
            metavar="OPTIONS",
            help=f"added to each `senone {command}`, as in --{command}-options=--fast",
        )
    add(
        "--corpus",
        dest="corpora",
        type=parse_path,
        action="append",
        default=[],
        metavar="PATH",
        help="wer: a labelled corpus; may be repeated",
    )
    add(
        "--kaldi",
        dest="kaldi_prefix",
        type=parse_path,
        metavar="PREFIX",
        help="a conda environment with Kaldi (default: kaldi/ in the work directory)",
    )
    add(
        "--kaldi-decoder",
        type=parse_path,
        metavar="PROGRAM",
        help="run `PROGRAM WAV_DIRECTORY BEAM` as Kaldi's one-pass system, instead of training it",
    )
    for name, default in (
        ("fast", "7,8,9,10,11,12"),
        ("adapted", "8,10,12,14"),
        ("kaldi", "8,9,10,11"),
    ):
        add(
            f"--{name}-beams",
            type=parse_numbers,
            default=default,
            metavar="X,Y",
            help="beams: the values to plot (default: %(default)s)",
        )
    add(
        "--plot",
        dest="plot_path",
        type=parse_path,
        metavar="SVG",
        help="beams: the output (default: docs/wer-speed.svg; in a trial run, with the results)",
    )
    add(
        "--sphinx-every",
        dest="sphinx_stride",
        type=parse_stride,
        default=4,
        metavar="N",
        help="english: PocketSphinx decodes every Nth 8 kHz file, noisy file and prompt "
        "(default: %(default)s)",
    )
    add(
        "--pause-every",
        dest="silence_stride",
        type=parse_stride,
        default=1,
        metavar="N",
        help="silence: estimate the bigrams on every Nth utterance (default: %(default)s)",
    )
    add(
        "--minutes",
        dest="alignment_minutes",
        type=parse_numbers,
        default="6,60",
        metavar="X,Y",
        help="align: the recordings' durations (default: %(default)s)",
    )
    add(
        "--seed",
        type=int,
        default=1,
        help="align: the seed of the transcript edits (default: %(default)s)",
    )
    add(
        "--pipe-hours",
        type=float,
        default=0,
        metavar="X",
        help="transcribe: also decode this much audio from a pipe",
    )
    add(
        "--sclite",
        dest="full_sclite",
        action="store_true",
        help="score: run sclite on the largest input too",
    )
    arguments = parser.parse_intermixed_args()
    for name in set(arguments.suites) - set(suite_names):
        parser.error(f"unknown suite {name}; expected one of {', '.join(suite_names)}")
    if arguments.data_directory is None:
        shared = Path(os.environ.get("SENONE_DATA", ROOT.parent / "shared")).resolve() / "data"
        arguments.data_directory = shared if shared.is_dir() else arguments.work_directory / "data"
    return Options(**vars(arguments))
