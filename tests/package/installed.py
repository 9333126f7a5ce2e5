"""Runs an installed program with no variables but those given, and watches which paths it uses."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from tests.support.program import ROOT, Outcome

BUILT_IN = os.environ.get("TABLEHAUL_BUILT_IN", str(ROOT))
STRACE = shutil.which("strace")


def needs(tool):
    return pytest.mark.skipif(not shutil.which(tool), reason=f"the host has no {tool}")


def archive(pattern):
    found = list((ROOT / "dist").glob(pattern))
    assert len(found) == 1, "run make package"
    return found[0]


def output_of(*command, **options):
    """Of a command that must succeed without a complaint."""
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=60, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@dataclass
class Installed:
    program: Path
    folder: Path
    paths: set = field(default_factory=set)  # that it has opened or looked for, where the host has strace

    def __call__(self, *arguments, env=None, through=()):
        log = self.folder / "strace.log"
        watch = [STRACE, "--follow-forks", "--trace=%file", "--output", log] if STRACE else []
        done = subprocess.run(
            [*watch, *through, self.program, *arguments],
            env=env or {},
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=120,
        )
        if STRACE:
            self.paths |= set(re.findall(r'^[^"\n]*"(/[^"]*)"', log.read_text(), re.MULTILINE))
        if not through:
            assert not [path for path in self.paths if path.startswith(f"{BUILT_IN}/")]
        return Outcome(done.returncode, done.stdout, done.stderr.decode(errors="replace"))
