"""The bundled model on separate files, on one long recording and on a stream; start-up time."""

from functools import partial
from pathlib import Path

from ..audio import SAMPLE_RATE, run_sox
from ..benchmark import Benchmark
from ..corpora import Corpus
from ..files import create_once
from ..runner import Run
from .recognition import measure_startup

# Pipes $1 copies of the file $2 into the command in the remaining arguments.
REPEAT_SCRIPT = 'for _ in $(seq "$1"); do cat "$2"; done | "${@:3}"'


def add_row(benchmark: Benchmark, run: Run, seconds: float, wer: str) -> None:
    benchmark.report.add_row(
        run.title,
        f"{seconds:.0f}",
        wer,
        f"{run.cpu_seconds:.2f}",
        f"{seconds / run.cpu_seconds:.0f}",
        f"{run.peak_megabytes:.0f}",
    )


def measure_input_kinds(benchmark: Benchmark, model: Path, corpus: Corpus) -> None:
    for title, arguments in ("files", []), ("files, --fast", ["--fast"]):
        if run := benchmark.transcribe_audio(title, model, corpus.audio_directory, *arguments):
            add_row(benchmark, run, corpus.duration_seconds, benchmark.format_wer(run, corpus))
    recording = corpus.join_audio()
    cases: dict[str, list[object]] = {
        "one recording": [recording],
        "stream": ["-", "--stream"],
        "stream, --fast": ["-", "--stream", "--fast"],
    }
    for title, inputs in cases.items():
        if run := benchmark.transcribe_audio(
            title, model, *inputs, stdin=recording, output_format="text"
        ):
            score = benchmark.score_files(
                corpus.join_text(),
                run.output,
                "--ref-format",
                "document",
                "--hyp-format",
                "document",
            )
            add_row(benchmark, run, corpus.duration_seconds, f"{100 * score['wer']:.2f}")


def measure_pipe(benchmark: Benchmark, model: Path, corpus: Corpus, hours: float) -> None:
    copy_count = int(3600 * hours / corpus.duration_seconds) + 1
    samples = create_once(corpus.directory / "joined.raw", partial(run_sox, corpus.join_audio()))
    if run := benchmark.transcribe_audio(
        f"{hours:g} h through a pipe",
        model,
        "-",
        "--raw",
        SAMPLE_RATE,
        output_format="text",
        launcher=["bash", "-c", REPEAT_SCRIPT, "bash", copy_count, samples],
    ):
        add_row(benchmark, run, copy_count * corpus.duration_seconds, "")


def run_suite(benchmark: Benchmark) -> None:
    model, large = benchmark.options.english_model, benchmark.data.load_librispeech("dev6")
    small = large.select_every(10)
    benchmark.report.add_table(
        "The bundled model, one thread:",
        "input",
        "audio, s",
        "WER %",
        "CPU s",
        "× real time",
        "memory, MB",
    )
    for corpus in small, large:
        measure_input_kinds(benchmark, model, corpus)
    if benchmark.options.pipe_hours:
        measure_pipe(benchmark, model, large, benchmark.options.pipe_hours)
    clips = small.transform_audio(
        "3s", lambda source, target: run_sox(source, target, "pad", 0, 3, "trim", 0, 3)
    )
    measure_startup(benchmark, model, clips.paths)
