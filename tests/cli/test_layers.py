"""The folders of src/ are layers, in the order that docs/architecture.md gives."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "src"


def layers():
    """The first cell of each row under "Layers", lowest first. A cell may name several paths."""
    section = (ROOT / "docs/architecture.md").read_text().split("\n## Layers\n")[1].split("\n## ")[0]
    return [re.findall(r"`(.*?)`", cell) for cell in re.findall(r"^\| (`.*?) \|", section, re.M)][::-1]


HEIGHTS = {path: height for height, paths in enumerate(layers()) for path in paths}


def layer_of(file):
    paths = [path for path in HEIGHTS if file.startswith(path)]
    assert paths, f"docs/architecture.md has no layer for {file}"
    return max(paths, key=len)


def includes():
    for file in sorted([*SOURCE.rglob("*.h"), *SOURCE.rglob("*.cpp")]):
        for header in re.findall(r'^#include "(.*)"', file.read_text(), re.M):
            yield file.relative_to(SOURCE).as_posix(), header


def test_every_layer_has_files():
    assert {layer_of(file) for file, _ in includes()} == set(HEIGHTS)


def test_no_include_points_up():
    upward = [pair for pair in includes() if HEIGHTS[layer_of(pair[1])] > HEIGHTS[layer_of(pair[0])]]
    assert upward == []


def test_of_the_formats_only_bcp_knows_a_database():
    users = {
        Path(file).parent.as_posix()
        for file, header in includes()
        if file.startswith("format/") and header.startswith("db/")
    }
    assert users == {"format/bcp"}
