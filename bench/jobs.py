"""Split reads, jobs of many tables, verify and planning."""

import shlex

from tests.support import servers
from tests.support.slow_proxy import slow_proxy

from .inputs import write_input
from .measure import TABLEHAUL, Run, compare, copy_command, job_file
from .results import Figure
from .shapes import NARROW, TEXT


def _fill(postgres: servers.Postgres, key: str, rows: int) -> None:
    postgres.sql(
        "DROP TABLE IF EXISTS t",
        f"CREATE TABLE t AS SELECT {key} AS id, repeat(md5(n::text), 6) AS v FROM generate_series(1::bigint, {rows}) n",
        "ALTER TABLE t ADD PRIMARY KEY (id)",
        "VACUUM ANALYZE t",
    )


def split_reads(run: Run) -> None:
    with servers.postgres(str(run.folder)) as postgres, slow_proxy(postgres.port, 2e6) as proxy:
        url = postgres.url().replace(f":{postgres.port}/", f":{proxy.port}/")
        for name, key in [("even", "n"), ("skewed", "n * n * n")]:
            _fill(postgres, key, run.rows // 8)
            commands = {
                count: copy_command(url, f"{run.folder}/{count}/", f"--table t --parallel {count}")
                for count in "81"
            }
            cost = compare(commands, servers.clean_environment(), 1, run.remove)
            run.record_ratio(
                f"8 connections of 2 MB/s beside one, {name} key", cost["8"].wall, cost["1"].wall, 7
            )


def small_tables(run: Run) -> None:
    with servers.postgres(str(run.folder)) as postgres, servers.minio(parent=str(run.folder)) as minio:
        postgres.sql(
            "CREATE DATABASE other",
            *(
                f"CREATE TABLE t{n} AS SELECT n, md5(n::text) FROM generate_series(1, 100) n"
                for n in range(1000)
            ),
        )
        destinations = {
            "datasets on disk": f"{run.folder}/out/{{table}}/",
            "datasets in MinIO": f"s3://{minio.new_bucket()}/{{table}}/",
            "PostgreSQL": postgres.url().replace("/postgres?", "/other?"),
        }
        for name, destination in destinations.items():
            job = job_file(run, source=postgres.url(), destination=destination, include="public.*")
            cost = compare(
                {"out": f"{TABLEHAUL} run {job} --quiet"},
                servers.clean_environment() | minio.env,
                1,
                run.remove,
            )["out"]
            run.record(
                Figure(
                    f"1,000 tables of 100 rows to {name}, each",
                    f"{cost.wall:.1f} ms",
                    "under 20 ms",
                    cost.wall < 20,
                )
            )


def beside_copy(run: Run) -> None:
    env = servers.clean_environment()
    with servers.postgres(str(run.folder)) as postgres:
        _fill(postgres, "n", run.rows)
        sources = {"PostgreSQL": (postgres.url(), "--table t")}
        for shape in [NARROW, TEXT]:
            file = write_input(run, shape, "in.csv")[0]
            sources[f"CSV, {shape.name}"] = (str(file.rename(run.folder / f"{shape.name}.csv")), "")
        for name, (source, options) in sources.items():
            table = {"t": {} if options else {"source": source}}
            job = job_file(
                run, destination=f"{run.folder}/run/", tables=table, **{"source": source} if options else {}
            )
            commands = {
                "run": f"{TABLEHAUL} run {job} --quiet",
                "out": copy_command(source, f"{run.folder}/out/", options),
                "against": f"{TABLEHAUL} verify {run.folder}/out/ --against {shlex.quote(source)} {options} 2>&1",
                "manifest": f"{TABLEHAUL} verify {run.folder}/out/ 2>&1",
            }
            cost = compare(commands, env, run.runs, run.remove)
            run.record_ratio(f"run beside copy, {name}", cost["run"].wall, cost["out"].wall, 0.95)
            for way, label in [("against", "--against"), ("manifest", "by the manifest")]:
                run.record_ratio(f"verify {label} beside copy, {name}", cost[way].wall, cost["out"].wall, 1)


def planning(run: Run) -> None:
    with servers.postgres(str(run.folder)) as postgres:
        _fill(postgres, "n", max(run.rows, 100_000))
        tables = {"t": {"units": 100_000, "consistency": "per-range"}}
        job = job_file(run, source=postgres.url(), destination=f"{run.folder}/out/", tables=tables)
        cost = compare(
            {"out": f"{TABLEHAUL} plan {job} 2>&1"}, servers.clean_environment(), run.runs, run.remove
        )["out"]
        run.record(Figure("Planning 100,000 units", f"{cost.wall:.2f} s", "seconds", cost.wall < 10))


BENCHMARKS = [split_reads, small_tables, beside_copy, planning]
