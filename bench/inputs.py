"""The files and tables that the benchmarks read."""

import csv
import functools
import io
import json
from collections.abc import Sequence
from pathlib import Path

import duckdb

from tests.support.servers import Postgres

from .measure import Run
from .shapes import EVERY_SHAPE, Shape

BCP_SEPARATORS = "--in-format bcp --in-delimiter 0x0102 --in-row-terminator 0x0103"


def shapes(run: Run, among: Sequence[Shape] = EVERY_SHAPE) -> list[Shape]:
    return [shape for shape in among if not run.only_data or shape.name in run.only_data]


@functools.cache
def _text(shape: Shape, count: int, seed: int, suffix: str) -> tuple[bytes, bytes, int, int]:
    """The header, the distinct rows, their number, and how often they repeat."""
    rows, repeats = shape.sample(count, seed)
    header, body = "", io.StringIO()
    if suffix == ".jsonl":
        is_number = [kind.startswith(("int", "bigint", "numeric")) for _, kind in shape.columns.values()]
        is_sparse = 2 * rows[0].count(None) > len(rows[0])  # such records leave their NULLs out
        for row in rows:
            fields = (
                f'"{key}":{value if bare and value else json.dumps(value, ensure_ascii=False)}'
                for key, bare, value in zip(shape.columns, is_number, row, strict=True)
                if value is not None or not is_sparse
            )
            body.write("{" + ",".join(fields) + "}\n")
    elif suffix == ".bcp":
        body.writelines("\1\2".join(value or "" for value in row) + "\1\3" for row in rows)
    else:
        header = ",".join(shape.columns) + "\n"
        dialect = "unix" if shape.quotes_all else "excel"
        csv.writer(body, dialect, lineterminator="\n").writerows(rows)
    return header.encode(), body.getvalue().encode(), len(rows), repeats


def write_input(run: Run, shape: Shape, name: str, rows: int | None = None) -> tuple[Path, int]:
    """A file of about the same size for every shape, in the format that `name` ends in."""
    path = run.folder / name
    header, body, distinct, repeats = _text(shape, rows or run.rows // shape.weight, run.seed, path.suffix)
    with path.open("wb") as file:
        file.writelines([header] + [body] * repeats)
    return path, distinct * repeats


def fill_postgres(run: Run, shape: Shape, database: Postgres, rows: int | None = None) -> int:
    """Makes the table t."""
    file, rows = write_input(run, shape, "rows.csv", rows)
    database.sql(
        "DROP TABLE IF EXISTS t",
        f"CREATE UNLOGGED TABLE t ({shape.definition()})",
        f"COPY t FROM '{file}' (FORMAT csv, HEADER)",
        "VACUUM (FREEZE, ANALYZE) t",
    )
    return rows


def count_rows(file: Path, format_name: str = "csv") -> int:
    """By another reader than ours."""
    if format_name == "jsonl":
        return file.read_bytes().count(b"\n")
    if format_name == "parquet":
        return int(duckdb.sql(f"SELECT count(*) FROM read_parquet('{file}')").fetchall()[0][0])
    # Outside quotes, each line break ends a row.
    return sum(piece.count(b"\n") for piece in file.read_bytes().split(b'"')[::2]) - 1
