"""Plain readers for what the program writes."""

import gzip
import json
import re
import subprocess
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

Rows = list[list[str | None]]


def parse_csv(text: str, delimiter: str = ",") -> Rows:
    """Python's csv module cannot tell NULL from the empty string."""
    field = re.compile(rf'(?:"((?:[^"]|"")*)"|([^"\r\n{delimiter}]*))([\n{delimiter}])')
    rows: Rows = [[]]
    position = 0
    while position < len(text):
        match = field.match(text, position)
        assert match, text[position : position + 50]
        rows[-1].append(match[2] or None if match[1] is None else match[1].replace('""', '"'))
        if match[3] == "\n":
            rows.append([])
        position = match.end()
    assert rows.pop() == []
    return rows


def decompress(name: str, data: bytes) -> bytes:
    if name.endswith(".gz"):
        first_member = zlib.decompressobj(31).decompress(data)
        assert first_member == gzip.decompress(data)
        return first_member
    if name.endswith(".zst"):
        return subprocess.run(["zstd", "-dc"], input=data, capture_output=True, check=True).stdout
    return data


def files_in(folder: Path) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def read_dataset(files: Mapping[str, bytes]) -> tuple[dict[str, Any], list[bytes]]:
    """The manifest and each part's text, after checking that the manifest tells the truth about the folder."""
    manifest = json.loads(files["_manifest.json"])
    assert sorted(files) == ["_manifest.json"] + [part["path"] for part in manifest["parts"]]
    assert manifest["rows"] == sum(part["rows"] for part in manifest["parts"])
    for part in manifest["parts"]:
        data = files[part["path"]]
        assert (part["bytes"], part["checksum"]) == (len(data), f"crc32:{zlib.crc32(data):08x}")
    return manifest, [decompress(part["path"], files[part["path"]]) for part in manifest["parts"]]
