"""The files that the benchmarks read."""

import csv
import io
import json
from pathlib import Path

from .measure import Run
from .replay import DISTINCT_ROWS
from .shapes import Shape


def write_input(run: Run, shape: Shape, name: str, rows: int | None = None) -> tuple[Path, int]:
    """A file of about the same size for every shape, in the format that `name` ends in."""
    # Rows repeat only further apart than any peer's row group is long.
    rows = rows or run.rows // shape.weight
    distinct = shape.rows(min(rows, DISTINCT_ROWS), run.seed)
    header, body = "", io.StringIO()
    if name.endswith(".jsonl"):
        is_number = [kind.startswith(("int", "bigint", "numeric")) for _, kind in shape.columns.values()]
        for row in distinct:
            values = (
                value if bare and value else json.dumps(value, ensure_ascii=False)
                for bare, value in zip(is_number, row, strict=True)
            )
            body.write(
                "{"
                + ",".join(f'"{key}":{value}' for key, value in zip(shape.columns, values, strict=True))
                + "}\n"
            )
    elif name.endswith(".bcp"):
        body.writelines("\1\2".join(value or "" for value in row) + "\1\3" for row in distinct)
    else:
        header = ",".join(shape.columns) + "\n"
        csv.writer(body, lineterminator="\n").writerows(distinct)
    with (run.folder / name).open("wb") as file:
        file.writelines([header.encode()] + [body.getvalue().encode()] * (rows // len(distinct)))
    return run.folder / name, rows
