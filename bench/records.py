"""The formats of databases and warehouses, which no peer here reads or writes."""

from collections.abc import Callable
from pathlib import Path

from tests.support import teradata

from .files import copying
from .inputs import count_rows, shapes, write_input
from .measure import Run, compare, copy_command, race
from .results import Figure
from .shapes import USUAL_SHAPES, Shape

FORMATS = ["escaped", "postgres", "netezza", "bcp-wide", "bcp-native"]
# For each type in PostgreSQL: Teradata's, and how it stores a value.
IN_TERADATA: dict[str, tuple[str, Callable[[str], bytes]]] = {
    "bigint": ("BIGINT", lambda text: teradata.integer(int(text), 8)),
    "int": ("INTEGER", lambda text: teradata.integer(int(text), 4)),
    "numeric(15,2)": ("DECIMAL(15,2)", lambda text: teradata.integer(int(text.replace(".", "")), 8)),
    "char(1)": ("CHAR(1) CHARACTER SET LATIN", lambda text: text.encode().ljust(2)),
    "date": ("DATE", teradata.day),
    "varchar(44)": ("VARCHAR(44)", lambda text: teradata.varying(text.encode())),
    "text": ("VARCHAR(400) CHARACTER SET UNICODE", lambda text: teradata.varying(text.encode())),
    "timestamp(3)": ("TIMESTAMP(3)", str.encode),
}


def _write_teradata(run: Run, shape: Shape, file: Path) -> str:
    kinds = [IN_TERADATA[sql] for _, sql in shape.columns.values()]
    rows, repeats = shape.sample(run.rows // shape.weight, run.seed)
    records = (
        teradata.record(
            [(store(value or ""), value is None) for (_, store), value in zip(kinds, row, strict=True)]
        )
        for row in rows
    )
    file.write_bytes(b"".join(records) * repeats)
    return ", ".join(f"{name} {kind}" for name, (kind, _) in zip(shape.columns, kinds, strict=True))


def _read(run: Run, shape: Shape, name: str, file: Path, options: str, rows: int) -> None:
    command = copy_command(file, run.folder / "ours", f"--in-format {name} {options}")
    race(run, f"{name} to CSV", shape.name, command, limit=copying(run, file))
    assert count_rows(run.folder / "ours") == rows
    if name in ["bcp-native", "teradata"]:
        seconds = compare({"ours": f"{command} --threads 1"}, {}, run.runs, run.remove)["ours"].wall
        rate = file.stat().st_size / seconds / 1e6
        run.record(
            Figure(f"{name} to CSV on one thread, {shape.name}", f"{rate:.0f} MB/s", "500 MB/s", rate >= 500)
        )


def database_formats(run: Run) -> None:
    ours, written = run.folder / "ours", run.folder / "written"
    for shape in shapes(run, USUAL_SHAPES):
        source, rows = write_input(run, shape, "in.csv")
        schema = f"--schema '{shape.definition(in_sql_server=True)}'"
        for name in FORMATS:
            # bcp's text has no way to escape a separator.
            marks = "--{0}-delimiter '|~|' --{0}-row-terminator '#\\n'" if name == "bcp-wide" else ""
            command = copy_command(source, ours, f"--out-format {name} {schema} {marks.format('out')}")
            race(run, f"CSV to {name}", shape.name, command, limit=copying(run, ours))
            _read(run, shape, name, ours.rename(written), f"{schema} {marks.format('in')}", rows)
        _read(run, shape, "teradata", written, f"--schema '{_write_teradata(run, shape, written)}'", rows)


def warehouse_datasets(run: Run) -> None:
    for shape in shapes(run, USUAL_SHAPES):
        source, _ = write_input(run, shape, "in.csv")
        for warehouse in ["redshift", "synapse", "fabric"]:
            options = f"--for {warehouse} --schema '{shape.definition(in_sql_server=True)}'"
            race(
                run,
                f"CSV to parts for {warehouse}",
                shape.name,
                copy_command(source, f"{run.folder}/ours/", options),
            )


BENCHMARKS = [database_formats, warehouse_datasets]
