"""Times shell pipelines side by side, and prints the table of results."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass
class Cost:
    wall: float
    cpu: float


def run_once(command: str, env: Mapping[str, str]) -> Cost:
    start = time.perf_counter()
    shell = subprocess.Popen(["bash", "-eo", "pipefail", "-c", command], env=env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(shell.pid, 0)
    shell.returncode = os.waitstatus_to_exitcode(status)
    if shell.returncode != 0:
        raise RuntimeError(f"failed: {command}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime)


def compare(
    commands: Mapping[str, str], env: Mapping[str, str], runs: int, reset: Callable[[str], None]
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
        f"{peer / ours:.1f}×",
        wanted,
        peer / ours >= (target or 0),
    )
