"""Times shell pipelines side by side, and prints the table of results."""

import os
import shlex
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tests.support.program import PROGRAM, peak_memory, start

MIB = 1 << 20


@dataclass
class Run:
    rows: int
    runs: int
    seed: int
    folder: Path  # in memory

    def remove(self, name: str) -> None:
        subprocess.run(["rm", "-rf", self.folder / name], check=True)


def copy_command(source: object, destination: object, options: str) -> str:
    return f"{shlex.quote(str(PROGRAM))} copy {shlex.quote(str(source))} {destination} --quiet {options}"


def peak_memory_of(arguments: Sequence[object], env: Mapping[str, str] | None = None) -> int:
    peak = 0
    with start(*arguments, env=env, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, peak_memory(process))
            time.sleep(0.002)
    assert process.returncode == 0
    return peak


@dataclass
class Cost:
    wall: float
    cpu: float


def run_once(command: str, env: Mapping[str, str]) -> Cost:
    began = time.perf_counter()
    shell = subprocess.Popen(["bash", "-eo", "pipefail", "-c", command], env=env, stdout=subprocess.DEVNULL)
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


def print_header() -> None:
    print("| Route | tablehaul | Peer | Result | Target |\n|---|---|---|---|---|")


def print_row(route: str, ours: str, peer: str, result: str, target: str = "", is_met: bool = True) -> None:
    print(f"| {route} | {ours} | {peer} | {result} | {target}{'' if is_met else ' **missed**'} |", flush=True)


def print_speedup(route: str, ours: float, peer_name: str, peer: float, target: float | None) -> None:
    wanted = f"{target:g}×" if target else ""
    print_row(
        route,
        f"{ours:.3f} s",
        f"{peer_name}: {peer:.3f} s",
        f"{peer / ours:.2f}×",
        wanted,
        peer / ours >= (target or 0),
    )
