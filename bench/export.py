"""Databases to files and to S3."""

import shlex
import threading

from tests.support import servers
from tests.support.certificates import make_certificate
from tests.support.proxy import Request, Response, proxy
from tests.support.tds_server import TdsServer

from .inputs import count_rows, fill_postgres, shapes, write_input
from .measure import Run, compare, copy_command, peak_memory_of, race, run_once
from .replay import bcp_command, freebcp_command, freetds_environment, replay_server
from .results import Figure
from .shapes import AWK, EVERY_SHAPE, MIXED, NARROW, TEXT, USUAL_SHAPES, Shape

LEAST_LEAD_IN_CPU = {NARROW: 8, TEXT: 5}


def _freebcp_out(server: TdsServer, file: object, options: str = "-t ,") -> str:
    return freebcp_command(server, f"'select * from t' queryout {file} {options}")


def tds_to_files(run: Run) -> None:
    ours, env = run.folder / "ours", freetds_environment(run)
    for shape in shapes(run, [*EVERY_SHAPE, MIXED]):
        rows = run.rows if shape in USUAL_SHAPES else run.rows // shape.weight
        with replay_server(run, shape, rows) as server:
            command = copy_command(server.url(), ours, "--table t")
            peers = {"freebcp": _freebcp_out(server, run.folder / "peer")}
            target = LEAST_LEAD_IN_CPU.get(shape, 2)
            race(run, "TDS to CSV", shape.name, command, peers=peers, env=env, by_cpu=True, target=target)
            assert count_rows(ours) == rows
            if shape not in USUAL_SHAPES:
                continue
            race(run, "TDS to Parquet", shape.name, f"{command} --out-format parquet", by_cpu=True)
            assert count_rows(ours, "parquet") == rows
            separators = "--out-format bcp --out-delimiter 0x0102 --out-row-terminator 0x0103"
            commands = {
                "copy": copy_command(server.url(), run.folder / "copy", f"--table t {separators}"),
                "bcp": bcp_command(server, f"out {run.folder}/bcp -c -t 0x0102 -r 0x0103"),
            }
            cost = compare(commands, env, 5 * run.runs, run.remove)
            run.record_ratio(f"bcp out beside copy, {shape.name}", cost["bcp"].wall, cost["copy"].wall, 0.95)
            for name in commands:
                run.remove(name)


def _tds_to_minio(run: Run, shape: Shape, store: servers.Minio) -> None:
    """With TLS on both sides, if the store has it."""
    bucket, rows = store.new_bucket(), run.rows // shape.weight
    certificate = make_certificate(run.folder / "tds") if store.certificate else None
    env = freetds_environment(run, "require" if certificate else "off") | store.env
    env |= {
        "MC_HOST_lake": store.endpoint.replace("//", f"//{store.key}:{store.secret}@"),
        "MC_UPDATE": "off",
    }
    env |= {"SSL_CERT_FILE": str(store.certificate.file)} if store.certificate else {}
    upload = f"gzip -6 | mc --quiet --config-dir {run.folder}/mc pipe lake/{bucket}/peer/$FILE.gz"
    route = f"TDS to gzip parts in MinIO{', TLS' if certificate else ''}"
    with replay_server(run, shape, rows, certificate=certificate) as server:
        url = server.url(f"ca_file={certificate.file}") if certificate else server.url()
        options = f"--table t --out-format escaped --split-rows {rows // 4} --mode replace"
        bcp = _freebcp_out(server, "/dev/fd/3", r"-t $'\001\002' -r $'\001\003'") + " 3>&1 >/dev/null"
        peer = (
            f"{bcp} | LC_ALL=C gawk {shlex.quote(AWK)} | split -l {rows // 4} --filter {shlex.quote(upload)}"
        )
        race(
            run,
            route,
            shape.name,
            copy_command(url, f"s3://{bucket}/ours/", options),
            peers={"freebcp, gawk, split, gzip, mc": peer},
            target=2 if certificate else 10,
            env=env,
        )
    if not certificate:
        ours, theirs = (sum(map(len, store.objects(bucket, name).values())) for name in ["ours/", "peer/"])
        name = f"Size of those parts beside gzip -6, {shape.name}"
        run.record(Figure(name, f"{ours / theirs:.2f}×", "at most 1.2×", ours <= 1.2 * theirs))


def tds_to_minio(run: Run) -> None:
    for tls in [False, True]:
        with servers.minio(tls, parent=str(run.folder)) as store:
            for shape in shapes(run, USUAL_SHAPES):
                _tds_to_minio(run, shape, store)


def postgres_to_files(run: Run) -> None:
    ours, peer = run.folder / "ours", run.folder / "peer"
    with servers.postgres(parent=str(run.folder)) as database:
        plain, secure = database.url(), database.url(settings="sslmode=require")
        for shape in shapes(run):
            rows = fill_postgres(run, shape, database)
            routes = [("PostgreSQL to CSV", plain, "--table t", "")]
            if shape in USUAL_SHAPES:
                routes += [
                    ("PostgreSQL to CSV, TLS", secure, "--table t", ""),
                    ("PostgreSQL to gzip", plain, "--table t --compression gzip", "| pigz"),
                ]
            for route, url, options, packer in routes:
                psql = f"psql -Xq '{url}' -c '\\copy t to stdout csv header' {packer} > {peer}"
                # The same rows over the same connection, unparsed and sent nowhere.
                limit = "binary COPY", f"psql -Xq '{url}' -c '\\copy t to /dev/null binary'"
                peers = {"psql, pigz" if packer else "psql": psql}
                race(run, route, shape.name, copy_command(url, ours, options), peers=peers, limit=limit)
                assert packer or count_rows(ours) == rows
        for shape in shapes(run, USUAL_SHAPES):
            rows = fill_postgres(run, shape, database, run.rows // shape.weight // 5)
            command = copy_command(database.odbc(), ours, "--table t")
            isql = (
                f"isql -b -d, -k {shlex.quote(database.odbc().removeprefix('odbc:'))} <<< 'select * from t'"
            )
            race(run, "ODBC to CSV", shape.name, command, peers={"isql": f"{isql} > {peer}"})
            assert count_rows(ours) == rows


def sqlite_to_csv(run: Run) -> None:
    file, ours = run.folder / "db", run.folder / "ours"
    for shape in shapes(run, USUAL_SHAPES):
        source, rows = write_input(run, shape, "in.csv")
        run.remove("db")
        run_once(copy_command(source, f"sqlite:{file}", f"--into t --schema '{shape.definition()}'"))
        peers = {"sqlite3": f"sqlite3 -csv -header {file} 'select * from t' > {run.folder}/peer"}
        race(run, "SQLite to CSV", shape.name, copy_command(f"sqlite:{file}", ours, "--table t"), peers=peers)
        assert count_rows(ours) == rows


def stalled_upload(run: Run) -> None:
    resume = threading.Event()

    def stall(request: Request) -> Response:
        if "partNumber" in request.path:
            resume.wait(10)
            resume.set()
        return request.forward()

    with (
        servers.minio(parent=str(run.folder)) as store,
        proxy(store.port, stall) as stalling,
        replay_server(run, NARROW, 5 * run.rows) as server,
    ):
        arguments = ["copy", server.url(), f"s3://{store.new_bucket()}/t/", "--table", "t", "--quiet"]
        peak = peak_memory_of(arguments, store.env | {"AWS_ENDPOINT_URL": stalling})
    run.record_memory("Memory, TDS to MinIO, with the upload stalled for 10 s", peak, 256)


BENCHMARKS = [tds_to_files, tds_to_minio, postgres_to_files, sqlite_to_csv, stalled_upload]
