"""Sets of utterances, written in forms that Senone and its peers can all read."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from . import audio
from .files import BenchmarkError, create_once


@dataclass(frozen=True)
class Utterance:
    id: str
    path: Path
    speaker: str
    text: str


class Corpus:
    """`audio_directory` is unlabelled, `manifest` adds speakers, `reference` has the text."""

    def __init__(self, work_directory: Path, name: str, utterances: Iterable[Utterance]) -> None:
        self.work_directory = work_directory
        self.name = name
        self.utterances = list(utterances)
        if not self.utterances:
            raise BenchmarkError(f"the set {name} has no utterances")
        checksum = zlib.crc32(repr(self.utterances).encode())
        directory_name = f"{name}-{checksum:08x}".replace("/", "_")
        self.directory = create_once(work_directory / "sets" / directory_name, self._write_files)
        self.audio_directory = self.directory / "audio"
        self.manifest = self.directory / "manifest.tsv"
        self.reference = self.directory / "text"

    def _write_files(self, directory: Path) -> None:
        (directory / "audio").mkdir(parents=True)
        with (
            (directory / "manifest.tsv").open("w") as manifest,
            (directory / "text").open("w") as reference,
        ):
            print("id\tpath\tspeaker\ttext", file=manifest)
            for utterance in self.utterances:
                link = f"audio/{utterance.id}{utterance.path.suffix}"
                (directory / link).symlink_to(utterance.path)
                print(
                    utterance.id, link, utterance.speaker, utterance.text, sep="\t", file=manifest
                )
                print(utterance.id, utterance.text, file=reference)

    def __str__(self) -> str:
        return f"{self.name} ({len(self.utterances):,} files, {self.duration_seconds / 60:.1f} min)"

    @property
    def paths(self) -> list[Path]:
        return [utterance.path for utterance in self.utterances]

    @cached_property
    def duration_seconds(self) -> float:
        return sum(map(audio.get_duration, self.paths))

    def derive_corpus(self, suffix: str, utterances: Iterable[Utterance]) -> "Corpus":
        return Corpus(self.work_directory, self.name + suffix, utterances)

    def select_every(self, stride: int) -> "Corpus":
        return self if stride == 1 else self.derive_corpus(f"/{stride}", self.utterances[::stride])

    def join_audio(self) -> Path:
        """Returns the utterances as one recording."""
        return create_once(
            self.directory / "joined.wav", partial(audio.concatenate_files, self.paths)
        )

    def join_text(self) -> Path:
        """Returns the transcript of that recording."""
        text = "".join(f"{utterance.text}\n" for utterance in self.utterances)
        return create_once(self.directory / "joined.txt", lambda path: path.write_text(text))

    def transform_audio(self, label: str, transform: Callable[[Path, Path], None]) -> "Corpus":
        """Returns a copy whose files are written by transform(source, target)."""
        directory = self.work_directory / "copies" / label
        return self.derive_corpus(
            f"-{label}",
            (
                replace(
                    utterance,
                    path=create_once(
                        directory / f"{utterance.id}.wav", partial(transform, utterance.path)
                    ),
                )
                for utterance in self.utterances
            ),
        )

    def resample_audio(self, sample_rate: int) -> "Corpus":
        return self.transform_audio(
            f"{sample_rate // 1000}k",
            lambda source, target: audio.run_sox(source, "-b", 16, "-r", sample_rate, target),
        )

    def add_pink_noise(self, snr_db: int) -> "Corpus":
        return self.transform_audio(f"pink{snr_db}", partial(audio.add_pink_noise, snr_db=snr_db))
