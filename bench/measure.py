"""Times shell pipelines side by side."""

import functools
import json
import os
import shlex
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.program import PROGRAM, run_with_peak
from tests.support.servers import clean_environment

from .page import row_of
from .results import Figure, Race

MIB = 1 << 20
TABLEHAUL = shlex.quote(str(PROGRAM))
IMPORTS = {
    "Polars": "import polars as pl",
    "DuckDB": "import duckdb",
    "PyArrow": "import pyarrow.csv as csv, pyarrow.parquet as pq",
}


@dataclass
class Run:
    rows: int
    runs: int
    seed: int
    folder: Path  # in memory
    only_data: Sequence[str] = ()
    results: list[Race | Figure] = field(default_factory=list)

    def remove(self, name: str) -> None:
        subprocess.run(["rm", "-rf", self.folder / name], check=True)

    def record(self, result: Race | Figure) -> None:
        self.results.append(result)
        print(row_of(result), flush=True)

    def record_ratio(self, name: str, ours: float, other: float, least: float) -> None:
        """Of our speed to that of another way of doing the same work."""
        value = f"{other / ours:.2f}× ({ours:.2f} s and {other:.2f} s)"
        self.record(Figure(name, value, f"{least:g}×", other / ours >= least))

    def record_memory(self, name: str, peak: int, most_mib: int) -> None:
        self.record(Figure(name, f"{peak / MIB:.0f} MiB", f"under {most_mib} MiB", peak < most_mib * MIB))


def copy_command(source: object, destination: object, options: str = "") -> str:
    return f"{TABLEHAUL} copy {shlex.quote(str(source))} {shlex.quote(str(destination))} --quiet {options}"


def python_command(peer: str, code: str = "") -> str:
    return f"python -c {shlex.quote(f'{IMPORTS[peer]}; {code}')}"


def peak_memory_of(arguments: Sequence[object], env: Mapping[str, str] | None = None) -> int:
    outcome, peak = run_with_peak(*arguments, env=env, stdout=subprocess.DEVNULL)
    assert outcome.code == 0, outcome.err
    return peak


@dataclass
class Cost:
    wall: float
    cpu: float


def run_once(command: str, env: Mapping[str, str] | None = None) -> Cost:
    began = time.perf_counter()
    shell = subprocess.Popen(
        ["bash", "-eo", "pipefail", "-c", command],
        env=clean_environment() | dict(env or {}),
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(shell.pid, 0)
    shell.returncode = os.waitstatus_to_exitcode(status)
    if shell.returncode != 0:
        raise RuntimeError(f"failed: {command}")
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime)


def compare(
    commands: Mapping[str, str], env: Mapping[str, str], runs: int, reset: Callable[[str], object]
) -> dict[str, Cost]:
    """Medians. The commands take turns, so that a slow spell of the machine hits them alike."""
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            reset(name)
            costs[name].append(run_once(command, env))
    return {
        name: Cost(
            statistics.median(cost.wall for cost in seen), statistics.median(cost.cpu for cost in seen)
        )
        for name, seen in costs.items()
    }


@functools.cache
def _start_up(peer: str) -> float:
    """Python peers are not charged for starting and importing; we are charged for our own start."""
    return min(run_once(python_command(peer)).wall for _ in range(3)) if peer in IMPORTS else 0


def race(
    run: Run,
    route: str,
    data: str,
    ours: str,
    *,
    peers: Mapping[str, str] | None = None,
    limit: tuple[str, str] | None = None,
    target: float = 2,
    env: Mapping[str, str] | None = None,
    reset: Callable[[str], object] | None = None,
    by_cpu: bool = False,
    takes_threads: bool = True,
) -> None:
    """The commands write to "ours", "peer" and "limit", which `reset` empties. Ours runs last."""

    def seconds(name: str, command: str) -> float:
        (reset or run.remove)(name)
        cost = run_once(command, env)
        return cost.cpu if by_cpu else cost.wall

    peers = peers or {}
    trials = {name: seconds("peer", command) - _start_up(name) for name, command in peers.items()}
    peer = min(trials, key=trials.__getitem__, default="")
    one_thread = seconds("ours", f"{ours} --threads 1") if takes_threads else None
    times: dict[str, list[float]] = {"peer": [trials[peer]] if peer else [], "limit": [], "ours": []}

    def take_turns(count: int) -> Race:
        for _ in range(count):
            # A peer that is far behind is timed once, since no noise could change the verdict.
            if peer and times["ours"] and trials[peer] < 1.5 * target * times["ours"][0]:
                times["peer"].append(seconds("peer", peers[peer]) - _start_up(peer))
            if limit:
                times["limit"].append(seconds("limit", limit[1]))
            times["ours"].append(seconds("ours", ours))
        median = {name: statistics.median(seen) for name, seen in times.items() if seen}
        return Race(
            f"{route}, client CPU" if by_cpu else route,
            data,
            median["ours"],
            one_thread,
            peer,
            median.get("peer"),
            limit[0] if limit else "",
            median.get("limit"),
            target,
        )

    result = take_turns(run.runs)
    # Noise could have decided a close one, either way.
    if result.margin and abs(result.margin - 1) < 0.2:
        result = take_turns(run.runs + 1)
    run.record(result)


def job_file(run: Run, **keys: object) -> Path:
    (run.folder / "job.yaml").write_text(json.dumps({"name": "bench"} | keys))
    return run.folder / "job.yaml"
