"""Lays out the installed tree: the program with its libraries, manual, completions and licences.

usage: stage.py BUILD_FOLDER NEW_FOLDER, run by the Python of the environment that built the program.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from licences import write_licences

ROOT = Path(__file__).parents[1]
ENVIRONMENT = Path(sys.prefix)

GLIBC = re.compile(r"lib(c|dl|m|pthread|resolv|rt|util)\.so\.\d+")

# The libraries have paths inside the environment compiled in. On another machine anyone might own such a
# path, and so supply settings, authorities or plugins. These become the host's, and the rest lead nowhere.
# That includes openssl.cnf, since a distribution's own names settings and providers that only its build has.
HOST_PATHS = {
    ("libcrypto", "/ssl/cert.pem"): "/etc/pki/tls/cert.pem",  # Red Hat's
    ("libcrypto", "/ssl/certs"): "/etc/ssl/certs",  # Debian's and SUSE's
    ("libcurl", "/ssl/cacert.pem"): "/etc/ssl/certs/ca-certificates.crt",
    ("libldap", "/etc/openldap/ldap.conf"): "/etc/openldap/ldap.conf",
    ("libpq", "/etc"): "/etc",
}
NOWHERE = "/nonexistent"

REFERENCES = {
    "man": "share/man/man1/tablehaul.1",
    "bash": "share/bash-completion/completions/tablehaul",
    "zsh": "share/zsh/site-functions/_tablehaul",
    "fish": "share/fish/vendor_completions.d/tablehaul.fish",
}


def output_of(*command: str | Path, env: dict[str, str] | None = None) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8", env=env).stdout


def libraries_of(program: Path, modules: list[Path], within: Path) -> dict[str, Path]:
    """By the names that they are asked for. All but glibc must be within the folder."""
    # As ldd lists them, but with the modules, which are named as the program names them.
    tracing = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_PRELOAD": " ".join(module.name for module in modules)}
    listing = output_of(program, env=tracing)
    found = re.findall(r"^\t(lib(?!tablehaul)\S+) => (.*?)(?: \(0x\w+\))?$", listing, re.MULTILINE)
    libraries = {name: Path(path) for name, path in found if not GLIBC.fullmatch(name)}
    for name, path in libraries.items():
        if not path.resolve().is_relative_to(within.resolve()):
            sys.exit(f"{program} does not take {name} from {within}: {path}")
    return libraries


def headers_of(build: Path) -> set[Path]:
    """Every file of the environment that was compiled into the program."""
    headers = set()
    for record in output_of("ninja", "-C", build, "-n", "-t", "deps").split("\n\n"):
        if re.match(r"CMakeFiles/tablehaul\S*\.dir/", record):
            headers.update(record.splitlines()[1:])
    paths = {(build / header.strip()).resolve() for header in headers}
    if not paths:
        sys.exit(f"{build} has no record of what was compiled")
    return {path for path in paths if path.is_relative_to(ENVIRONMENT.resolve())}


def replace_strings(file: Path, start: str, replacement: Callable[[str], str]) -> None:
    """Replaces C strings from `start` to their end, in place. `replacement` is given what follows `start`.

    A string may grow into the NULs after it. conda leaves those behind when it writes the environment's path.
    """

    def replace(match: re.Match[bytes]) -> bytes:
        new = os.fsencode(replacement(os.fsdecode(match[1])))
        if len(new) >= len(match[0]):
            sys.exit(f"{file.name} has no room for {new!r}")
        return new.ljust(len(match[0]), b"\0")

    file.write_bytes(re.sub(re.escape(os.fsencode(start)) + rb"([^\0]*)\0+", replace, file.read_bytes()))


def copy_stripped(source: Path, copy: Path, mode: int) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["x86_64-conda-linux-gnu-strip", "--strip-unneeded", "-o", copy, source], check=True)
    copy.chmod(mode)


def stage_library(source: Path, copy: Path) -> None:
    name = copy.name.partition(".")[0]
    copy_stripped(source, copy, 0o644)
    replace_strings(
        copy,
        str(ENVIRONMENT),
        lambda rest: HOST_PATHS.get((name, rest), NOWHERE + rest.replace(str(ENVIRONMENT), NOWHERE)),
    )
    if name == "libkrb5":  # its default client keytab
        replace_strings(copy, "/opt/conda/var/krb5/", lambda rest: f"/etc/krb5/{rest}")


def stage_program(source: Path, copy: Path) -> None:
    copy_stripped(source, copy, 0o755)
    # The path stays an RPATH, which LD_LIBRARY_PATH cannot override. Database clients often set that.
    replace_strings(copy, f"{ENVIRONMENT}/lib:", lambda later: later[later.index("$ORIGIN") :])


def stage_documents(program: Path, tree: Path) -> None:
    for kind, path in REFERENCES.items():
        (tree / path).parent.mkdir(parents=True)
        (tree / path).write_text(output_of(program, "reference", kind), encoding="utf-8")
    manual = tree / "share/doc/tablehaul"
    for folder in ["docs", "examples"]:
        shutil.copytree(ROOT / folder, manual / folder)
    for page in [*ROOT.glob("*.md"), ROOT / "LICENSE"]:
        shutil.copy(page, manual)
    for copy in [manual, *manual.rglob("*")]:
        copy.chmod(0o755 if os.access(copy, os.X_OK) else 0o644)


def stage(build: Path, tree: Path) -> None:
    os.umask(0o022)
    shutil.rmtree(tree, ignore_errors=True)
    built, staged = build / "tablehaul", tree / "bin/tablehaul"
    modules = sorted(build.glob(f"modules/*.so.{output_of(built, '--version').split()[1]}"))
    libraries = libraries_of(built, modules, within=ENVIRONMENT)
    for name, path in (libraries | {module.name: module for module in modules}).items():
        stage_library(path, tree / "lib/tablehaul" / name)
    stage_program(built, staged)
    libraries_of(staged, modules, within=tree)
    stage_documents(staged, tree)
    write_licences(ENVIRONMENT, libraries, headers_of(build), tree / "share/licenses/tablehaul")


if __name__ == "__main__":
    stage(*map(Path, sys.argv[1:]))
