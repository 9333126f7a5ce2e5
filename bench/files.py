"""Files to files."""

import shlex
from pathlib import Path

import duckdb

from tests.support import servers

from .inputs import write_input
from .measure import MIB, Run, compare, copy_command, peak_memory_of, print_row, print_speedup, run_once
from .shapes import AWK, NARROW, TEXT, WIDE

SHAPES = [NARROW, TEXT, WIDE]
IMPORTS = {
    "Polars": "import polars as pl",
    "DuckDB": "import duckdb",
    "PyArrow": "import pyarrow.csv as csv, pyarrow.parquet as pq",
}
# Each peer's quickest way that we know of. To text, it is told not to parse values.
PEERS = {
    "CSV to TSV": {
        "Polars": "pl.scan_csv('{source}', infer_schema=False).sink_csv('{out}', separator='\\t')",
        "DuckDB": "duckdb.sql(\"COPY (FROM read_csv('{source}', all_varchar=true)) TO '{out}' (FORMAT csv, DELIMITER '\\t')\")",
    },
    "CSV to Parquet": {
        "Polars": "pl.scan_csv('{source}', try_parse_dates=True).sink_parquet('{out}', compression='snappy')",
        "DuckDB": "duckdb.sql(\"COPY (FROM read_csv('{source}')) TO '{out}' (FORMAT parquet)\")",
        "PyArrow": "pq.write_table(csv.read_csv('{source}', parse_options=csv.ParseOptions(newlines_in_values=True)), '{out}')",
    },
    "Parquet to CSV": {
        "Polars": "pl.scan_parquet('{source}').sink_csv('{out}')",
        "DuckDB": "duckdb.sql(\"COPY (FROM read_parquet('{source}')) TO '{out}' (FORMAT csv)\")",
        "PyArrow": "csv.write_csv(pq.ParquetFile('{source}').read(), '{out}')",
    },
    "JSON Lines to Parquet": {
        "DuckDB": "duckdb.sql(\"COPY (FROM read_json('{source}', map_inference_threshold=-1)) TO '{out}' (FORMAT parquet)\")",
    },
}


def _python(peer: str, code: str = "") -> str:
    return f"python -c {shlex.quote(f'{IMPORTS[peer]}; {code}')}"


def _race(run: Run, route: str, ours: str, peers: dict[str, str]) -> None:
    """Peers are not charged for starting Python and importing; we are charged for our own start."""
    idle = {f"idle {peer}": _python(peer) for peer in peers}
    cost = compare({"ours": ours} | peers | idle, servers.clean_environment(), run.runs, run.remove)
    fastest, seconds = min(
        ((peer, cost[peer].wall - cost[f"idle {peer}"].wall) for peer in peers), key=lambda pair: pair[1]
    )
    print_speedup(route, cost["ours"].wall, fastest, seconds, 2)


def _convert(run: Run, route: str, label: str, source: Path, rows: int, out_format: str) -> None:
    peers = {
        peer: _python(peer, code.format(source=source, out=run.folder / peer))
        for peer, code in PEERS[route].items()
    }
    _race(
        run,
        f"{route}, {label}",
        copy_command(source, run.folder / "ours", f"--out-format {out_format}"),
        peers,
    )
    reader = "read_parquet" if out_format == "parquet" else "read_csv"
    assert duckdb.sql(f"SELECT count(*) FROM {reader}('{run.folder}/ours')").fetchall() == [(rows,)]


def csv_to_tsv(run: Run) -> None:
    for shape in SHAPES:
        source, rows = write_input(run, shape, "in.csv")
        _convert(run, "CSV to TSV", shape.name, source, rows, "tsv")
        commands = {
            "ours": copy_command(source, run.folder / "ours", "--out-format tsv"),
            "cat": f"cat {source} > {run.folder}/cat",
        }
        cost = compare(commands, servers.clean_environment(), run.runs, run.remove)
        print_speedup(
            f"CSV to TSV, {shape.name}, beside the limit", cost["ours"].wall, "cat", cost["cat"].wall, None
        )
        polars = _python("Polars", PEERS["CSV to TSV"]["Polars"].format(source=source, out="/dev/stdout"))
        ours = copy_command(source, run.folder / "ours", "--out-format tsv --compression gzip")
        _race(
            run,
            f"CSV to gzip TSV, {shape.name}",
            ours,
            {"Polars": f"{polars} | igzip -T2 > {run.folder}/Polars"},
        )


def csv_to_parquet(run: Run) -> None:
    for shape in SHAPES:
        source, rows = write_input(run, shape, "in.csv")
        _convert(run, "CSV to Parquet", shape.name, source, rows, "parquet")
        ours, peer = ((run.folder / name).stat().st_size for name in ["ours", "DuckDB"])
        sizes = f"{ours / 1e6:.1f} MB", f"DuckDB: {peer / 1e6:.1f} MB", f"{ours / peer:.2f}×"
        print_row(f"CSV to Parquet, {shape.name}, size", *sizes, "at most 1.1×", ours <= 1.1 * peer)
        # Back from DuckDB's file, so that our reader gets no help from our writer.
        _convert(
            run,
            "Parquet to CSV",
            shape.name,
            (run.folder / "DuckDB").rename(run.folder / "in.parquet"),
            rows,
            "csv",
        )


def jsonl_to_parquet(run: Run) -> None:
    for shape in SHAPES:
        _convert(run, "JSON Lines to Parquet", shape.name, *write_input(run, shape, "in.jsonl"), "parquet")


def bcp_to_parts(run: Run) -> None:
    for shape in SHAPES:
        source, rows = write_input(run, shape, "in.bcp")
        options = f"--in-format bcp --in-delimiter 0x0102 --in-row-terminator 0x0103 --out-format escaped --split-rows {rows // 4}"
        split = f"split -l {rows // 4} --filter 'gzip > $FILE.gz' - {run.folder}/peer/"
        commands = {
            "ours": copy_command(source, f"{run.folder}/ours/", options),
            "peer": f"mkdir {run.folder}/peer; LC_ALL=C gawk {shlex.quote(AWK)} {source} | {split}",
        }
        cost = compare(commands, servers.clean_environment(), run.runs, run.remove)
        print_speedup(
            f"bcp text to escaped gzip parts, {shape.name}",
            cost["ours"].wall,
            "gawk, split, gzip",
            cost["peer"].wall,
            15,
        )


def small_file(run: Run) -> None:
    source, _ = write_input(run, NARROW, "in.csv", 100)
    for name in ["ours.tsv", "ours.parquet"]:
        seconds = min(
            run_once(
                copy_command(source, run.folder / name, "--mode replace"), servers.clean_environment()
            ).wall
            for _ in range(9)
        )
        print_row(f"CSV to {name[5:]}, 100 rows", f"{seconds:.3f} s", "", "")


def file_memory(run: Run) -> None:
    for times in [1, 10]:
        source, _ = write_input(run, NARROW, "in.csv", times * run.rows)
        parquet = run.folder / "out.parquet"
        for route, arguments in [
            ("CSV to gzip TSV", [source, "/dev/null", "--out-format", "tsv", "--compression", "gzip"]),
            ("CSV to Parquet", [source, parquet, "--mode", "replace"]),
            ("Parquet to CSV", [parquet, "/dev/null"]),
        ]:
            peak = peak_memory_of(["copy", *arguments, "--quiet"]) / MIB
            print_row(
                f"Peak memory, {route}{'' if times == 1 else ', ten times the rows'}",
                f"{peak:.0f} MiB",
                "",
                "",
                "within 512 MiB",
                peak < 512,
            )


BENCHMARKS = [csv_to_tsv, csv_to_parquet, jsonl_to_parquet, bcp_to_parts, small_file, file_memory]
