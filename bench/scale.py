"""The same routes on 100 rows, on ten times the usual size, and with one value of 1 GiB."""

import filecmp
import gzip
import random
import time
from collections.abc import Callable, Mapping

from tests.support import servers
from tests.support import tds_tokens as tokens
from tests.support import tds_types as t
from tests.support.azurite import azurite
from tests.support.tds_load_server import Column, LoadServer, Table
from tests.support.tds_server import Session, TdsServer

from .inputs import BCP_SEPARATORS, fill_postgres, write_input
from .measure import MIB, TABLEHAUL, Run, compare, copy_command, job_file, peak_memory_of
from .replay import bcp_command, discarding_server, replay_server
from .results import Figure
from .shapes import NARROW


def hundred_rows(run: Run) -> None:
    csv, text, out = (
        write_input(run, NARROW, "in.csv", 100)[0],
        write_input(run, NARROW, "in.bcp", 100)[0],
        run.folder / "out",
    )
    with (
        servers.minio(parent=str(run.folder)) as minio,
        servers.postgres(str(run.folder)) as postgres,
        azurite() as azure,
        replay_server(run, NARROW, 100) as source,
        discarding_server(NARROW, 100) as table,
    ):
        fill_postgres(run, NARROW, postgres, 100)
        job = job_file(run, source=postgres.url(), destination=f"{out}/", tables={"t": {}})
        routes = {
            "CSV to TSV": copy_command(csv, out, "--out-format tsv"),
            "CSV to Parquet": copy_command(csv, out, "--out-format parquet"),
            "CSV to SQLite": copy_command(csv, f"sqlite:{out}", "--into t"),
            "CSV to PostgreSQL": copy_command(csv, postgres.url(), "--into other --mode append"),
            "CSV to Azurite": copy_command(csv, f"az://{azure.new_container()}/t.csv", "--mode replace"),
            "Text to TDS": copy_command(text, table.url(), f"--into t {BCP_SEPARATORS}"),
            "PostgreSQL to CSV": copy_command(postgres.url(), out, "--table t"),
            "TDS to CSV": copy_command(source.url(), out, "--table t"),
            "TDS to gzip parts in MinIO": copy_command(
                source.url(), f"s3://{minio.new_bucket()}/t/", "--table t --mode replace"
            ),
            "bcp out": bcp_command(source, f"out {out} -c -t 0x0102 -r 0x0103"),
            "run, PostgreSQL to gzip parts": f"{TABLEHAUL} run {job} --quiet",
        }
        cost = compare(routes, minio.env | azure.env, 3 * run.runs, lambda _: run.remove("out"))
    for route, seen in cost.items():
        run.record(
            Figure(f"100 rows, {route}", f"{1000 * seen.wall:.0f} ms", "under 60 ms", seen.wall < 0.06)
        )


def _time_and_memory(arguments: list[object], env: Mapping[str, str]) -> tuple[float, int]:
    began = time.perf_counter()
    peak = peak_memory_of(["copy", *arguments, "--quiet"], env)
    return time.perf_counter() - began, peak


def ten_times(run: Run) -> None:
    costs: dict[str, list[tuple[float, int]]] = {}
    parquet = run.folder / "out.parquet"
    with servers.minio(parent=str(run.folder)) as minio:
        for times in [1, 10]:
            csv, rows = write_input(run, NARROW, "in.csv", times * run.rows)
            run.remove(parquet.name)
            with replay_server(run, NARROW, rows) as source, discarding_server(NARROW, rows) as table:
                routes: dict[str, list[object]] = {
                    "TDS to gzip parts in MinIO": [
                        source.url(),
                        f"s3://{minio.new_bucket()}/t/",
                        "--table",
                        "t",
                    ],
                    "CSV to TDS": [csv, table.url(), "--into", "t"],
                    "CSV to gzip TSV": [csv, "/dev/null", "--out-format", "tsv", "--compression", "gzip"],
                    "CSV to Parquet": [csv, parquet],
                    "Parquet to JSON Lines": [parquet, "/dev/null", "--out-format", "jsonl"],
                }
                for route, arguments in routes.items():
                    costs.setdefault(route, []).append(_time_and_memory(arguments, minio.env))
    for route, ((time_once, peak_once), (time_ten, peak_ten)) in costs.items():
        run.record(
            Figure(
                f"{route}, from {run.rows:,} rows to ten times that",
                f"{time_ten / time_once:.1f}× the time; {peak_once / MIB:.0f} and {peak_ten / MIB:.0f} MiB",
                "at most 12×; flat",
                time_ten <= 12 * time_once and peak_ten <= 1.25 * peak_once,
            )
        )


def _record_large(run: Run, route: str, steps: list[list[object]], is_whole: Callable[[], bool]) -> None:
    costs = [_time_and_memory(arguments, {}) for arguments in steps]
    seconds, peak, whole = sum(cost[0] for cost in costs), max(cost[1] for cost in costs), is_whole()
    result = f"{'whole' if whole else 'changed'}, in {seconds:.0f} s and {peak / MIB:.0f} MiB"
    run.record(
        Figure(f"A value of 1 GiB, {route}", result, "whole, under 512 MiB", whole and peak < 512 * MIB)
    )


def gibibyte_value(run: Run) -> None:
    """Out and back, under the default budget."""
    source, there, back = run.folder / "in.csv", run.folder / "there", run.folder / "back.csv"
    with source.open("wb") as file:
        file.writelines([b'id,v\n1,"', *[b"ab,c " * 204 + b"d\xc3\xa9\n"] * MIB, b'"\n2,x\n'])
    options = ["--mode", "replace", "--schema", "id int, v varchar(max)"]
    for name in ["jsonl", "bcp-native", "parquet"]:
        steps: list[list[object]] = [
            [source, there, "--out-format", name, *options],
            [there, back, "--in-format", name, *options],
        ]
        _record_large(run, f"CSV to {name} and back", steps, lambda: filecmp.cmp(source, back, shallow=False))

    columns, piece = {"v": t.varbinary(None)}, random.Random(run.seed).randbytes(MIB)

    def reply(session: Session) -> None:
        session.send(tokens.metadata(columns) + b"\xd1" + (1024 * MIB).to_bytes(8, "little"), last=False)
        for _ in range(1024):
            session.send(t.counted(piece, 4), last=False)
        session.send(bytes(4) + tokens.done(1))

    def holds_the_hex() -> bool:
        with gzip.open(there) as text:
            digits = piece.hex().encode()
            return text.read(2) == b"v\n" and all(text.read(2 * MIB) == digits for _ in range(1024))

    table = Table([Column("v", "varbinary(max)")])
    with TdsServer(reply) as server, LoadServer(tables={"t": table}, discarded_rows=1) as loaded:
        steps = [
            [server.url(), there, "--query", "select v", "--compression", "gzip", "--mode", "replace"],
            [there, loaded.url(), "--into", "t"],
        ]
        _record_large(run, "binary from TDS to gzip CSV, and into TDS", steps, holds_the_hex)


BENCHMARKS = [hundred_rows, ten_times, gibibyte_value]
