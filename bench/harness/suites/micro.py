"""The programs in bench/micro/ that no other suite runs."""

from ..benchmark import Benchmark


def run_suite(benchmark: Benchmark) -> None:
    for name in "corpus", "frontend", "g2p", "kernels", "trellis":
        title = f"`bench_{name}`"
        program = benchmark.build_microbenchmark(name)
        arguments = benchmark.data.load_librispeech("dev6").paths if name == "frontend" else []
        if run := benchmark.run_command(title, program, *arguments):
            benchmark.report.add_listing(title, run.output.read_text())
