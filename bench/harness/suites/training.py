"""The cost of `senone train`, and the WER of its models."""

import filecmp
import os
import re
from dataclasses import replace
from pathlib import Path

from ..benchmark import COST_COLUMNS, DECODING_MODES, Benchmark, format_costs
from ..corpora import Corpus
from ..files import BenchmarkError
from ..runner import Run

# Two ranks that communicate over the loopback interface.
MPI_LAUNCHER = [
    "mpirun",
    "-n",
    "2",
    "--oversubscribe",
    "--mca",
    "btl",
    "self,tcp",
    "--mca",
    "btl_tcp_if_include",
    "lo",
    "--mca",
    "oob_tcp_if_include",
    "lo",
    *(["--allow-run-as-root"] if os.geteuid() == 0 else []),
]


def start_table(benchmark: Benchmark, *extra_columns: str) -> tuple[Corpus, Corpus]:
    """Returns the training set and the test set."""
    train, test = map(benchmark.data.load_librispeech, ("train-5h", benchmark.options.test_set))
    benchmark.report.add_table(
        f"Training on {train}:", "command", *COST_COLUMNS, f"WER % on {test.name}", *extra_columns
    )
    return train, test


def add_row(
    benchmark: Benchmark, result: tuple[Run, Path] | None, test: Corpus, *extra_cells: object
) -> None:
    if result:
        run, model = result
        benchmark.report.add_row(
            run.title,
            *format_costs(run),
            benchmark.measure_wer(run.title, model, test),
            *extra_cells,
        )


def run_librispeech_suite(benchmark: Benchmark) -> None:
    train, test = start_table(benchmark, "speed-up", "same model")
    for arguments in ["--fast"], []:
        serial = benchmark.train_model(train, *arguments)
        add_row(benchmark, serial, test, "", "")
        if parallel := benchmark.train_model(train, *arguments, thread_count=2):
            speedup = is_identical = ""
            if serial:
                speedup = f"{serial[0].wall_seconds / parallel[0].wall_seconds:.2f}"
                is_identical = "yes" if filecmp.cmp(serial[1], parallel[1], shallow=False) else "NO"
            benchmark.report.add_row(
                parallel[0].title, *format_costs(parallel[0]), "", speedup, is_identical
            )


def run_an4_suite(benchmark: Benchmark) -> None:
    data = benchmark.data
    result = benchmark.train_model(
        data.load_an4("train"),
        lm=data.get_an4_file("an4.lm"),
        dictionary=data.get_an4_file("an4.dic"),
    )
    if not result:
        return
    (run, model), test = result, data.load_an4("test")
    benchmark.report.add_table(
        f"AN4, trained in {run.cpu_seconds:.1f} CPU s and {run.peak_megabytes:.0f} MB:",
        "command",
        "adaptation",
        "WER %",
    )
    for unit, source in ("per speaker", test.manifest), ("per utterance", test.audio_directory):
        for mode, arguments in DECODING_MODES.items():
            if decoding := benchmark.transcribe_audio(
                f"AN4, {mode}, {unit}", model, source, *arguments
            ):
                benchmark.report.add_row(mode, unit, benchmark.format_wer(decoding, test))


def run_scale_suite(benchmark: Benchmark) -> None:
    """train-5h, and ten copies of it (53 h) with the speakers renamed."""
    train, test = start_table(benchmark, "summary")
    for copy_count in 1, 10:
        copies = train.derive_corpus(
            f"-x{copy_count}",
            (
                replace(
                    utterance, id=f"{copy}-{utterance.id}", speaker=f"{copy}-{utterance.speaker}"
                )
                for utterance in train.utterances
                for copy in range(1, copy_count + 1)
            ),
        )
        if result := benchmark.train_model(copies, "--memory", "2G"):
            add_row(
                benchmark,
                result,
                test,
                " ".join(
                    re.findall(r"^(?:Trained|Wrote).*", result[0].log.read_text(), re.MULTILINE)
                ),
            )


def run_graphemes_suite(benchmark: Benchmark) -> None:
    """CMUdict against graphemic pronunciations."""
    train, test = start_table(benchmark)
    for use_dictionary in True, False:
        add_row(benchmark, benchmark.train_model(train, use_dictionary=use_dictionary), test)


def run_mislabelled_suite(benchmark: Benchmark) -> None:
    """train-5h unchanged, and with 5% of its transcripts swapped in pairs between its halves."""
    train, test = start_table(benchmark, "utterances dropped", "swapped utterances dropped")
    utterances = list(train.utterances)
    offset = (len(utterances) + 1) // 2
    swapped_indices: set[int] = set()
    for index in range(9, offset - 2, 20):
        first, second = utterances[index], utterances[index + offset]
        utterances[index], utterances[index + offset] = (
            replace(first, text=second.text),
            replace(second, text=first.text),
        )
        swapped_indices |= {index, index + offset}
    for corpus, expected in (
        (train, set()),
        (train.derive_corpus("-swapped", utterances), swapped_indices),
    ):
        if result := benchmark.train_model(corpus):
            line_numbers = re.findall(r"\.tsv:(\d+): dropped ", result[0].log.read_text())
            dropped = {int(line_number) - 2 for line_number in line_numbers}  # line 1 is the header
            add_row(
                benchmark,
                result,
                test,
                len(dropped),
                f"{len(dropped & expected)} of {len(expected)}",
            )


def run_mpi_suite(benchmark: Benchmark) -> None:
    """One process against two ranks. It needs two idle cores; memory is the largest process's."""
    train, test = start_table(benchmark)
    result = None
    for corpus in train.select_every(10), train:
        for launcher in [], MPI_LAUNCHER:
            result = benchmark.train_model(corpus, launcher=launcher)
            add_row(benchmark, result, test)
    if not result:
        return
    outputs = set()
    for title, launcher in ("`transcribe`", []), ("`transcribe`, mpirun", MPI_LAUNCHER):
        if run := benchmark.transcribe_audio(title, result[1], test.manifest, launcher=launcher):
            benchmark.report.add_row(title, *format_costs(run), benchmark.format_wer(run, test))
            outputs.add(run.output.read_bytes())
    if len(outputs) > 1:
        raise BenchmarkError("the transcripts of two ranks differ from those of one process")
