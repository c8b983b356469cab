"""WER against speed as the beam varies."""

from collections import defaultdict

from ..benchmark import Benchmark
from ..files import ROOT
from ..peers import kaldi
from ..plot import Point, plot_wer_against_speed
from ..runner import Run


def run_suite(benchmark: Benchmark) -> None:
    options = benchmark.options
    model, corpus = benchmark.get_librispeech_model(), benchmark.data.load_librispeech("dev6")
    benchmark.add_decoding_table(f"{corpus}, per-speaker adaptation, one thread:")
    curves = defaultdict(list)

    def add_point(system: str, beam: float, run: Run | None) -> None:
        if run:
            benchmark.add_decoding_row(run, corpus)
            wer = benchmark.score_run(run, corpus)["wer"]
            curves[system].append(Point(corpus.duration_seconds / run.cpu_seconds, 100 * wer, beam))

    for system, beams, arguments in (
        ("Senone, adapted", options.adapted_beams, []),
        ("Senone --fast", options.fast_beams, ["--fast"]),
    ):
        for beam in sorted(beams):
            add_point(
                system,
                beam,
                benchmark.transcribe_audio(
                    f"{system}, beam {beam:g}",
                    model,
                    corpus.manifest,
                    "--beam",
                    f"{beam:g}",
                    *arguments,
                ),
            )
    system = "Kaldi, one pass"
    for beam in sorted(options.kaldi_beams):
        add_point(
            system, beam, kaldi.decode_one_pass(benchmark, f"{system}, beam {beam:g}", corpus, beam)
        )
    if curves:
        directory = benchmark.results_directory if benchmark.is_trial else ROOT / "docs"
        (options.plot_path or directory / "wer-speed.svg").write_text(
            plot_wer_against_speed(curves)
        )
