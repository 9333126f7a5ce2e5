"""Files into databases."""

import random
import sqlite3
from collections.abc import Callable
from pathlib import Path

from tests.support import servers

from .inputs import BCP_SEPARATORS, shapes, write_input
from .measure import Run, compare, copy_command, peak_memory_of, race
from .replay import bcp_command, discarding_server, freebcp_command, freetds_environment
from .results import Figure
from .shapes import NARROW, USUAL_SHAPES


def text_to_tds(run: Run) -> None:
    env = freetds_environment(run)
    for shape in shapes(run):
        file, rows = write_input(run, shape, "in.bcp")
        with discarding_server(shape, rows) as server:
            command = copy_command(file, server.url(), f"--into t {BCP_SEPARATORS}")
            peers = {
                "freebcp": freebcp_command(
                    server, rf"t in {file} -t $'\001\002' -r $'\001\003' -b {10 * rows}"
                )
            }
            target = 10 if shape in USUAL_SHAPES else 2
            race(run, "Text to TDS", shape.name, command, peers=peers, env=env, by_cpu=True, target=target)
            if shape not in USUAL_SHAPES:
                continue
            commands = {
                "copy": command,
                "bcp": bcp_command(server, f"in {file} -c -t 0x0102 -r 0x0103 -k"),
                "one": f"{command} --threads 1",
            }
            cost = compare(commands, env, 2 * run.runs + 1, run.remove)
        run.record_ratio(f"bcp in beside copy, {shape.name}", cost["bcp"].wall, cost["copy"].wall, 0.95)
        if shape is NARROW:
            rate = rows / cost["one"].wall / 1e6
            run.record(Figure("Narrow rows to TDS on one thread", f"{rate:.1f}M a second", "2M", rate >= 2))


def csv_to_postgres(run: Run) -> None:
    with servers.postgres(parent=str(run.folder)) as database:
        plain, secure = database.url(), database.url(settings="sslmode=require")
        for shape in shapes(run):
            file, rows = write_input(run, shape, "in.csv", run.rows // shape.weight // 2)
            create = f"CREATE TABLE t ({shape.definition()})"
            database.sql(
                "DROP TABLE IF EXISTS t",
                create,
                f"COPY t FROM '{file}' (FORMAT csv, HEADER)",
                f"\\copy t to '{run.folder}/rows' binary",
            )

            def reset(_: str, create: str = create) -> None:
                database.sql("DROP TABLE t", create, "CHECKPOINT")

            for label, url in [("", plain), (", TLS", secure)][: 2 if shape in USUAL_SHAPES else 1]:
                peers = {"psql": f"psql -Xq '{url}' -c '\\copy t from {file} csv header'"}
                # The same rows over the same connection, already in binary.
                limit = "binary COPY", f"psql -Xq '{url}' -c '\\copy t from {run.folder}/rows binary'"
                command = copy_command(file, url, "--into t")
                race(
                    run,
                    f"CSV to PostgreSQL{label}",
                    shape.name,
                    command,
                    peers=peers,
                    limit=limit,
                    reset=reset,
                )
                assert database.sql("SELECT count(*) FROM t") == str(rows)
            if shape in USUAL_SHAPES:
                file, rows = write_input(run, shape, "in.csv", rows // 50)
                race(
                    run,
                    "CSV to ODBC",
                    shape.name,
                    copy_command(file, database.odbc(), "--into t"),
                    reset=reset,
                )
                assert database.sql("SELECT count(*) FROM t") == str(rows)


def _count_in_sqlite(path: Path) -> int:
    database = sqlite3.connect(path)
    tables = database.execute("SELECT name FROM sqlite_master").fetchall()
    return sum(database.execute(f'SELECT count(*) FROM "{name}"').fetchone()[0] for (name,) in tables)


def csv_to_sqlite(run: Run) -> None:
    for shape in shapes(run):
        file, rows = write_input(run, shape, "in.csv")

        def reset(name: str, definition: str = shape.definition()) -> None:
            run.remove(name)
            sqlite3.connect(run.folder / name).execute(f"CREATE TABLE t ({definition})").connection.close()

        command = copy_command(file, f"sqlite:{run.folder}/ours", "--into t")
        peers = {"sqlite3": f"sqlite3 {run.folder}/peer '.import --csv --skip 1 {file} t'"}
        race(run, "CSV to SQLite", shape.name, command, peers=peers, reset=reset)
        assert _count_in_sqlite(run.folder / "ours") == rows


def _write_events(run: Run, name: str, regions: int, scores: list[str], drifts: bool) -> Path:
    """Narrow records with a region. With drift, three fields join on the way. The last quarter has the second score."""
    generator = random.Random(run.seed)
    lines = write_input(run, NARROW, name)[0].read_text().splitlines()
    with (run.folder / name).open("w") as file:
        for index, line in enumerate(lines):
            quarter = 4 * index // len(lines)
            late = [f',"score":{scores[quarter // 3]}', ',"channel":"web"', ',"gift":true']
            region = f',"region":"SW-{generator.randrange(regions)}"'
            file.write(line[:-1] + region + "".join(late[: quarter if drifts else 3]) + "}\n")
    return run.folder / name


def _drift_and_routing(run: Run, label: str, name: str, url: str, reset: Callable[[str], object]) -> None:
    """Against the same records with all their fields and types from the start, into one table."""
    commands = {
        "plain": copy_command(run.folder / "plain.jsonl", url, "--into t --type 'score=decimal(21,2)'"),
        "ours": copy_command(run.folder / "drift.jsonl", url, "--into 't_{region}' --drift --json"),
    }
    cost = compare(commands, {}, 1, reset)
    run.record_ratio(
        f"JSON Lines to {name} with {label}, beside a plain load", cost["ours"].wall, cost["plain"].wall, 0.5
    )


def drift_and_routing(run: Run) -> None:
    more_digits, to_decimal = ["7.25", "12345678901234567.25"], ["7", "7.25"]
    with servers.postgres(parent=str(run.folder)) as database:

        def empty_postgres(_: str) -> None:
            database.sql("DROP SCHEMA public CASCADE", "CREATE SCHEMA public", "CHECKPOINT")

        for regions, scores in [(10, more_digits), (10, to_decimal), (100, more_digits), (1000, more_digits)]:
            _write_events(run, "plain.jsonl", regions, scores, drifts=False)
            events = _write_events(run, "drift.jsonl", regions, scores, drifts=True)
            label = f"drift{' that rewrites a column' if scores is to_decimal else ''} and {regions:,} tables"
            _drift_and_routing(run, label, "SQLite", f"sqlite:{run.folder}/db", lambda _: run.remove("db"))
            assert _count_in_sqlite(run.folder / "db") == run.rows
            _drift_and_routing(run, label, "PostgreSQL", database.url(), empty_postgres)
    run.remove("db")
    arguments = ["copy", events, f"sqlite:{run.folder}/db", "--into", "t_{region}", "--drift", "--json"]
    run.record_memory("Memory, JSON Lines to 1,000 tables", peak_memory_of(arguments), 512)


BENCHMARKS = [text_to_tds, csv_to_postgres, csv_to_sqlite, drift_and_routing]
