"""Gathers the licence of each conda package that the program was made from."""

import json
import shutil
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

PUBLIC_DOMAIN = "blessing"  # SQLite's
# GCC's packages hold at most the exception, so the GPL itself comes with the linker's.
GCC_LICENCE = "GPL-3.0-only WITH GCC-exception-3.1"
GCC_TEXTS = ["libstdcxx", "ld_impl_linux-64"]

# Licences that are only at the end of a header.
HEADERS_WITH_LICENCE = {"include/pugixml.hpp"}

INTRODUCTION = """\
# Third-party software

tablehaul is under the Apache License 2.0. It is made with the conda-forge packages below, and each one's
licence is in the folder of its name. Their code is unchanged. The copies in lib/tablehaul are stripped, and
have other default paths. They are shared libraries, which you may replace with builds of your own. A package's
conda-forge recipe names the source of each version.

| Package | Version | Licence | Libraries | Home |
|---|---|---|---|---|
"""


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    licence: str
    files: tuple[str, ...]
    environment: Path
    info: Path  # in conda's cache

    def home(self) -> str:
        return str(json.loads((self.info / "about.json").read_bytes()).get("home") or "")

    def copy_texts(self, folder: Path) -> None:
        if not self.info.is_dir():
            sys.exit(
                f"conda's cache has lost {self.name}'s licence. Delete {self.environment} and run make again."
            )
        cached = self.info / "licenses"
        texts = {path.relative_to(cached): path for path in cached.rglob("*") if path.is_file()}
        texts |= {
            Path(Path(file).name): self.environment / file
            for file in self.files
            if "share/licenses/" in file or file in HEADERS_WITH_LICENCE
        }
        for name, text in texts.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(text, folder / name)


def packages_in(environment: Path) -> dict[str, Package]:
    records = [json.loads(path.read_bytes()) for path in environment.glob("conda-meta/*.json")]
    return {
        record["name"]: Package(
            record["name"],
            record["version"],
            record.get("license", ""),
            tuple(record["files"]),
            environment,
            Path(record["link"]["source"], "info"),
        )
        for record in records
    }


def write_licences(
    environment: Path, libraries: Mapping[str, Path], headers: Iterable[Path], folder: Path
) -> None:
    environment = environment.resolve()
    packages = packages_in(environment)
    owners = {file: name for name, package in packages.items() for file in package.files}

    def owner_of(path: Path) -> str:
        return owners[str(path.resolve().relative_to(environment))]

    used: dict[str, list[str]] = {owner_of(header): [] for header in headers}
    for name, path in sorted(libraries.items()):
        used.setdefault(owner_of(path), []).append(name)

    index = INTRODUCTION
    for name, its_libraries in sorted(used.items()):
        package = packages[name]
        for holder in GCC_TEXTS if package.licence == GCC_LICENCE else [name]:
            packages[holder].copy_texts(folder / name)
        if not (folder / name).exists() and package.licence != PUBLIC_DOMAIN:
            sys.exit(f"{name} comes with no text of its licence, {package.licence}")
        shipped = ", ".join(its_libraries) or "none: its headers are compiled in"
        index += f"| {name} | {package.version} | {package.licence} | {shipped} | {package.home()} |\n"
    (folder / "README.md").write_text(index, encoding="utf-8")
