"""The bundled model against PocketSphinx, on clean, narrow-band, noisy and telephone speech."""

from dataclasses import replace
from pathlib import Path

from ..audio import SAMPLE_RATE
from ..benchmark import Benchmark
from ..corpora import Corpus, Utterance
from ..data import get_cmudict, read_prompts
from ..files import CMUDICT, get_output, write_lines
from ..peers import pocketsphinx
from ..runner import format_speedup


def compare_with_pocketsphinx(
    benchmark: Benchmark,
    label: str,
    corpus: Corpus,
    stride: int,
    *,
    is_narrow_band: bool = False,
    lm: Path | None = None,
    dictionary: Path = CMUDICT,
) -> None:
    """Runs Senone on the whole corpus, then both recognizers on every `stride`th file."""
    model, subset = benchmark.options.english_model, corpus.select_every(stride)
    arguments = ["--lm", lm] if lm else []
    benchmark.add_decoding_table(f"{label}: {corpus}, per-utterance adaptation.", "× PocketSphinx")
    if stride > 1:
        benchmark.add_decoding_row(
            benchmark.transcribe_audio(
                f"Senone, {label}", model, corpus.audio_directory, *arguments
            ),
            corpus,
            "",
        )
        label += f", {len(subset.utterances)} files"
    wide_band = subset.resample_audio(SAMPLE_RATE) if is_narrow_band else subset
    baseline = pocketsphinx.decode_corpus(
        benchmark, f"PocketSphinx, {label}", wide_band, lm or pocketsphinx.DEFAULT_LM, dictionary
    )
    run = benchmark.transcribe_audio(f"Senone, {label}", model, subset.audio_directory, *arguments)
    for result in baseline, run:
        benchmark.add_decoding_row(result, subset, format_speedup(baseline, result))


def normalize_prompts(benchmark: Benchmark) -> tuple[list[Utterance], Path]:
    """Returns the prompts with their text in spoken form, and an ARPA trigram of that text."""
    prompts, directory = read_prompts(), benchmark.results_directory
    text = write_lines(directory / "prompts.txt", (prompt.text for prompt in prompts))
    lm = write_lines(
        directory / "prompts.arpa",
        get_output(benchmark.senone, "lm", "train", text, "-q", "-o", "-").splitlines(),
    )
    scores = get_output(benchmark.senone, "lm", "ppl", lm, text, "--per-word")
    sentences = " ".join(line.split()[0] for line in scores.splitlines() if line).split("</s>")[:-1]
    return [
        replace(prompt, text=sentence.strip())
        for prompt, sentence in zip(prompts, sentences, strict=True)
    ], lm


def extend_cmudict(benchmark: Benchmark, utterances: list[Utterance]) -> Path:
    """Adds Senone's first pronunciation of each OOV word, so that the vocabularies are equal."""
    entries = get_cmudict().read_text().splitlines()
    oov_words = {word for utterance in utterances for word in utterance.text.split()}
    oov_words -= {entry.split()[0] for entry in entries}
    predictions = get_output(
        benchmark.senone,
        "pronounce",
        "-q",
        "-m",
        benchmark.options.english_model,
        *sorted(oov_words),
    )
    entries += {line.split()[0]: line for line in reversed(predictions.splitlines())}.values()
    return write_lines(benchmark.results_directory / "prompts.dict", entries)


def run_suite(benchmark: Benchmark) -> None:
    model, stride = benchmark.options.english_model, benchmark.options.sphinx_stride
    test, dev6 = map(benchmark.data.load_librispeech, (benchmark.options.test_set, "dev6"))
    benchmark.add_decoding_table(f"{test}, per-speaker adaptation:")
    benchmark.add_decoding_row(
        benchmark.transcribe_audio(f"Senone, English, {test.name}", model, test.manifest), test
    )
    compare_with_pocketsphinx(benchmark, "clean", dev6, 1)
    compare_with_pocketsphinx(
        benchmark, "8 kHz", dev6.resample_audio(8000), stride, is_narrow_band=True
    )
    compare_with_pocketsphinx(benchmark, "pink noise at 15 dB", dev6.add_pink_noise(15), stride)
    prompts, lm = normalize_prompts(benchmark)
    compare_with_pocketsphinx(
        benchmark,
        "Asterisk prompts with their LM",
        benchmark.data.create_corpus("prompts", prompts),
        stride,
        is_narrow_band=True,
        lm=lm,
        dictionary=extend_cmudict(benchmark, prompts),
    )
