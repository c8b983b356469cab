"""The public data: its layout in the data directory, downloading it, and reading it."""

import gzip
import itertools
import lzma
import re
import shutil
import sys
import tarfile
import urllib.request
import zlib
from functools import partial
from pathlib import Path, PurePosixPath

from . import audio
from .corpora import Corpus, Utterance
from .files import CMUDICT, create_once, get_output, require_path

OPENSLR_URL = "https://www.openslr.org/resources"
LIBRISPEECH_ARCHIVES = {"train-5h": "31/train-clean-5.tar.gz", "dev": "31/dev-clean-2.tar.gz"}
LM_TEXT_ARCHIVE = "11/librispeech-lm-norm.txt.gz"
# The LM text is sorted and has about 800 million words; this sample of its lines has 8 million.
LM_TEXT_STRIDE = 100
DOWNLOAD_TIMEOUT_SECONDS = 60

PROMPT_AUDIO_DIRECTORY = Path("/usr/share/asterisk/sounds/en_US_f_Allison")
PROMPT_TEXT_DIRECTORY = Path("/usr/share/doc/asterisk-core-sounds-en")


def download_librispeech(url: str, directory: Path) -> None:
    """Extracts SPEAKER/CHAPTER/FILE from each LibriSpeech/SET/SPEAKER/CHAPTER/FILE."""
    print(f"Downloading {url}", file=sys.stderr)
    with (
        urllib.request.urlopen(url, timeout=DOWNLOAD_TIMEOUT_SECONDS) as response,
        tarfile.open(fileobj=response, mode="r|gz") as archive,
    ):
        for member in archive:
            parts = PurePosixPath(member.name).parts[2:]
            if (
                member.isfile()
                and len(parts) == 3
                and ".." not in parts
                and (source := archive.extractfile(member))
            ):
                target = directory.joinpath(*parts)
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(source.read())


def download_lm_text(url: str, path: Path) -> None:
    print(f"Downloading {url}", file=sys.stderr)
    with (
        urllib.request.urlopen(url, timeout=DOWNLOAD_TIMEOUT_SECONDS) as response,
        gzip.open(response, "rb") as source,
        lzma.open(path, "wb", preset=1) as target,
    ):
        target.writelines(itertools.islice(source, 0, None, LM_TEXT_STRIDE))


def decompress_file(source: Path, target: Path) -> None:
    with lzma.open(source) as compressed, target.open("wb") as output:
        shutil.copyfileobj(compressed, output)


def get_cmudict() -> Path:
    return require_path(CMUDICT, "install Debian's pocketsphinx-en-us")


def read_prompts() -> list[Utterance]:
    """Returns Asterisk's English prompts that contain speech, with their original text."""
    require_path(
        PROMPT_AUDIO_DIRECTORY,
        "install Debian's asterisk-core-sounds-en and asterisk-core-sounds-en-wav",
    )
    prompts: dict[str, Utterance] = {}
    for line in get_output(
        "zcat", "-f", next(PROMPT_TEXT_DIRECTORY.glob("core-sounds-en.txt*"))
    ).splitlines():
        name, _, text = line.partition(":")
        path = PROMPT_AUDIO_DIRECTORY / f"{name}.wav"
        if path.is_file() and not re.fullmatch(r"\s*([\[(<].*[\])>])?\s*", text):
            prompts.setdefault(
                name, Utterance(name.replace("/", "_"), path, "voice", " ".join(text.split()))
            )
    return list(prompts.values())


class Dataset:
    """Reads `directory`, and caches WAV copies and decompressed text under `work_directory`.

    Every set is reduced to each `stride`th utterance.
    """

    def __init__(self, directory: Path, work_directory: Path, stride: int) -> None:
        self.directory = directory
        self.work_directory = work_directory
        self.cache_directory = work_directory / f"cache-{zlib.crc32(bytes(directory)):08x}"
        self.stride = stride

    def download_missing(self, base_url: str) -> None:
        for name, archive in LIBRISPEECH_ARCHIVES.items():
            create_once(
                self.directory / "librispeech" / name,
                partial(download_librispeech, f"{base_url}/{archive}"),
            )
        create_once(
            self.directory / "lm/text.txt.xz",
            partial(download_lm_text, f"{base_url}/{LM_TEXT_ARCHIVE}"),
        )

    def _require(self, name: str) -> Path:
        return require_path(self.directory / name, "run `bench/run download`, or pass --data")

    def create_corpus(self, name: str, utterances: list[Utterance]) -> Corpus:
        return Corpus(self.work_directory, name, utterances[:: self.stride])

    def read_librispeech(self, name: str) -> list[Utterance]:
        """Returns a whole set in its original encoding. A speaker is one chapter, as in Kaldi."""
        utterances = []
        for transcript in self._require(f"librispeech/{name}").glob("*/*/*.trans.txt"):
            paths = {path.stem: path for path in transcript.parent.iterdir()}
            for line in transcript.read_text().splitlines():
                utterance_id, text = line.split(" ", 1)
                utterances.append(
                    Utterance(
                        utterance_id, paths[utterance_id], utterance_id.rpartition("-")[0], text
                    )
                )
        return sorted(utterances, key=lambda utterance: utterance.id)

    def load_librispeech(self, name: str) -> Corpus:
        """Returns WAV copies of train-5h, dev, or dev6 (every sixth utterance of dev)."""
        source_name, stride = ("dev", 6) if name == "dev6" else (name, 1)
        utterances = []
        for source in self.read_librispeech(source_name)[:: stride * self.stride]:
            path = create_once(
                self.cache_directory / source_name / f"{source.id}.wav",
                partial(audio.convert_to_wav, source.path),
            )
            utterances.append(Utterance(source.id, path, source.speaker, source.text))
        return Corpus(self.work_directory, name, utterances)

    def get_an4_file(self, name: str) -> Path:
        return require_path(
            self.directory / "an4/etc" / name, "put CMU's AN4 (etc/ and wav/) in the data directory"
        )

    def load_an4(self, subset: str) -> Corpus:
        names = self.get_an4_file(f"an4_{subset}.fileids").read_text().split()
        lines = self.get_an4_file(f"an4_{subset}.transcription").read_text().splitlines()
        paths = (next((self.directory / "an4/wav").glob(f"{name}.*")) for name in names)
        return self.create_corpus(
            f"an4-{subset}",
            [
                Utterance(
                    path.stem, path, path.parent.name, re.sub(r"</?s>|\(.*\)", "", line).strip()
                )
                for path, line in zip(paths, lines, strict=True)
            ],
        )

    def get_lm_text(self) -> Path:
        return create_once(
            self.cache_directory / "text.txt",
            partial(decompress_file, self._require("lm/text.txt.xz")),
        )

    def read_lm_sentences(self, max_count: int | None = None) -> list[str]:
        with self.get_lm_text().open() as lines:
            return [line.strip() for line in itertools.islice(lines, max_count)]

    def get_trigram(self, senone: Path) -> Path:
        """Returns lm/trigram.arpa.xz, or else a trigram of the LM text with singletons pruned."""
        compressed, path = (
            self.directory / "lm/trigram.arpa.xz",
            self.cache_directory / "trigram.arpa",
        )
        if compressed.exists():
            return create_once(path, partial(decompress_file, compressed))
        return create_once(
            path,
            lambda target: get_output(
                senone,
                "lm",
                "train",
                self.get_lm_text(),
                "--vocab",
                get_cmudict(),
                "--min-count",
                2,
                "-q",
                "-o",
                target,
            ),
        )
