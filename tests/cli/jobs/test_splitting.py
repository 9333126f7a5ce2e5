"""Ranges of a table, and runs of files."""

import json
import sqlite3
import uuid

import pytest

from tests.support.program import finish, tablehaul, wait_until
from tests.support.reading import write_files

from .conftest import ROWS, ids_in, rows_in

KEYS = {
    "a NULL": ("int", "(ARRAY[1, 9, NULL])[n]", 3),
    "far apart": ("bigint", "(ARRAY[1, 2, 1000000])[n]", 3),
    "skewed": ("numeric", "1.01 ^ n", 2000),
    "date": ("date", "date '2000-01-01' + n % 70", 2000),
    "timestamp": ("timestamptz", "now() + n * interval '1.000007 s'", 2000),
    "text": (
        'text COLLATE "und-x-icu"',
        "(ARRAY['é', 'Z', '''', '\\', 'a ', '--', ''])[n % 8] || n % 5",
        2000,
    ),
    "uuid": ("uuid", "md5(n::text)::uuid", 2000),
    "one value": ("int", "7", 50),
    "no rows": ("int", "n", 0),
}


@pytest.mark.parametrize("case", KEYS)
def test_every_row_is_in_one_range(db, case):
    kind, value, count = KEYS[case]
    db.sql(
        f"CREATE TABLE t (id int, k {kind})",
        f"INSERT INTO t SELECT n, {value} FROM generate_series(1, {count}) n",
    )
    summary = json.loads(db.copy("--parallel", 2, "--split-by", "k", "--json").text)
    assert ids_in(db.files()) == list(range(1, count + 1))
    assert summary["consistency"] == "snapshot"
    assert summary.get("units", 1) > 4 or count < 100


def test_ranges_follow_the_data_and_keep_the_keys_order(db):
    db.sql(
        "CREATE TABLE t (id bigint PRIMARY KEY)",
        "INSERT INTO t SELECT n::bigint * n * n FROM generate_series(1, 8000) n",
    )
    db.copy("--parallel", 2, "--where", "id > 0 OR id < 0 -- all").succeeded()
    assert [part["rows"] for part in json.loads(db.files()["_manifest.json"])["parts"]] == [1000] * 8
    assert [int(row[0]) for row in rows_in(db.files())] == [n**3 for n in range(1, 8001)]


def test_a_partitioned_table_is_split_by_its_partitioning(db):
    db.sql(
        "CREATE TABLE t (id int, k int) PARTITION BY HASH (k)",
        "CREATE TABLE p PARTITION OF t FOR VALUES WITH (MODULUS 1, REMAINDER 0)",
        "INSERT INTO t SELECT n, n % 20 FROM generate_series(1, 100) n",
    )
    assert json.loads(db.copy("--parallel", 2, "--json").text)["units"] > 4
    assert ids_in(db.files()) == list(range(1, 101))


def test_ranges_share_one_snapshot(db, slow):
    db.fill()
    process = db.start("copy", db.through(slow), "out/", "--table", "t", "--parallel", 2)
    wait_until(lambda: list(db.folder.glob("out/part-*")))
    db.sql("UPDATE t SET id = -id")
    finish(process).succeeded()
    assert ids_in(db.files()) == list(range(1, ROWS + 1))


def test_a_writable_source_without_a_shared_view_needs_the_users_word(db):
    with sqlite3.connect(db.folder / "in.db") as connection:
        connection.executescript("PRAGMA journal_mode = wal; CREATE TABLE t (id int, k)")
        connection.executemany("INSERT INTO t VALUES (?, ?)", enumerate([1, 2.5, "a'", b"\0", None] * 4))
    command = ["copy", "sqlite:in.db", "out/", "--table", "t", "--parallel", 4, "--split-by", "k"]
    db.run(*command).failed("--consistency per-range", code=2)
    db.run(*command, "--consistency", "per-range").succeeded()
    assert ids_in(db.files()) == list(range(20))
    assert json.loads(db.files()["_manifest.json"])["consistency"] == "per-range"


def test_what_cannot_be_split_says_so(db):
    db.sql("CREATE TABLE t AS SELECT 1 id")
    assert "it has no key" in db.copy("--parallel", 2).succeeded().err
    db.copy("--split-by", "nope", to="b/").failed('no column "nope"', code=2)
    db.copy("--parallel", 2, to="c.csv").failed("need a dataset", code=2)
    db.run("copy", db.url, "d/", "--query", "SELECT 1 a", "--split-by", "a").failed("sent as it is", code=2)
    assert "a pipe cannot" in db.run("copy", "-", "e/", "--in-format", "jsonl", "--parallel", 2).err


@pytest.mark.parametrize(
    ("mode", "count"), [("create", 500), ("append", 501), ("replace", 500), ("upsert", 501)]
)
def test_ranges_load_a_table_in_every_mode(db, other, mode, count):
    db.fill(rows=500)
    if mode != "create":
        other.sql(
            "CREATE TABLE t (id int PRIMARY KEY, v text, w int DEFAULT 7)", "INSERT INTO t VALUES (0, 'old')"
        )
    summary = json.loads(db.copy("--parallel", 3, "--mode", mode, "--json", to=other.url).text)
    assert (summary["rows"], summary["units"], other.sql("SELECT count(DISTINCT id) FROM t")) == (
        500,
        12,
        str(count),
    )
    assert other.tables() == ["_tablehaul_journal", "t"]
    assert other.sql("TABLE _tablehaul_journal") == ""


def test_a_failed_unit_publishes_nothing(db):
    db.sql("CREATE TABLE t (id int, v int)", "INSERT INTO t VALUES (0, 0)")
    write_files(
        db.folder / "in", {f"{n}.csv": f"id,v\n{n},{'x' if n > 6 else 1}\n".encode() for n in range(1, 9)}
    )
    command = [
        "copy",
        "in/",
        db.url,
        "--into",
        "t",
        "--mode",
        "replace",
        "--parallel",
        2,
        "--units",
        100,
        "--rejects",
        "bad",
    ]
    db.run(*command).failed(".csv, line 2")
    assert db.sql("SELECT id FROM t") == "0"
    db.run(*command, "--max-rejects", 1).failed("more than --max-rejects")
    db.run(*command, "--max-rejects", 2).failed("Rejected 2 rows", code=3)
    assert db.sql("SELECT sum(id) FROM t") == "21"


def test_units_add_up_a_warehouses_profile(db):
    db.fill(rows=100)
    db.copy("--parallel", 2, "--for", "redshift").succeeded()
    assert "COUNT(*) = 100 " in db.files()["_load.sql"].decode()


@pytest.mark.parametrize("key", ["int", "varchar(36)", "nvarchar(36)", "uniqueidentifier", "datetime"])
def test_a_real_sql_server_is_split_into_itself(real_mssql, tmp_path, key):
    name = f"t{uuid.uuid4().hex[:8]}"
    value = {"int": "n * n", "datetime": "DATEADD(hour, n * 50, '2024-01-01')"}.get(key, "NEWID()")
    numbers = ", ".join(f"({n})" for n in range(200))

    def sql(text):
        return tablehaul("copy", real_mssql, "-", "--query", text + "; SELECT 1").succeeded()

    sql(
        f"CREATE TABLE {name} (k {key} PRIMARY KEY, id int); INSERT INTO {name} SELECT {value}, n FROM (VALUES {numbers}) v(n)"
    )
    try:
        tablehaul("copy", real_mssql, f"{tmp_path}/", "--table", name, "--parallel", 2).failed(
            "AS SNAPSHOT OF", code=2
        )
        ends = ["--table", name, "--into", f"{name}_2"]
        copied = tablehaul(
            "copy", real_mssql, real_mssql, *ends, "--parallel", 2, "--consistency", "per-range", "--json"
        )
        assert json.loads(copied.text)["units"] == 8
        tablehaul("verify", real_mssql, "--against", real_mssql, *ends).succeeded()
    finally:
        sql(f"DROP TABLE {name}; DROP TABLE IF EXISTS {name}_2")
