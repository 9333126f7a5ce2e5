"""Self-signed certificates for loopback servers."""

import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Certificate:
    file: Path
    key: Path


def make_certificate(folder: Path, names: str = "DNS:localhost,IP:127.0.0.1") -> Certificate:
    """The file names are those that MinIO looks for."""
    folder.mkdir(parents=True, exist_ok=True)
    made = Certificate(folder / "public.crt", folder / "private.key")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext".split()
    arguments = [f"subjectAltName={names}", "-out", str(made.file), "-keyout", str(made.key)]
    subprocess.run(command + arguments, check=True, capture_output=True)
    return made
