"""`senone lm`: the cost and perplexity of estimation, and the WER of each smoothing method."""

from pathlib import Path

from ..benchmark import COST_COLUMNS, Benchmark, format_costs
from ..data import get_cmudict
from ..files import write_lines
from ..runner import Run

SMOOTHING_CASES = [("kneser-ney", 2), ("mixture", 2), ("explicit", 2), ("kneser-ney", 3)]


def write_text_prefix(benchmark: Benchmark, divisor: int) -> Path:
    """Returns the first 1/`divisor` of the LM text."""
    sentences = benchmark.data.read_lm_sentences()
    return write_lines(
        benchmark.results_directory / f"text-1-{divisor}.txt",
        sentences[: benchmark.scale_size(len(sentences) // divisor)],
    )


def train_lm(
    benchmark: Benchmark, title: str, text: Path, *arguments: object
) -> tuple[Run, Path] | None:
    path = benchmark.get_model_path("lm", text, *arguments).with_suffix(".lm")
    run = benchmark.run_command(
        title, benchmark.senone, "lm", "train", text, *arguments, "-q", "-o", path, creates=path
    )
    return (run, path) if run else None


def measure_perplexity(
    benchmark: Benchmark, title: str, lm: Path, *arguments: object
) -> Run | None:
    return benchmark.run_command(
        title, benchmark.senone, "lm", "ppl", lm, benchmark.write_dev_text(), *arguments, "-q"
    )


def format_perplexity(run: Run | None) -> str:
    """Returns the first two lines of `lm ppl`: the perplexity and the OOV count."""
    return "; ".join(run.output.read_text().splitlines()[:2]) if run else ""


def run_estimation_suite(benchmark: Benchmark) -> None:
    cases: list[list[object]] = [["--order", order] for order in (2, 3, 4)]
    cases += (
        ["--order", order, "--smoothing", smoothing]
        for order in (2, 3)
        for smoothing in ("mixture", "explicit")
    )
    cases += (
        ["--vocab", get_cmudict(), "--min-count", 2],
        ["--vocab", get_cmudict(), "--max-ngrams", 2_000_000],
        ["--factored"],
    )
    report, reference_lm = benchmark.report, benchmark.get_trigram()
    for label, divisor in ("a tenth", 10), ("all", 1):
        text = write_text_prefix(benchmark, divisor)
        report.add_table(
            f"`lm train` on {label} of the LM text:",
            "options",
            *COST_COLUMNS,
            "file, MB",
            "`lm ppl` on dev",
        )
        models = {}
        for arguments in cases:
            title = " ".join(
                argument.name if isinstance(argument, Path) else str(argument)
                for argument in arguments
            )
            if result := train_lm(benchmark, f"lm train {title}", text, *arguments):
                run, models[title] = result
                perplexity = measure_perplexity(benchmark, run.title, models[title])
                report.add_row(
                    f"`{title}`",
                    *format_costs(run),
                    f"{models[title].stat().st_size / 2**20:.0f}",
                    format_perplexity(perplexity),
                )
        for name, trigram in (
            ("its trigram", models.get("--order 3")),
            ("trigram.arpa", reference_lm),
        ):
            if trigram and "--factored" in models:
                title = f"`--factored`, interpolated with {name}"
                report.add_row(
                    title,
                    "",
                    "",
                    "",
                    "",
                    format_perplexity(
                        measure_perplexity(benchmark, title, models["--factored"], "--mix", trigram)
                    ),
                )
    if perplexity := measure_perplexity(benchmark, "`lm ppl trigram.arpa`", reference_lm):
        report.add_row(
            perplexity.title, *format_costs(perplexity), "", format_perplexity(perplexity)
        )


def run_smoothing_suite(benchmark: Benchmark) -> None:
    model, corpus = benchmark.get_librispeech_model(), benchmark.data.load_librispeech("dev6")
    text = write_text_prefix(benchmark, 1)
    benchmark.report.add_table(
        f"Unpruned LMs over CMUdict's words; `transcribe --fast` on {corpus}:",
        "LM",
        "perplexity on dev",
        "WER %",
    )
    for smoothing, order in SMOOTHING_CASES:
        title = f"{smoothing}, order {order}"
        if result := train_lm(
            benchmark,
            title,
            text,
            "--vocab",
            get_cmudict(),
            "--order",
            order,
            "--smoothing",
            smoothing,
        ):
            perplexity = measure_perplexity(benchmark, title, result[1])
            decoding = benchmark.transcribe_audio(
                title, model, corpus.manifest, "--fast", "--lm", result[1]
            )
            if perplexity and decoding:
                benchmark.report.add_row(
                    title,
                    perplexity.output.read_text().split()[1],
                    benchmark.format_wer(decoding, corpus),
                )
