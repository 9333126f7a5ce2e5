"""Databases to files and to S3."""

import csv
import io
import shlex
import threading
from pathlib import Path

from tests.support import servers
from tests.support.proxy import Request, Response, proxy
from tests.support.tds_server import PASSWORD, USER, TdsServer

from .measure import MIB, Run, compare, copy_command, peak_memory_of, print_row, print_speedup
from .replay import DISTINCT_ROWS, replay_server
from .shapes import AWK, MIXED, NARROW, TEXT, Shape


def _freebcp(server: TdsServer, file: object, options: str) -> str:
    login = f"-S 127.0.0.1:{server.port} -U {USER} -P {PASSWORD} -A 32767"
    return f"freebcp 'select * from t' queryout {file} -c {login} {options}"


def freetds_environment(run: Run) -> dict[str, str]:
    settings = run.folder / "freetds.conf"
    settings.write_text("[global]\ntds version = 7.4\nclient charset = UTF-8\nencryption = off\n")
    return servers.clean_environment() | {"FREETDSCONF": str(settings)}


def _count_rows(file: Path) -> int:
    with file.open(newline="") as text:
        return sum(1 for _ in csv.reader(text)) - 1


def tds_to_csv(run: Run) -> None:
    for shape, rows, target in [
        (NARROW, run.rows, 8),
        (TEXT, run.rows, 5),
        (MIXED, run.rows, None),
        (NARROW, 100, None),
    ]:
        with replay_server(shape, rows, run.seed, run.folder) as server:
            commands = {
                "ours": copy_command(server.url(), run.folder / "ours", "--table t"),
                "peer": _freebcp(server, run.folder / "peer", "-t ,"),
            }
            cost = compare(commands, freetds_environment(run), run.runs, run.remove)
        assert _count_rows(run.folder / "ours") == rows
        route = f"TDS to CSV, {shape.name}{'' if rows == run.rows else f', {rows} rows'}"
        print_speedup(f"{route}, client CPU", cost["ours"].cpu, "freebcp", cost["peer"].cpu, target)
        if rows == run.rows:
            print_speedup(f"{route}, wall", cost["ours"].wall, "freebcp", cost["peer"].wall, None)


def _tds_to_minio(run: Run, shape: Shape, store: servers.Minio) -> None:
    bucket, part_rows = store.new_bucket(), run.rows // 4
    env = (
        freetds_environment(run)
        | store.env
        | {"MC_HOST_lake": f"http://{store.key}:{store.secret}@127.0.0.1:{store.port}"}
    )
    upload = f"gzip -6 | mc --quiet --config-dir {run.folder}/mc pipe lake/{bucket}/peer/$FILE.gz"

    def size_of(name: str) -> int:
        return sum(map(len, store.objects(bucket, f"{name}/").values()))

    with replay_server(shape, run.rows, run.seed, run.folder) as server:
        bcp = _freebcp(server, "/dev/fd/3", r"-t $'\001\002' -r $'\001\003' 3>&1 >/dev/null")
        options = f"--table t --out-format escaped --split-rows {part_rows} --mode replace"
        commands = {
            "ours": copy_command(server.url(), f"s3://{bucket}/ours/", options),
            "peer": f"{bcp} | LC_ALL=C gawk {shlex.quote(AWK)} | split -l {part_rows} --filter {shlex.quote(upload)}",
        }
        cost = compare(commands, env | {"MC_UPDATE": "off"}, run.runs, lambda _: None)
    route = f"TDS to gzip parts in MinIO, {shape.name}"
    print_speedup(route, cost["ours"].wall, "freebcp, gawk, split, gzip, mc", cost["peer"].wall, 10)
    ours, peer = size_of("ours"), size_of("peer")
    sizes = f"{ours / 1e6:.1f} MB", f"gzip -6: {peer / 1e6:.1f} MB", f"{ours / peer:.2f}×"
    print_row(f"{route}, size", *sizes, "at most 1.2×", ours <= 1.2 * peer)


def tds_to_minio(run: Run) -> None:
    with servers.minio(parent=str(run.folder)) as store:
        for shape in [NARROW, TEXT]:
            _tds_to_minio(run, shape, store)


def _load_postgres(run: Run, shape: Shape, database: servers.Postgres) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(shape.rows(min(run.rows, DISTINCT_ROWS), run.seed))
    columns = ", ".join(f"{name} {kind}" for name, (_, kind) in shape.columns.items())
    database.sql(f"CREATE UNLOGGED TABLE {shape.name} ({columns})")
    database.sql(
        f"COPY {shape.name} FROM STDIN (FORMAT csv)",
        data=text.getvalue().encode() * max(run.rows // DISTINCT_ROWS, 1),
    )
    database.sql(f"VACUUM (FREEZE, ANALYZE) {shape.name}")


def postgres_to_csv(run: Run) -> None:
    with servers.postgres(parent=str(run.folder)) as database:
        for shape in [NARROW, TEXT]:
            _load_postgres(run, shape, database)
            psql = f"psql -Xq {shlex.quote(database.url())} -c '\\copy {shape.name} to stdout csv header'"
            commands = {
                "table.csv": copy_command(database.url(), run.folder / "table.csv", f"--table {shape.name}"),
                "query.csv": copy_command(
                    database.url(), run.folder / "query.csv", f"--query 'select * from {shape.name}'"
                ),
                "table.gz": copy_command(database.url(), run.folder / "table.gz", f"--table {shape.name}"),
                "psql": f"{psql} > {run.folder}/psql",
                "pigz": f"{psql} | pigz > {run.folder}/pigz",
            }
            cost = compare(commands, servers.clean_environment(), run.runs, run.remove)
            assert _count_rows(run.folder / "table.csv") == run.rows
            for route, ours, peer, peer_name, target in [
                ("CSV", "table.csv", "psql", "psql \\copy", 1),
                ("CSV by --query", "query.csv", "psql", "psql \\copy", 1),
                ("gzip", "table.gz", "pigz", "psql \\copy, pigz", 2),
            ]:
                print_speedup(
                    f"PostgreSQL to {route}, {shape.name}",
                    cost[ours].wall,
                    peer_name,
                    cost[peer].wall,
                    target,
                )


def _peak_of_export(run: Run, rows: int, store: servers.Minio, endpoint: str) -> float:
    with replay_server(NARROW, rows, run.seed, run.folder) as server:
        arguments = ["--table", "t", "--out-format", "escaped", "--split-rows", "10M", "--quiet"]
        env = store.env | {"AWS_ENDPOINT_URL": endpoint}
        return peak_memory_of(["copy", server.url(), f"s3://{store.new_bucket()}/t/", *arguments], env) / MIB


def memory(run: Run) -> None:
    resume = threading.Event()

    def stall(request: Request) -> Response:
        if "partNumber" in request.path:
            resume.wait(10)
            resume.set()
        return request.forward()

    with servers.minio(parent=str(run.folder)) as store, proxy(store.port, stall) as stalling:
        for label, rows, endpoint in [
            ("", run.rows, store.endpoint),
            (", ten times the rows", 10 * run.rows, store.endpoint),
            (", ten times the rows, upload stalled for 10 s", 10 * run.rows, stalling),
        ]:
            peak = _peak_of_export(run, rows, store, endpoint)
            print_row(
                f"Peak memory, TDS to MinIO{label}", f"{peak:.0f} MiB", "", "", "under 256 MiB", peak < 256
            )


BENCHMARKS = [tds_to_csv, tds_to_minio, postgres_to_csv, memory]
