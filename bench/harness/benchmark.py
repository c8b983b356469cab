"""What every suite uses: the data, the report, and timed runs of Senone's commands."""

import json
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .corpora import Corpus
from .data import Dataset, get_cmudict
from .files import get_output, lock_path, require_path, write_lines
from .options import Options
from .report import Report
from .runner import Run, Runner

DECODING_MODES = {"`transcribe --fast`": ["--fast"], "`transcribe`": []}
COST_COLUMNS = "CPU s", "wall s", "memory, MB"


def format_costs(run: Run) -> tuple[str, str, str]:
    """Returns the cells of COST_COLUMNS."""
    return f"{run.cpu_seconds:.3f}", f"{run.wall_seconds:.2f}", f"{run.peak_megabytes:.0f}"


def read_json_lines(run: Run) -> list[dict[str, Any]]:
    return [json.loads(line) for line in run.output.read_text().splitlines()]


class Benchmark:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.senone = require_path(
            options.build_directory / "senone", "`./run --version` builds it"
        )
        self.is_trial = options.stride > 1
        self.results_directory = options.work_directory / (
            f"results-every-{options.stride}" if self.is_trial else "results"
        )
        self.results_directory.mkdir(parents=True, exist_ok=True)
        self.data = Dataset(options.data_directory, options.work_directory, options.stride)
        self.report = Report()
        self.runner = Runner(options, self.senone, self.results_directory / "runs")
        self.run_command = self.runner.run_command

    def scale_size(self, size: int) -> int:
        """Reduces the size of a generated input in a trial run."""
        return max(size // self.options.stride, 1)

    def build_microbenchmark(self, name: str) -> Path:
        """Builds bench/micro/bench_NAME.c and returns the program's path."""
        directory = self.options.build_directory / "bench/micro"
        with lock_path(directory):
            get_output(
                "cmake", "--build", self.options.build_directory, "--target", f"bench_{name}"
            )
        return directory / f"bench_{name}"

    def get_trigram(self) -> Path:
        return self.options.trigram or self.data.get_trigram(self.senone)

    def write_dev_text(self) -> Path:
        return write_lines(
            self.results_directory / "dev.txt",
            (utterance.text for utterance in self.data.read_librispeech("dev")),
        )

    def get_model_path(self, name: str, *arguments: object) -> Path:
        """Returns a path that is unique to `arguments`, so that cached models never collide."""
        checksum = zlib.crc32(repr(arguments).encode())
        return self.results_directory / f"{name.replace('/', '_')}-{checksum:08x}.senone"

    def train_model(
        self,
        corpus: Corpus,
        *arguments: str,
        lm: Path | None = None,
        dictionary: Path | None = None,
        use_dictionary: bool = True,
        thread_count: int = 1,
        launcher: Sequence[str] = (),
    ) -> tuple[Run, Path] | None:
        """Returns the run and the model. The defaults are the trigram and CMUdict."""
        flags = [*arguments, *self.options.train_arguments, "-j", str(thread_count)]
        inputs = [corpus.manifest, "--lm", lm or self.get_trigram()]
        title = f"{corpus.name}, `train {' '.join(flags)}`"
        if use_dictionary:
            inputs += "--dict", dictionary or get_cmudict()
        else:
            title += ", no dictionary"
        if launcher:
            title += f", {launcher[0]}"
        command = [*launcher, self.senone, "train", *inputs, *flags]
        model = self.get_model_path(corpus.name, *command)
        run = self.run_command(title, *command, "-o", model, creates=model)
        return (run, model) if run else None

    def get_librispeech_model(self) -> Path | None:
        """Returns --model, or else the default model of train-5h."""
        if self.options.model:
            return self.options.model
        result = self.train_model(self.data.load_librispeech("train-5h"))
        return result[1] if result else None

    def transcribe_audio(
        self,
        title: str,
        model: Path | None,
        *arguments: object,
        thread_count: int = 1,
        launcher: Sequence[object] = (),
        stdin: Path | None = None,
        output_format: str = "json",
    ) -> Run | None:
        return self.run_command(
            title,
            *launcher,
            self.senone,
            "transcribe",
            *arguments,
            "-m",
            model,
            "-q",
            "-j",
            thread_count,
            "--format",
            output_format,
            *self.options.transcribe_arguments,
            stdin=stdin,
        )

    def score_files(self, reference: Path, hypothesis: Path, *arguments: object) -> dict[str, Any]:
        score: dict[str, Any] = json.loads(
            get_output(
                self.senone, "score", reference, hypothesis, "--format", "json", "-q", *arguments
            )
        )
        return score

    def score_run(self, run: Run, corpus: Corpus, *arguments: object) -> dict[str, Any]:
        return self.score_files(corpus.reference, run.output, "--ref-format", "ids", *arguments)

    def format_wer(self, run: Run | None, corpus: Corpus) -> str:
        return f"{100 * self.score_run(run, corpus)['wer']:.2f}" if run else ""

    def measure_wer(self, title: str, model: Path, corpus: Corpus, *arguments: object) -> str:
        """Returns the formatted WER with per-speaker adaptation."""
        return self.format_wer(
            self.transcribe_audio(f"{title}, WER", model, corpus.manifest, *arguments), corpus
        )

    def add_decoding_table(self, caption: str, *extra_columns: str) -> None:
        self.report.add_table(
            caption, "system", "WER %", "NCE", "CPU s", "× real time", "memory, MB", *extra_columns
        )

    def add_decoding_row(self, run: Run | None, corpus: Corpus, *extra_cells: str) -> None:
        if run:
            score = self.score_run(run, corpus)
            nce = "" if score.get("nce") is None else f"{score['nce']:.3f}"
            self.report.add_row(
                run.title,
                f"{100 * score['wer']:.2f}",
                nce,
                f"{run.cpu_seconds:.1f}",
                f"{corpus.duration_seconds / run.cpu_seconds:.0f}",
                f"{run.peak_megabytes:.0f}",
                *extra_cells,
            )
