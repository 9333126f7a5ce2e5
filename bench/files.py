"""Files to files, in the formats and codecs that have peers."""

import shlex
from pathlib import Path

from .inputs import BCP_SEPARATORS, count_rows, shapes, write_input
from .measure import Run, copy_command, python_command, race, run_once
from .results import Figure
from .shapes import AWK, LARGE, NARROW, TEXT, USUAL_SHAPES, WIDE, Shape

_DUCK_CSV = "read_csv('{source}', max_line_size=4000000, parallel={in_parallel}"
# Each peer's quickest way that we know of. To text, it is told not to parse values.
PEERS = {
    "CSV to TSV": {
        "Polars": "pl.scan_csv('{source}', infer_schema=False).sink_csv('{out}', separator='\\t')",
        "DuckDB": f"duckdb.sql(\"COPY (FROM {_DUCK_CSV}, all_varchar=true)) TO '{{out}}' (FORMAT csv, DELIMITER '\\t')\")",
    },
    "CSV to JSON Lines": {
        "Polars": "pl.scan_csv('{source}', infer_schema=False).sink_ndjson('{out}')",
    },
    "CSV to Parquet": {
        "Polars": "pl.scan_csv('{source}', try_parse_dates=True).sink_parquet('{out}', compression='snappy')",
        "PyArrow": "pq.write_table(csv.read_csv('{source}', csv.ReadOptions(block_size=4000000), csv.ParseOptions(newlines_in_values=True)), '{out}')",
        "DuckDB": f"duckdb.sql(\"COPY (FROM {_DUCK_CSV})) TO '{{out}}' (FORMAT parquet)\")",
    },
    "Parquet to CSV": {
        "Polars": "pl.scan_parquet('{source}').sink_csv('{out}')",
        "DuckDB": "duckdb.sql(\"COPY (FROM read_parquet('{source}')) TO '{out}' (FORMAT csv)\")",
        "PyArrow": "csv.write_csv(pq.ParquetFile('{source}').read(), '{out}')",
    },
    "JSON Lines to Parquet": {
        "Polars": "pl.scan_ndjson('{source}', infer_schema_length=1000).sink_parquet('{out}', compression='snappy')",
        "DuckDB": "duckdb.sql(\"COPY (FROM read_json('{source}', map_inference_threshold=-1, field_appearance_threshold=0)) TO '{out}' (FORMAT parquet)\")",
    },
}
PACKERS = {"gzip": "igzip -2 -T2", "zstd": "zstd -q -T2"}
UNPACKERS = {"gzip": ("pigz", "igzip -d"), "zstd": ("zstd -q", "zstd -qd"), "bzip2": ("bzip2 -1", "bzip2 -d")}


def copying(run: Run, file: Path) -> tuple[str, str]:
    """The limit of a route between files."""
    return "cat", f"cat {file} > {run.folder}/limit"


def _peer(route: str, peer: str, source: object, out: object, shape: Shape = NARROW) -> str:
    # DuckDB's parallel reader guesses where rows start, and fails inside long values with line breaks.
    code = PEERS[route][peer].format(source=source, out=out, in_parallel=shape is not LARGE)
    return python_command(peer, code)


def _convert(run: Run, route: str, shape: Shape, source: Path, rows: int, out_format: str) -> None:
    """The limit copies the CSV, or the JSON, whichever side it is on."""
    ours = run.folder / "ours"
    command = copy_command(source, ours, f"--out-format {out_format}")
    peers = {peer: _peer(route, peer, source, run.folder / "peer", shape) for peer in PEERS[route]}
    text = source if source.suffix != ".parquet" and out_format != "jsonl" else ours
    race(run, route, shape.name, command, peers=peers, limit=copying(run, text))
    assert count_rows(ours, out_format) == rows


def csv_to_text(run: Run) -> None:
    for shape in shapes(run):
        source, rows = write_input(run, shape, "in.csv")
        _convert(run, "CSV to TSV", shape, source, rows, "tsv")
        _convert(run, "CSV to JSON Lines", shape, source, rows, "jsonl")


def packing(run: Run) -> None:
    for shape in shapes(run):
        source, _ = write_input(run, shape, "in.csv")
        for codec in PACKERS if shape in USUAL_SHAPES else ["gzip"]:
            packer, polars = PACKERS[codec], _peer("CSV to TSV", "Polars", source, "/dev/stdout")
            race(
                run,
                f"CSV to {codec} TSV",
                shape.name,
                copy_command(source, run.folder / "ours", f"--out-format tsv --compression {codec}"),
                peers={"Polars": f"{polars} | {packer} > {run.folder}/peer"},
                limit=(packer.split()[0], f"{packer} -c {source} > {run.folder}/limit"),
            )


def unpacking(run: Run) -> None:
    packed, ours = run.folder / "packed", run.folder / "ours"
    for shape in shapes(run, USUAL_SHAPES):
        for codec, (packer, unpacker) in UNPACKERS.items():
            fewer = run.rows // shape.weight // 10 if codec == "bzip2" else None
            source, rows = write_input(run, shape, "in.csv", fewer)
            run_once(f"{packer} -c {source} > {packed}")
            polars = _peer("CSV to TSV", "Polars", packed, run.folder / "peer")
            if codec == "bzip2":  # which Polars does not read
                polars = f"{unpacker} -c {packed} > {run.folder}/plain; " + _peer(
                    "CSV to TSV", "Polars", run.folder / "plain", run.folder / "peer"
                )
            race(
                run,
                f"{codec} CSV to TSV",
                shape.name,
                copy_command(packed, ours, "--in-format csv --out-format tsv"),
                peers={"Polars": polars},
                limit=(unpacker.split()[0], f"{unpacker} -c < {packed} > {run.folder}/limit"),
            )
            assert count_rows(ours) == rows


def parquet(run: Run) -> None:
    for shape in shapes(run):
        source, rows = write_input(run, shape, "in.csv")
        _convert(run, "CSV to Parquet", shape, source, rows, "parquet")
        # Back from DuckDB's file, so that our reader gets no help from our writer.
        theirs = run.folder / "in.parquet"
        run_once(_peer("CSV to Parquet", "DuckDB", source, theirs, shape))
        if shape in [NARROW, TEXT, WIDE]:
            ratio = (run.folder / "ours").stat().st_size / theirs.stat().st_size
            name = f"Size of Parquet beside DuckDB's, {shape.name}"
            run.record(Figure(name, f"{ratio:.2f}×", "at most 1.1×", ratio <= 1.1))
        _convert(run, "Parquet to CSV", shape, theirs, rows, "csv")


def jsonl_to_parquet(run: Run) -> None:
    for shape in shapes(run):
        _convert(run, "JSON Lines to Parquet", shape, *write_input(run, shape, "in.jsonl"), "parquet")


def bcp_to_parts(run: Run) -> None:
    for shape in shapes(run, [NARROW, TEXT, WIDE]):
        source, rows = write_input(run, shape, "in.bcp")
        options = f"{BCP_SEPARATORS} --out-format escaped --split-rows {rows // 4}"
        split = f"split -l {rows // 4} --filter 'gzip > $FILE.gz' - {run.folder}/peer/"
        peer = f"mkdir {run.folder}/peer; LC_ALL=C gawk {shlex.quote(AWK)} {source} | {split}"
        command = copy_command(source, f"{run.folder}/ours/", options)
        race(
            run,
            "bcp text to escaped gzip parts",
            shape.name,
            command,
            peers={"gawk, split, gzip": peer},
            target=15,
        )


BENCHMARKS = [csv_to_text, packing, unpacking, parquet, jsonl_to_parquet, bcp_to_parts]
