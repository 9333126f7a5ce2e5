"""Files into databases."""

import random
import shlex
import sqlite3
from collections.abc import Callable
from pathlib import Path

from tests.support import servers
from tests.support.tds_load_server import Column, LoadServer, Table
from tests.support.tds_server import PASSWORD, USER

from .export import freetds_environment
from .inputs import write_input
from .measure import MIB, Run, compare, copy_command, peak_memory_of, print_row, print_speedup
from .shapes import NARROW, TEXT, Shape

IN_SQL_SERVER = {"text": "nvarchar(400)", "timestamp(3)": "datetime2(3)"}


def discarding_server(shape: Shape, rows: int) -> LoadServer:
    columns = [Column(name, IN_SQL_SERVER.get(sql, sql), kind) for name, (kind, sql) in shape.columns.items()]
    return LoadServer(tables={"t": Table(columns)}, discarded_rows=rows)


def text_to_tds(run: Run) -> None:
    for shape, count in [(NARROW, None), (TEXT, None), (NARROW, 100)]:
        file, rows = write_input(run, shape, "in.bcp", count)
        with discarding_server(shape, rows) as server:
            options = "--into t --in-format bcp --in-delimiter 0x0102 --in-row-terminator 0x0103"
            login = f"-S 127.0.0.1:{server.port} -U {USER} -P {PASSWORD} -A 32767"
            commands = {
                "ours": copy_command(file, shlex.quote(server.url()), options),
                "one": copy_command(file, shlex.quote(server.url()), f"{options} --threads 1"),
                "peer": rf"freebcp t in {file} -c -t $'\001\002' -r $'\001\003' -b {10 * rows} {login}",
            }
            cost = compare(commands, freetds_environment(run), run.runs, lambda _: None)
        route = f"Text to TDS bulk load, {shape.name}{f', {count} rows' if count else ''}"
        print_speedup(
            f"{route}, client CPU", cost["ours"].cpu, "freebcp", cost["peer"].cpu, None if count else 10
        )
        if shape is NARROW and not count:
            rate = rows / cost["one"].wall / 1e6
            print_row(f"{route}, one thread", f"{rate:.2f}M rows/s", "", "", "2M rows/s", rate >= 2)


def _definition(shape: Shape) -> str:
    return ", ".join(f"{name} {sql}" for name, (_, sql) in shape.columns.items())


def csv_to_postgres(run: Run) -> None:
    with servers.postgres(parent=str(run.folder)) as database:
        url = shlex.quote(database.url())
        for shape in [NARROW, TEXT]:
            file, rows = write_input(run, shape, "in.csv")
            create = f"CREATE TABLE t ({_definition(shape)})"
            # The server reading the same rows in binary from its own file is the limit for one connection.
            database.sql(
                "DROP TABLE IF EXISTS t",
                create,
                f"COPY t FROM '{file}' (FORMAT csv, HEADER)",
                f"\\copy t to '{run.folder}/rows' binary",
            )
            commands = {
                "peer": f"psql -Xq {url} -c '\\copy t from {file} csv header'",
                "limit": f"psql -Xq {url} -c \"COPY t FROM '{run.folder}/rows' (FORMAT binary)\"",
                "new": copy_command(file, url, f"--into t --parallel 2 --schema '{_definition(shape)}'"),
                "ours": copy_command(file, url, "--into t"),
            }

            def reset(name: str, create: str = create) -> None:
                database.sql("DROP TABLE t", *[create] * (name != "new"), "CHECKPOINT")

            cost = compare(commands, servers.clean_environment(), run.runs, reset)
            assert database.sql("SELECT count(*) FROM t") == str(rows)
            route = f"CSV to PostgreSQL, {shape.name}"
            print_speedup(route, cost["ours"].wall, "psql \\copy", cost["peer"].wall, 1.5)
            print_speedup(
                route,
                cost["ours"].wall,
                "the limit, a binary COPY inside the server",
                cost["limit"].wall,
                None,
            )
            print_speedup(
                f"{route}, a new table, --parallel 2", cost["new"].wall, "psql \\copy", cost["peer"].wall, 1.5
            )


def _count_in_sqlite(path: Path) -> int:
    database = sqlite3.connect(path)
    tables = database.execute("SELECT name FROM sqlite_master").fetchall()
    return sum(database.execute(f'SELECT count(*) FROM "{name}"').fetchone()[0] for (name,) in tables)


def csv_to_sqlite(run: Run) -> None:
    for shape in [NARROW, TEXT]:
        file, rows = write_input(run, shape, "in.csv")

        def reset(name: str, definition: str = _definition(shape)) -> None:
            run.remove(name)
            if not name.endswith("new"):
                sqlite3.connect(run.folder / name).execute(
                    f"CREATE TABLE t ({definition})"
                ).connection.close()

        commands = {
            "ours": copy_command(file, f"sqlite:{run.folder}/ours", "--into t"),
            "peer": f"sqlite3 {run.folder}/peer '.import --csv --skip 1 {file} t'",
            "ours new": copy_command(file, f"'sqlite:{run.folder}/ours new'", "--into t"),
            "peer new": f"sqlite3 '{run.folder}/peer new' '.import --csv {file} t'",
        }
        cost = compare(commands, servers.clean_environment(), run.runs, reset)
        assert [_count_in_sqlite(run.folder / name) for name in commands] == [rows] * 4
        for label, suffix in [("a typed table", ""), ("a new table", " new")]:
            ours, peer = cost["ours" + suffix].wall, cost["peer" + suffix].wall
            print_speedup(f"CSV to SQLite, {shape.name}, {label}", ours, "sqlite3 .import", peer, 2)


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
    cost = compare(commands, servers.clean_environment(), run.runs, reset)
    print_speedup(
        f"JSON Lines to {name}, {label}", cost["ours"].wall, "without them", cost["plain"].wall, 0.5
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
            _drift_and_routing(run, label, "PostgreSQL", shlex.quote(database.url()), empty_postgres)
    run.remove("db")
    arguments = ["copy", events, f"sqlite:{run.folder}/db", "--into", "t_{region}", "--drift", "--json"]
    peak = peak_memory_of(arguments) / MIB
    print_row(
        "Peak memory, JSON Lines to 1,000 tables", f"{peak:.0f} MiB", "", "", "within 512 MiB", peak <= 512
    )


BENCHMARKS = [text_to_tds, csv_to_postgres, csv_to_sqlite, drift_and_routing]
