import json
import sqlite3
import subprocess
import uuid

import pytest

from tests.support.program import tablehaul

from .conftest import ids_in

APPEND = ["--watermark", "changed", "--mode", "append"]


@pytest.fixture(params=["dataset", "split dataset", "table", "split table", "SQLite"])
def sync(request, db, other):
    """Copies what is new, and returns every id at the destination."""
    db.sql("CREATE TABLE t (id int, changed timestamp(3))")

    def run():
        split = ["--parallel", 2, "--split-by", "id"] * ("split" in request.param)
        to = (
            "out/"
            if "dataset" in request.param
            else other.url
            if "table" in request.param
            else "sqlite:out.db"
        )
        db.copy(*APPEND, *split, to=to).succeeded()
        if to == "out/":
            return ids_in(db.files())
        if to == other.url:
            return [int(text) for text in other.sql("SELECT id FROM t ORDER BY 1").split()]
        return [
            row[0] for row in sqlite3.connect(db.folder / "out.db").execute("SELECT id FROM t ORDER BY 1")
        ]

    return run


def test_ties_and_newer_rows_are_copied_once(db, sync):
    assert sync() == []
    db.sql("INSERT INTO t VALUES (1, '2024-01-01 09:00'), (2, '2024-01-01 10:00:00.007')")
    assert sync() == sync() == [1, 2]
    db.sql("INSERT INTO t VALUES (3, '2024-01-01 10:00:00.007'), (2, '2024-01-01 10:00:00.007')")
    assert sync() == [1, 2, 2, 3]
    db.sql("INSERT INTO t VALUES (4, '2024-01-01 10:00:00.007'), (5, '2024-01-01 10:00:00.010')")
    assert sync() == sync() == [1, 2, 2, 3, 4, 5]


def test_only_a_commit_advances_it(db, other):
    db.sql("CREATE TABLE t AS SELECT 1 id, 1 changed")
    db.copy(*APPEND, to=other.url).succeeded()
    db.sql("INSERT INTO t VALUES (2, 2), (3, 3)")
    other.sql("ALTER TABLE t ADD CONSTRAINT small CHECK (id < 3)")
    db.copy(*APPEND, to=other.url).failed("small")
    other.sql("ALTER TABLE t DROP CONSTRAINT small")
    assert json.loads(db.copy(*APPEND, "--json", to=other.url).text)["rows"] == 2
    other.sql("TRUNCATE t")
    assert json.loads(db.copy(*APPEND, "--json", to=other.url).text)["rows"] == 3


def test_what_would_lose_or_double_rows_is_refused(db):
    db.sql("CREATE TABLE t AS SELECT 1 id, 1 changed")
    db.copy().succeeded()
    db.copy(*APPEND).failed("has no watermark")
    db.copy("--watermark", "changed", "--mode", "replace").succeeded()
    db.copy("--watermark", "id", "--mode", "append").failed("another database, table")
    db.copy(*APPEND, "--columns", "id").failed("must include", code=2)
    db.sql("INSERT INTO t VALUES (2, NULL)")
    db.copy(*APPEND).failed("NULL")
    assert ids_in(db.files()) == [1]


def test_a_datetime_on_a_real_sql_server(real_mssql, db):
    name = f"t{uuid.uuid4().hex[:8]}"
    steps = [
        f"CREATE TABLE {name} (id int, changed datetime); INSERT INTO {name} VALUES (1, '2024-01-02T10:00:00.007')",
        f"INSERT INTO {name} VALUES (2, '2024-01-02T10:00:00.007'), (3, '2024-01-02T10:00:00.010')",
        "PRINT 1",
    ]
    for step in steps:
        tablehaul("copy", real_mssql, "-", "--query", step + "; SELECT 1").succeeded()
        db.run("copy", real_mssql, "out/", "--table", name, *APPEND).succeeded()
    tablehaul("copy", real_mssql, "-", "--query", f"DROP TABLE {name}; SELECT 1").succeeded()
    assert ids_in(db.files()) == [1, 2, 3]


def test_a_plain_replace_ends_the_watermark(db, other):
    db.sql("CREATE TABLE t AS SELECT 1 id, 1 changed")
    db.copy(*APPEND, to=other.url).succeeded()
    db.sql("INSERT INTO t VALUES (2, 2)")
    db.copy("--mode", "replace", to=other.url).succeeded()
    db.copy(*APPEND, to=other.url).failed("has no watermark")


def test_a_key_tells_a_changed_tie_from_a_new_row(db):
    db.fill(rows=3)
    options = ["--watermark", "id", "--mode", "append"]
    db.copy(*options).succeeded()
    db.sql("UPDATE t SET v = 'paid'")
    db.copy(*options).succeeded()
    assert ids_in(db.files()) == [1, 2, 3]
    db.sql("DELETE FROM t WHERE id > 1")
    db.copy(*options).failed("begun again")


def test_an_open_transaction_holds_it_back(db):
    db.sql("CREATE TABLE t (id int, changed timestamptz DEFAULT now())", "INSERT INTO t VALUES (1)")
    with subprocess.Popen(["psql", "-Xq", db.url], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as late:
        late.stdin.write(b"BEGIN; INSERT INTO t VALUES (2); SELECT 1;\n")
        late.stdin.flush()
        late.stdout.readline()
        db.sql("INSERT INTO t VALUES (3)")
        assert "left for the next copy" in db.copy(*APPEND).succeeded().err
        late.communicate(b"COMMIT;")
    db.copy(*APPEND).succeeded()
    assert ids_in(db.files()) == [1, 2, 3]
