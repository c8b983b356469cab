"""Times Senone and hmmlearn on the same random ergodic HMMs, and compares their results.

Both run on one thread with the observations in memory. hmmlearn uses implementation="scaling",
which is several times faster than its default.
"""

import json
import logging
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from hmmlearn import hmm

from ..benchmark import Benchmark
from ..files import get_output

SYMBOL_COUNT = 16
DIMENSION = 4
ITERATION_COUNT = 3  # as in bench/micro/bench_hmm.c
STEP_COUNTS = {4: 100_000, 32: 10_000, 256: 1_000}  # by state count


def create_random_model(state_count: int, is_gaussian: bool) -> tuple[dict[str, Any], Any]:
    """Returns one model as Senone's JSON and as hmmlearn's object."""
    generator = np.random.default_rng(state_count)
    settings = {
        "implementation": "scaling",
        "init_params": "",
        "n_iter": ITERATION_COUNT,
        "tol": -np.inf,
    }
    model: dict[str, Any]
    if is_gaussian:
        peer = hmm.GaussianHMM(state_count, "diag", covars_prior=0, **settings)
        peer.means_ = generator.normal(size=(state_count, DIMENSION))
        peer.covars_ = variances = generator.uniform(0.5, 2, (state_count, DIMENSION))
        model = {
            "mixtures": [
                {"mean": list(mean), "variance": list(variance)}
                for mean, variance in zip(peer.means_, variances, strict=True)
            ]
        }
    else:
        peer = hmm.CategoricalHMM(state_count, n_features=SYMBOL_COUNT, **settings)
        peer.emissionprob_ = generator.dirichlet(np.ones(SYMBOL_COUNT), state_count)
        model = {"symbols": SYMBOL_COUNT, "emissions": peer.emissionprob_.tolist()}
    peer.startprob_ = generator.dirichlet(np.ones(state_count))
    peer.transmat_ = (
        np.eye(state_count) + generator.dirichlet(np.ones(state_count), state_count)
    ) / 2
    model.update(
        states=state_count, initial=list(peer.startprob_), transitions=peer.transmat_.tolist()
    )
    return model, peer


def time_call(
    function: Callable[[object], Any], argument: object, repeat_count: int
) -> tuple[float, Any]:
    """Returns the minimum CPU seconds, and the last result."""
    durations, result = [], None
    for _ in range(repeat_count):
        start = time.process_time()
        result = function(argument)
        durations.append(time.process_time() - start)
    return min(durations), result


def compare_model(
    benchmark: Benchmark, state_count: int, step_count: int, is_gaussian: bool
) -> None:
    model, peer = create_random_model(state_count, is_gaussian)
    model_path, observations_path = paths = [
        benchmark.results_directory / name for name in ("hmm.json", "hmm.observations")
    ]
    model_path.write_text(json.dumps(model))
    command = benchmark.senone, "hmm"
    get_output(*command, "sample", model_path, "--length", step_count, "-o", observations_path)
    observations = np.loadtxt(observations_path, dtype=float if is_gaussian else int).reshape(
        step_count, -1
    )

    durations = map(float, get_output(benchmark.build_microbenchmark("hmm"), *paths).split())
    likelihood = float(get_output(*command, "likelihood", *paths).split()[1])
    states = np.array(get_output(*command, "decode", *paths).split()[2:], dtype=int)
    trained = json.loads(
        get_output(
            *command, "train", *paths, "-q", "--tolerance", 0, "--iterations", ITERATION_COUNT
        )
    )

    likelihood_seconds, peer_likelihood = time_call(peer.score, observations, 3)
    decoding_seconds, (_, peer_states) = time_call(peer.decode, observations, 3)
    training_seconds, _ = time_call(peer.fit, observations, 1)
    cells = []
    for seconds, peer_seconds, pass_count in zip(
        durations,
        (likelihood_seconds, decoding_seconds, training_seconds),
        (1, 1, ITERATION_COUNT),
        strict=True,
    ):
        scale = 1e9 / step_count / pass_count
        speedup = peer_seconds / max(seconds, 1e-6)  # the resolution of clock()
        cells.append(f"{seconds * scale:.0f} / {peer_seconds * scale:.0f} ({speedup:.1f}×)")
    benchmark.report.add_row(
        "Gaussian" if is_gaussian else "discrete",
        state_count,
        step_count,
        *cells,
        f"{abs(likelihood / peer_likelihood - 1):.0e}",
        np.sum(states != peer_states),
        f"{np.abs(peer.transmat_ - trained['transitions']).max():.0e}",
    )


def compare_with_hmmlearn(benchmark: Benchmark) -> None:
    logging.disable(logging.WARNING)
    benchmark.report.add_table(
        "CPU nanoseconds per step, Senone / hmmlearn:",
        "emissions",
        "states",
        "steps",
        "likelihood",
        "decode",
        "training iteration",
        "likelihood, relative difference",
        "path, differing steps",
        "trained transitions, maximum difference",
    )
    for is_gaussian in False, True:
        for state_count, step_count in STEP_COUNTS.items():
            for scale in 1, 10:
                # Even a trial run needs enough observations to train every state.
                compare_model(
                    benchmark,
                    state_count,
                    max(benchmark.scale_size(step_count * scale), 2 * state_count),
                    is_gaussian,
                )
