"""`senone adapt` on 30 and 300 s of Asterisk's English prompts, tested on the other prompts."""

from pathlib import Path

from ..audio import get_duration
from ..benchmark import COST_COLUMNS, Benchmark, format_costs
from ..corpora import Corpus, Utterance
from ..data import read_prompts
from ..files import write_lines

ADAPTATION_SECONDS = 30, 300


def split_prompts(prompts: list[Utterance]) -> tuple[dict[int, list[Utterance]], list[Utterance]]:
    """Returns nested adaptation sets, taken from every fifth prompt, and the remaining prompts."""
    adaptation_sets: dict[int, list[Utterance]] = {limit: [] for limit in ADAPTATION_SECONDS}
    remaining, total_seconds = [], 0.0
    for number, prompt in enumerate(
        sorted(prompts, key=lambda prompt: str(prompt.path.with_suffix(""))), 1
    ):
        seconds = get_duration(prompt.path)
        if number % 5 or total_seconds + seconds > max(ADAPTATION_SECONDS):
            remaining.append(prompt)
            continue
        total_seconds += seconds
        for limit, utterances in adaptation_sets.items():
            if total_seconds <= limit:
                utterances.append(prompt)
    return adaptation_sets, remaining


def run_suite(benchmark: Benchmark) -> None:
    prompts = read_prompts()
    adaptation_sets, remaining = split_prompts(prompts)
    test = benchmark.data.create_corpus("prompts-test", remaining)
    text = write_lines(
        benchmark.results_directory / "prompts.txt", (prompt.text for prompt in prompts)
    )

    def add_row(title: str, model: Path, costs: tuple[str, ...]) -> None:
        # The manifest is the reference, so that its digits and symbols are normalized.
        runs = (
            benchmark.transcribe_audio(f"{title}, WER", model, test.manifest, *arguments)
            for arguments in ([], ["--text", text])
        )
        benchmark.report.add_row(
            title,
            *costs,
            *(
                f"{100 * benchmark.score_files(test.manifest, run.output)['wer']:.2f}"
                if run
                else ""
                for run in runs
            ),
        )

    benchmark.report.add_table(
        f"{test}:", "model", *COST_COLUMNS, "WER %, the model's LM", "WER %, an LM of all prompts"
    )
    base_model = benchmark.options.english_model
    add_row("not adapted", base_model, ("",) * len(COST_COLUMNS))
    for limit, utterances in adaptation_sets.items():
        corpus = Corpus(benchmark.options.work_directory, f"prompts-{limit}s", utterances)
        model = benchmark.get_model_path(corpus.name, base_model)
        if run := benchmark.run_command(
            f"adapted on {limit} s",
            benchmark.senone,
            "adapt",
            corpus.manifest,
            "-m",
            base_model,
            "-o",
            model,
            creates=model,
        ):
            add_row(run.title, model, format_costs(run))
