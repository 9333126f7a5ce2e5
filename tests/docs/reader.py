"""A reader's shell, in which each host that the pages name is a server on loopback."""

import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .pages import Step

# Where a command names a host: in a URL that is not a store's, after bcp's -S, and in an ODBC string.
HOST = re.compile(
    r"(?P<before>\b(?!s3:|az:)\w+://(?:[^/@\s]*@)?|(?<!\S)-S ?|(?i:server|data source|address|host)=)"
    r"(?P<host>[^\s/;?'\"]*)"
)


def on_loopback(script: str, ports: Mapping[str, int]) -> str:
    """Refuses a script that names any other host, so that no example's host is ever looked up."""

    def substitute(found: re.Match[str]) -> str:
        before, name = found["before"], re.split("[,:]", found["host"])[0]
        if name not in ports:
            raise LookupError(f"no test server stands for the host in {found[0]}")
        separator = "," if before.startswith("-S") else ";Port=" if before.endswith("=") else ":"
        return f"{before}127.0.0.1" + (f"{separator}{ports[name]}" if ports[name] else "")

    return HOST.sub(substitute, script)


@dataclass
class Reader:
    folder: Path
    env: dict[str, str]
    ports: dict[str, int]

    def run(self, script: str) -> tuple[int, str]:
        """The exit code, and all that was printed, with the hosts named as the page names them."""
        done = subprocess.run(
            ["timeout", "60", "bash", "-e", "-o", "pipefail", "-c", on_loopback(script, self.ports)],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        names = {f"127.0.0.1:{port}": name for name, port in self.ports.items()}
        first = next((found["host"] for found in HOST.finditer(script)), "127.0.0.1")
        printed = done.stdout.decode(errors="replace")
        return done.returncode, re.sub(
            r"127\.0\.0\.1(:\d+)?", lambda found: names.get(found[0], first), printed
        )

    def follow(self, step: Step) -> None:
        code, printed = self.run(step.script)
        assert code == step.exit_code, f"{step.script}exits {code}:\n{printed}"
        missing = step.missing_from(printed)
        assert not missing, f"{step.script}does not print {missing}, but:\n{printed}"
