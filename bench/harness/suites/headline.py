"""The README's table: Senone and Kaldi, trained on the same data."""

from ..benchmark import Benchmark
from ..peers import kaldi
from ..runner import Run, format_speedup


def run_suite(benchmark: Benchmark) -> None:
    train = benchmark.data.load_librispeech("train-5h")
    test = benchmark.data.load_librispeech(benchmark.options.test_set)
    benchmark.report.add_table(
        f"Trained on {train} and tested on {test}, with one thread:",
        "system",
        "WER %",
        "decoding speed, × Kaldi's one pass",
        "training, CPU s",
    )
    baseline = kaldi.decode_one_pass(benchmark, "Kaldi's GMM recipe, one pass", test)

    def add_row(run: Run | None, training_run: Run | None = None) -> None:
        if run:
            benchmark.report.add_row(
                run.title,
                benchmark.format_wer(run, test),
                format_speedup(baseline, run),
                f"{training_run.cpu_seconds:.0f}" if training_run else "",
            )

    add_row(baseline)
    training_run, model = benchmark.train_model(train) or (None, None)
    add_row(
        benchmark.transcribe_audio("`senone transcribe --fast`", model, test.manifest, "--fast")
    )
    if kaldi_result := kaldi.train_models(benchmark):
        add_row(
            kaldi.decode_adapted(benchmark, "Kaldi's GMM recipe, speaker-adapted", test),
            kaldi_result[0],
        )
    add_row(benchmark.transcribe_audio("`senone transcribe`", model, test.manifest), training_run)
    training_run, model = benchmark.train_model(train, "--fast") or (None, None)
    add_row(
        benchmark.transcribe_audio(
            "`senone transcribe`, after `train --fast`", model, test.manifest
        ),
        training_run,
    )
