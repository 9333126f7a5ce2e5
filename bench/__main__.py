"""Runs the benchmarks, with each peer in the same run. docs/performance.md has the method."""

import argparse
import random
import tempfile
from pathlib import Path

from . import export, files, jobs, load, manifest, recode, records
from .measure import Run, print_header
from .replay import DISTINCT_ROWS


def main() -> None:
    benchmarks = {
        benchmark.__name__: benchmark
        for benchmark in export.BENCHMARKS
        + files.BENCHMARKS
        + load.BENCHMARKS
        + recode.BENCHMARKS
        + manifest.BENCHMARKS
        + records.BENCHMARKS
        + jobs.BENCHMARKS
    }
    parser = argparse.ArgumentParser(prog="make bench BENCH=", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(benchmarks)}")
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    arguments = parser.parse_args()
    if arguments.rows > DISTINCT_ROWS and arguments.rows % DISTINCT_ROWS:
        parser.error(f"--rows must be a multiple of {DISTINCT_ROWS}, or fewer")
    print(f"{arguments.rows:,} rows, median of {arguments.runs}, seed {arguments.seed}\n")
    print_header()
    for name in arguments.names or benchmarks:
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            Path(folder).chmod(0o755)  # PostgreSQL may run as another user
            benchmarks[name](Run(arguments.rows, arguments.runs, arguments.seed, Path(folder)))


main()
