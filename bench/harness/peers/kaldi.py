"""Installs Kaldi, and times the commands of kaldi_recipe.py."""

import shutil
import sys
from pathlib import Path

from ..benchmark import Benchmark
from ..corpora import Corpus
from ..data import get_cmudict
from ..files import BenchmarkError, get_output, require_path
from ..options import Options
from ..runner import Run

CONDA_PACKAGE = "kaldi=5.5.1172=cpu*"
RECIPE = Path(__file__).with_name("kaldi_recipe.py")
# The narrowest beam that costs the one-pass system less than half a point of WER on dev6.
ONE_PASS_BEAM = 11


def get_prefix(options: Options) -> Path:
    return options.kaldi_prefix or options.work_directory / "kaldi"


def install_kaldi(options: Options) -> None:
    prefix = get_prefix(options)
    if (prefix / "bin/gmm-est").exists():
        return
    installer = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
    if not installer:
        raise BenchmarkError("installing Kaldi requires micromamba, mamba or conda on PATH")
    get_output(
        installer,
        "create",
        "-y",
        "-q",
        "-p",
        prefix,
        "--override-channels",
        "-c",
        "conda-forge",
        CONDA_PACKAGE,
    )


def run_recipe(
    benchmark: Benchmark,
    title: str,
    *arguments: object,
    creates: Path | None = None,
    dependencies: tuple[Path, ...] = (),
) -> Run | None:
    programs = require_path(
        get_prefix(benchmark.options) / "bin", "run `bench/run download`, or pass --kaldi"
    )
    # Passing PATH instead of KALDI_BIN would make the cache key depend on the calling shell.
    return benchmark.run_command(
        title,
        "env",
        f"KALDI_BIN={programs}",
        "LC_ALL=C",
        "OPENBLAS_NUM_THREADS=1",
        sys.executable,
        RECIPE,
        *arguments,
        creates=creates,
        dependencies=dependencies,
    )


def train_models(benchmark: Benchmark) -> tuple[Run, Path] | None:
    """Returns the run, which includes the SAT model's graph, and the models' directory."""
    inputs = (
        benchmark.data.load_librispeech("train-5h").manifest,
        get_cmudict(),
        benchmark.get_trigram(),
    )
    directory = benchmark.get_model_path("kaldi", *inputs).with_suffix("")
    run = run_recipe(
        benchmark,
        "Kaldi, training",
        "train",
        directory,
        *inputs,
        creates=directory / "sat/HCLG.fst",
    )
    return (run, directory) if run else None


def decode_one_pass(
    benchmark: Benchmark, title: str, corpus: Corpus, beam: float = ONE_PASS_BEAM
) -> Run | None:
    if benchmark.options.kaldi_decoder:
        return benchmark.run_command(
            title, benchmark.options.kaldi_decoder, corpus.audio_directory, f"{beam:g}"
        )
    if not (result := train_models(benchmark)):
        return None
    directory = result[1]
    graph = directory / "lda_mllt/HCLG.fst"
    if not run_recipe(
        benchmark,
        "Kaldi, one-pass graph",
        "graph",
        directory,
        creates=graph,
        dependencies=(graph.with_name("final.mdl"),),
    ):
        return None
    return run_recipe(
        benchmark, title, "decode", directory, corpus.manifest, f"{beam:g}", dependencies=(graph,)
    )


def decode_adapted(benchmark: Benchmark, title: str, corpus: Corpus) -> Run | None:
    if not (result := train_models(benchmark)):
        return None
    directory = result[1]
    return run_recipe(
        benchmark,
        title,
        "decode-adapted",
        directory,
        corpus.manifest,
        dependencies=(directory / "sat/HCLG.fst",),
    )
