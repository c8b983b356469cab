"""The bundled model's WER on any labelled corpus that `senone score` can read."""

from ..benchmark import COST_COLUMNS, DECODING_MODES, Benchmark, format_costs, read_json_lines
from ..files import BenchmarkError, require_path


def run_suite(benchmark: Benchmark) -> None:
    if not benchmark.options.corpora:
        raise BenchmarkError("--corpus is required")
    model = benchmark.options.english_model
    benchmark.report.add_table(
        f"`{model.name}`, one thread:", "corpus", "command", "utterances", "WER %", *COST_COLUMNS
    )
    for corpus in benchmark.options.corpora:
        require_path(corpus, "--corpus expects a directory or a manifest")
        manifest = corpus / "manifest.tsv"
        source = manifest if manifest.is_file() else corpus
        for mode, arguments in DECODING_MODES.items():
            if run := benchmark.transcribe_audio(
                f"{corpus.name}, {mode}", model, source, *arguments
            ):
                wer = benchmark.score_files(source, run.output, "--ref-format", "corpus")["wer"]
                benchmark.report.add_row(
                    corpus.name,
                    mode,
                    len(read_json_lines(run)),
                    f"{100 * wer:.2f}",
                    *format_costs(run),
                )
