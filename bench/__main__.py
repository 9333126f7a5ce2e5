"""Runs the benchmarks, with each peer in the same run. docs/performance.md has the method."""

import argparse
import pickle
import random
import tempfile
from pathlib import Path

from tests.support.program import ROOT

from . import export, files, jobs, load, manifest, page, recode, records, scale, stores
from .measure import Run
from .results import Figure, Race

SECTIONS = {
    "From databases": export.BENCHMARKS,
    "Between files": files.BENCHMARKS + records.BENCHMARKS,
    "Into databases": load.BENCHMARKS,
    "Stores, re-encoding and manifests": stores.BENCHMARKS + recode.BENCHMARKS + manifest.BENCHMARKS,
    "Splitting, jobs and verify": jobs.BENCHMARKS,
    "Small and large": scale.BENCHMARKS,
}
KEPT = ROOT / "build" / "bench"


def _kept(name: str) -> list[Race | Figure]:
    results: list[Race | Figure] = pickle.loads((KEPT / name).read_bytes())
    return results


def main() -> None:
    benchmarks = {benchmark.__name__: benchmark for section in SECTIONS.values() for benchmark in section}
    parser = argparse.ArgumentParser(prog="make bench BENCH=", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(benchmarks)}")
    parser.add_argument("--rows", type=int, default=2_000_000, help="of narrow data; others follow")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--data", action="append", default=[], help="only this kind, such as text")
    parser.add_argument("--publish", action="store_true", help="put the latest of each in the docs")
    arguments = parser.parse_args()
    print(f"{arguments.rows:,} rows, median of {arguments.runs}, seed {arguments.seed}\n")
    KEPT.mkdir(parents=True, exist_ok=True)
    races = []
    for name in arguments.names or benchmarks:
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            Path(folder).chmod(0o755)  # PostgreSQL may run as another user
            run = Run(arguments.rows, arguments.runs, arguments.seed, Path(folder), arguments.data)
            benchmarks[name](run)
        races += [result for result in run.results if isinstance(result, Race)]
        if not arguments.data:
            (KEPT / name).write_bytes(pickle.dumps(run.results))
    print(f"\n{page.ranking(races)}")
    if arguments.publish:
        sections = {
            title: [result for benchmark in section for result in _kept(benchmark.__name__)]
            for title, section in SECTIONS.items()
        }
        page.publish(ROOT / "docs" / "performance.md", sections)


main()
