"""The destination conformance suite: every mode is all or nothing."""

import random
import subprocess
import time

import pytest

from tests.support.program import finish, tablehaul, wait_until

from .conftest import summary

OLD = [[1, "old"], [2, "old"]]
COLUMNS = "id int NOT NULL PRIMARY KEY, v varchar(10)"


def numbered(first, count):
    return "id,v\n" + "".join(f"{index},new\n" for index in range(first, first + count))


def own_tables(db):
    return [name for (name,) in db.rows(db.tables_sql) if name.startswith("_tablehaul")]


@pytest.fixture(params=[1, 3], ids=["one connection", "parallel"])
def connections(request):
    return ["--parallel", request.param]


@pytest.fixture
def old(t):
    return t.create(COLUMNS, "1, 'old'", "2, 'old'")


def test_create_makes_or_fills_a_table_but_refuses_one_with_rows(t, connections):
    report = summary(t.load(numbered(1, 2), "--json", *connections))
    assert (report["rows"], report["tables"][0]["created"]) == (2, True)
    t.load(numbered(3, 2), *connections).failed("already holds rows", "--mode")
    t.db.execute(f"DELETE FROM {t.name}")
    t.load(numbered(5, 1), *connections).succeeded()
    assert t.export() == "id,v\n5,new\n"


@pytest.mark.parametrize(
    ("mode", "rows", "expected"),
    [
        ("append", numbered(3, 1), [*OLD, [3, "new"]]),
        ("replace", numbered(2, 2), [[2, "new"], [3, "new"]]),
        ("replace", numbered(2, 0), []),
        ("upsert", numbered(2, 2), [[1, "old"], [2, "new"], [3, "new"]]),
    ],
    ids=["append", "replace", "replace with nothing", "upsert"],
)
def test_each_mode(old, connections, mode, rows, expected):
    old.load(rows, "--mode", mode, *connections).succeeded()
    assert old.rows() == expected


@pytest.mark.parametrize("mode", ["append", "replace", "upsert"])
def test_a_late_failure_leaves_the_table_as_it_was(old, connections, mode):
    rows, options = numbered(10, 150_000), ["--mode", mode, "--batch-size", "40k", *connections]
    old.load(rows + "5,far too long\n", *options).failed("line 150002", 'column "v"')
    assert "unique" in old.load(rows + "10,again\n", *options).failed().err.lower().replace(
        "duplicate", "unique"
    )
    assert old.rows() == OLD


def test_a_failed_load_creates_nothing(t, connections):
    t.load(numbered(1, 150_000) + "1,2,3\n", *connections).failed("line 150002")
    assert t.family() == []


def test_a_constraint_is_checked_and_reported_in_the_servers_words(t):
    t.create(f"id int, CONSTRAINT {t.name}_positive CHECK (id > 0)")
    t.load("id\n1\n-1\n").failed(f"{t.name}_positive")
    assert t.rows() == []


def test_upsert_goes_by_any_key_and_keeps_what_a_record_does_not_mention(t):
    t.create(
        "a int, b int, v varchar(10), w varchar(10) DEFAULT 'default'", "1, 1, 'v', 'w'", "1, 2, 'v', 'w'"
    )
    records = [
        {"a": 1, "b": 1, "v": None},
        {"a": 1, "b": 2, "w": "W"},
        {"a": 2, "b": 1, "v": "V"},
        {"a": 3, "b": 1, "w": None},
    ]
    for _ in range(2):
        t.load(records, "--mode", "upsert", "--key", "a,B").succeeded()
        assert sorted(t.rows(), key=str) == [
            [1, 1, None, "w"],
            [1, 2, "v", "W"],
            [2, 1, "V", "default"],
            [3, 1, None, None],
        ]


def test_upsert_refuses_what_would_lose_or_double_a_row(t):
    t.create("id int, v varchar(10)", "1, 'old'")
    upsert = ["--mode", "upsert", "--key", "id"]
    t.load("id,v\n7,a\n7,b\n", *upsert).failed("duplicate", "(id) = (7)")
    t.load("id,v\n,a\n", *upsert).failed("line 2", "key")
    t.load("v\na\n", *upsert).failed('"id"', code=2)
    t.load("id,v\n1,a\n", "--mode", "upsert").failed("--key", code=2)
    assert t.rows() == [[1, "old"]]


def test_upsert_creates_a_table_with_its_key(t):
    t.load("id,v\n1,a\n2,a\n", "--mode", "upsert", "--key", "id").succeeded()
    t.load("id,v\n2,b\n", "--mode", "upsert").succeeded()
    assert t.export() == "id,v\n1,a\n2,b\n"


def test_replace_keeps_indexes_and_views(old, connections):
    old.db.execute(f"CREATE UNIQUE INDEX {old.name}_v ON {old.name} (v, id)")
    old.db.execute(f"CREATE VIEW v{old.name} AS SELECT id FROM {old.name}")
    old.load(numbered(7, 1), "--mode", "replace", *connections).succeeded()
    assert old.db.rows(f"SELECT id FROM v{old.name}") == [[7]]
    old.db.execute(f"DROP VIEW v{old.name}")
    old.db.execute(f"DROP INDEX {old.name}_v" + (f" ON {old.name}" if old.db.text != "text" else ""))


@pytest.mark.parametrize("action", ["", "ON DELETE CASCADE"])
def test_replace_keeps_the_rows_that_refer_to_the_table(old, action):
    old.db.differs("cannot suspend a foreign key", "Babelfish", "ODBC")
    old.db.execute(f"CREATE TABLE {old.name}_child (id int REFERENCES {old.name} (id) {action})")
    old.db.execute(f"INSERT INTO {old.name}_child VALUES (2)")
    assert "foreign key" in old.load(numbered(3, 1), "--mode", "replace").failed().err.lower()
    assert old.rows() == OLD
    old.load(numbered(2, 2), "--mode", "replace").succeeded()
    assert old.rows(suffix="_child") == [[2]]
    assert (
        "foreign key"
        in old.load("id\n9\n", "--into", f"{old.name}_child", "--mode", "append").failed().err.lower()
    )


def test_a_table_can_be_loaded_from_itself(t):
    t.create("id int, v varchar(10)").load(numbered(0, 200_000)).succeeded()
    for options, count in [
        (["--mode", "append"], 400_000),
        (["--mode", "replace", "--where", "id < 10"], 20),
    ]:
        tablehaul("copy", t.db.url, t.db.url, "--table", t.name, *options).succeeded()
        assert t.count() == count


def test_a_dry_run_shows_the_sql_and_changes_nothing(old):
    shown = old.load("id,v,extra\n1,a,b\n", "--mode", "replace", "--drift", "--dry-run").text
    assert all(word in shown for word in ["extra", "ADD", "COMMIT"])
    assert old.rows() == OLD


@pytest.mark.parametrize("mode", ["append", "replace", "upsert"])
def test_a_killed_load_leaves_the_old_rows_or_all_the_new(old, connections, mode):
    count, options = 100_000, ["--mode", mode, *connections]
    file = old.write(numbered(3, count)).rename(old.folder / "new.csv")
    complete = count + (0 if mode == "replace" else 2)
    began = time.monotonic()
    finish(old.start(file, *options)).succeeded()
    duration, moments = time.monotonic() - began, random.Random(mode)
    for _ in range(5):
        if old.count() != 2:
            old.load("id,v\n1,old\n2,old\n", "--mode", "replace").succeeded()
        process = old.start(file, *options)
        time.sleep(moments.uniform(0.05, 1.1) * duration)
        process.kill()
        finish(process)
        # Through the program, which waits for the lock of a commit that is still under way.
        old.load("id,v\n", "--mode", "upsert").succeeded()
        assert old.rows() == OLD if old.count() == 2 else old.count() == complete


def test_a_later_run_drops_the_stage_of_a_crashed_one_but_not_of_a_live_one(old):
    old.db.differs("has no shared stages", "SQLite", "ODBC")
    before = set(own_tables(old.db))
    crashing = old.start("-", "--mode", "append", "--parallel", 2, stdin=subprocess.PIPE)
    crashing.stdin.write(numbered(10, 400_000).encode())
    crashing.stdin.flush()
    wait_until(lambda: set(own_tables(old.db)) - before)
    stages = set(own_tables(old.db)) - before
    old.load(numbered(3, 1), "--mode", "append").succeeded()
    assert stages & set(own_tables(old.db))
    crashing.kill()
    finish(crashing)
    wait_until(
        lambda: old.load("id,v\n", "--mode", "append").succeeded() and not stages & set(own_tables(old.db))
    )
    assert old.count() == 3


def test_an_interrupted_load_cleans_up(old, connections):
    before = set(own_tables(old.db))
    process = old.start("-", "--mode", "replace", *connections, stdin=subprocess.PIPE)
    process.stdin.write(numbered(10, 1_000_000).encode())
    process.terminate()
    process.wait(30)
    finish(process).failed("interrupted")
    assert old.rows() == OLD
    wait_until(lambda: set(own_tables(old.db)) <= before)


def test_an_empty_delta_changes_nothing(t):
    t.create("id int PRIMARY KEY, v int", "1, 2")
    t.load([], "--mode", "upsert").succeeded()
    assert t.rows() == [[1, 2]]
