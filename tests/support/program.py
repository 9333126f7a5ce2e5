"""Runs the built program as a user would."""

import os
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .servers import clean_environment

ROOT = Path(__file__).parents[2]
PROGRAM = Path(os.environ.get("TABLEHAUL_PROGRAM", ROOT / "build" / "tablehaul"))


@dataclass
class Outcome:
    code: int
    out: bytes
    err: str

    def succeeded(self) -> "Outcome":
        assert self.code == 0, self.err
        return self

    def failed(self, *phrases: str, code: int = 1) -> "Outcome":
        assert self.code == code, f"exit {self.code}: {self.err}"
        for phrase in phrases:
            assert phrase in self.err, self.err
        return self

    @property
    def text(self) -> str:
        return self.succeeded().out.decode()


def start(
    *arguments: object, env: Mapping[str, str] | None = None, **options: Any
) -> "subprocess.Popen[bytes]":
    streams: dict[str, Any] = {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
    }
    return subprocess.Popen(
        [PROGRAM, *map(str, arguments)], env=clean_environment() | dict(env or {}), **streams | options
    )


def finish(process: "subprocess.Popen[bytes]", seconds: float = 120) -> Outcome:
    try:
        out, err = process.communicate(timeout=seconds)
    finally:
        process.kill()
    return Outcome(process.returncode, out, (err or b"").decode(errors="replace"))


def tablehaul(*arguments: object, env: Mapping[str, str] | None = None, **options: Any) -> Outcome:
    return finish(start(*arguments, env=env, **options))


def wait_until(condition: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


def peak_memory(process: "subprocess.Popen[bytes]") -> int:
    """The most bytes that a running process has had resident, or 0 once it has ended."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return sum(int(line.split()[1]) * 1024 for line in status.splitlines() if line.startswith("VmHWM"))


def run_with_peak(*arguments: object, **options: Any) -> tuple[Outcome, int]:
    """For a run that prints little, and the most bytes that it had resident."""
    process, peak = start(*arguments, **options), 0
    while process.poll() is None:
        peak = max(peak, peak_memory(process))
        time.sleep(0.002)
    return finish(process), peak
