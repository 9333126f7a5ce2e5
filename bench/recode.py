"""Latin-1 exports to UTF-8."""

import shlex
import subprocess
from pathlib import Path

from tests.support.program import peak_memory, start

from .inputs import shapes
from .measure import TABLEHAUL, Run, race
from .shapes import TEXT, USUAL_SHAPES, Shape

# The system's, which is glibc's and faster than GNU libiconv's.
ICONV = "/usr/bin/iconv -f iso-8859-1 -t utf-8"
TABLES, FILES = 131, 4


def _export(shape: Shape, run: Run) -> list[bytes]:
    """Lines as Netezza writes them."""
    rows, _ = shape.sample(run.rows // shape.weight, run.seed)
    lines = (
        "|".join(" ".join((value or "").replace("|", " ").split()) for value in row) + "\n" for row in rows
    )
    return [line.encode("latin1", "replace") for line in lines]


def _pack(data: bytes, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(subprocess.run(["pigz"], input=data, capture_output=True, check=True).stdout)


def _recode(source: Path, destination: str, options: str = "") -> str:
    return f"{TABLEHAUL} recode {source} {destination} --in-encoding iso-8859-1 --quiet {options}"


def _unpacked(*paths: Path) -> bytes:
    command = f"cat {' '.join(map(str, paths))} | pigz -dcf | cksum"
    return subprocess.run(command, shell=True, capture_output=True, check=True).stdout


def recode_one_file(run: Run) -> None:
    source, ours, peer = (run.folder / name for name in ["in.gz", "ours", "peer"])
    for shape in shapes(run, USUAL_SHAPES):
        lines = _export(shape, run)
        _pack(b"".join(lines) * (run.rows // shape.weight // len(lines) or 1), source)
        for route, codec, packer in [("plain", "none", ""), ("gzip", "gzip", "| igzip -T2")]:
            race(
                run,
                f"recode gzip Latin-1 to {route} UTF-8",
                shape.name,
                _recode(source, str(ours), f"--compression {codec}"),
                peers={"igzip, iconv": f"igzip -dc {source} | {ICONV} {packer} > {peer}"},
                limit=None if packer else ("igzip", f"igzip -dc {source} > {run.folder}/limit"),
            )
            assert _unpacked(ours) == _unpacked(peer)


def recode_tree(run: Run) -> None:
    raw, lines = run.folder / "raw", _export(TEXT, run)
    each = 2 * run.rows // TEXT.weight // (TABLES * FILES) + 1
    names = [f"table{index // FILES}/part{index % FILES}.txt" for index in range(TABLES * FILES)]
    for index, name in enumerate(names):
        _pack(
            b"".join(lines[row % len(lines)] for row in range(index * each, (index + 1) * each)),
            raw / f"{name}.gz",
        )
    for route, codec, packer, ending in [("plain", "none", "", ""), ("gzip", "gzip", "| igzip -T2", ".gz")]:
        out = run.folder / "peer"
        one = f"igzip -dc {raw}/$0.gz | {ICONV} {packer} > {out}/$0{ending}"
        # Two files at a time, which is faster than one after another.
        peer = f"mkdir -p {out}/table{{0..{TABLES - 1}}}; echo {' '.join(names)} | xargs -n1 -P2 sh -c {shlex.quote(one)}"
        command = _recode(raw, f"{run.folder}/ours/", f"--compression {codec}")
        race(
            run,
            f"recode gzip Latin-1 to {route} UTF-8",
            f"{len(names)} files",
            command,
            peers={"igzip, iconv": peer},
        )
        ours, theirs = ([run.folder / who / (name + ending) for name in names] for who in ["ours", "peer"])
        assert _unpacked(*ours) == _unpacked(*theirs)


def recode_memory(run: Run) -> None:
    _pack(text := b"".join(_export(TEXT, run)), run.folder / "in.gz")
    member, size = (run.folder / "in.gz").read_bytes(), 5_000 * run.rows
    with start(
        "recode",
        "-",
        "-",
        "--in-encoding",
        "latin1",
        "--compression",
        "gzip",
        "--quiet",
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
    ) as process:
        assert process.stdin
        for _ in range(size // len(text) + 1):
            process.stdin.write(member)
        peak = peak_memory(process)
        process.stdin.close()
    assert process.returncode == 0
    run.record_memory(f"Memory, recode of a gzip stream of {size / 1e9:g} GB", peak, 256)


BENCHMARKS = [recode_one_file, recode_tree, recode_memory]
