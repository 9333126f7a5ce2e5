"""What only PostgreSQL or only SQLite does as a destination."""

import random
import sqlite3
import subprocess
from decimal import Decimal

import pytest

from tests.support.program import finish, tablehaul, wait_until

from .conftest import summary


def test_postgresql_to_postgresql_keeps_types_and_values_that_others_lack(pg, target_in):
    columns = {
        "numeric": ["'NaN'", "1e-200", "-1" + "23456789" * 12 + ".500"],
        "numeric(10,2)": ["'NaN'", "0", "-0.01"],
        "date": ["'infinity'", "'-infinity'", "'2000-01-01'"],
        "timestamptz": ["'infinity'", "'-infinity'", "'1999-12-31 23:59:59.999999Z'"],
        "float8": ["'NaN'", "'-Infinity'", "'-0'"],
        "jsonb": ["'{\"a\": [1]}'", "'null'", "NULL"],
        "int[]": ["'{1,NULL}'", "'{}'", "NULL"],
        "interval": ["'1 mon 2 days'", "'-1 s'", "NULL"],
        "money": ["1.25", "-3", "NULL"],
        "bit(3)": ["B'101'", "B'000'", "NULL"],
        "char(3)": ["'a'", "''", "'é😀x'"],
    }
    source, copy = target_in(pg), target_in(pg)
    source.create(
        ", ".join(f"c{index} {kind}" for index, kind in enumerate(columns)),
        *map(", ".join, zip(*columns.values(), strict=True)),
    )
    tablehaul("copy", pg.url, pg.url, "--table", source.name, "--into", copy.name).succeeded()
    assert [kind.replace("(6)", "") for kind in copy.columns().values()] == list(source.columns().values())
    assert pg.execute(f"TABLE {copy.name}") == pg.execute(f"TABLE {source.name}")


def test_random_decimals_reach_postgresql_exactly(pg, target_in):
    r = random.Random(4)
    scales = [0, 1, 2, 3, 4, 5, 11, 38]
    rows = [
        [
            Decimal(f"{r.choice('+-')}{r.randrange(10 ** r.randrange(1, 39))}e-{scale}")
            for scale in [*scales, r.randrange(50)]
        ]
        for _ in range(2000)
    ]
    t = target_in(pg).create(
        "id int, " + "".join(f"s{scale} numeric(38,{scale}), " for scale in scales) + "free numeric"
    )
    t.load(
        "".join(f"{index},{','.join(map(str, row))}\n" for index, row in enumerate(rows)), "--in-header", "no"
    ).succeeded()
    assert [
        list(map(Decimal, line.split("|")[1:]))
        for line in pg.execute(f"TABLE {t.name} ORDER BY 1").splitlines()
    ] == rows


@pytest.mark.parametrize(
    ("column", "value", "loss", "stored"),
    [
        ("text", "a\0b", "nul", "ab"),
        ("timestamptz", "2020-01-01 01:30+05:30", "time-offset", "2019-12-31 20:00:00.000000+00:00"),
        ("timestamptz", "2020-01-01 01:30", "time-offset", "2020-01-01 01:30:00.000000+00:00"),
        ("timestamp", "2020-01-01 01:30:00.1234567", "time-precision", "2020-01-01 01:30:00.123456"),
        ("real", "3.141592653589793", "truncate", "3.1415927"),
    ],
)
def test_what_postgresql_would_change_needs_permission(pg, target_in, column, value, loss, stored):
    t = target_in(pg).create(f"v {column}")
    t.load([{"v": value}]).failed(f"--allow-loss {loss}")
    assert summary(t.load([{"v": value}], "--allow-loss", loss, "--json"))["losses"] == {loss: 1}
    assert t.export() == f"v\n{stored}\n"


def test_postgresql_neither_rounds_a_long_numeric_nor_cuts_a_long_name(pg, target_in):
    target_in(pg).create("v numeric(50,2)").load("v\n1.005\n").failed("more digits")
    target_in(pg).load("é" * 32 + "\n1\n").failed("63 bytes", "--map")


def test_domains_and_enums(pg, target_in):
    t = target_in(pg)
    pg.execute(
        f"CREATE DOMAIN {t.name}_code AS varchar(2) CHECK (VALUE <> 'no')",
        f"CREATE TYPE {t.name}_mood AS ENUM ('ok')",
    )
    t.create(f"code {t.name}_code, mood {t.name}_mood")
    t.load("code,mood\nlong,ok\n", "--drift").failed("too long")
    t.load("code,mood\nno,ok\n").failed("check constraint")
    t.load("code,mood\nab,sad\n").failed("invalid input value for enum")
    t.load("code,mood\nab,ok\n").succeeded()
    assert t.rows() == [["ab", "ok"]]


def test_rows_that_a_trigger_drops_fail_the_load(pg, target_in):
    t = target_in(pg).create("id int")
    pg.execute(
        f"CREATE FUNCTION {t.name}() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN CASE WHEN NEW.id > 1 THEN NEW END; END'",
        f"CREATE TRIGGER drops BEFORE INSERT ON {t.name} FOR EACH ROW EXECUTE FUNCTION {t.name}()",
    )
    for connections in [1, 2]:
        t.load("id\n1\n2\n", "--parallel", connections).failed("given 2 rows, but the server counts 1")
    assert t.rows() == []


def test_grants_survive_and_each_server_gets_only_its_own_password(postgres, pg, target_in):
    t = target_in(pg).create("id int", "1")
    user = f"u{t.name}"
    pg.execute(f"CREATE ROLE {user} LOGIN PASSWORD 'pw-of-target'", f"GRANT SELECT ON {t.name} TO {user}")
    t.load("id\n2\n", "--mode", "replace").succeeded()
    copy = [
        "copy",
        pg.url,
        postgres.url(user),
        "--query",
        "SELECT 3 AS id",
        "--into",
        t.name,
        "--mode",
        "append",
    ]
    tablehaul(*copy, env={"TABLEHAUL_PASSWORD": "pw-of-target"}).failed("no password")
    tablehaul(*copy, env={"TABLEHAUL_INTO_PASSWORD": "pw-of-target"}).failed(
        f"permission denied for table {t.name}"
    )
    pg.execute(f"GRANT INSERT ON {t.name} TO {user}")
    tablehaul(*copy, env={"TABLEHAUL_INTO_PASSWORD": "pw-of-target"}).succeeded()
    assert t.rows() == [[2], [3]]


def test_readers_see_the_old_rows_during_a_replace_and_a_second_replace_waits(pg, target_in):
    t = target_in(pg).create("id int", "-1")
    first = t.start("-", "--mode", "replace", stdin=subprocess.PIPE)
    first.stdin.write(b"id\n" + b"1\n" * 2_000_000)
    first.stdin.flush()
    wait_until(
        lambda: pg.value(f"SELECT count(*) FROM pg_stat_progress_copy WHERE relid = '{t.name}'::regclass")
    )
    second = t.start(t.write("id\n2\n"), "--mode", "replace")
    wait_until(
        lambda: pg.value(
            f"SELECT count(*) FROM pg_locks WHERE relation = '{t.name}'::regclass AND NOT granted"
        )
    )
    assert t.rows() == [[-1]]
    finish(first).succeeded()
    finish(second).succeeded()
    assert t.rows() == [[2]]


@pytest.mark.parametrize(
    ("column", "value", "stored"),
    [
        ("decimal(20,2)", "12.50", 12.5),
        ("decimal(20,2)", "123456789012345678.00", 123456789012345678),
        ("decimal(20,2)", "123456789012345678.25", None),
        ("string", "0042", None),
        ("datetime", "2024-01-01T10:00", "2024-01-01T10:00"),
        ("real", "NaN", None),
        ("", "0042", "0042"),
    ],
)
def test_sqlites_affinity_changes_no_value(lite, target_in, column, value, stored):
    t = target_in(lite).create(f"v {column}")
    assert t.load(f"v\n{value}\n").code == (stored is None)
    assert t.rows() == [[stored]] * (stored is not None)


@pytest.mark.parametrize("scale", [0, 2, 7, 15])
def test_short_decimals_reach_sqlite_as_integers_or_the_nearest_double(tmp_path, scale):
    r = random.Random(scale)
    digits = [0, 10**15 - 1, 1 - 10**15, 10**14, *(r.randrange(10 ** r.randrange(16)) for _ in range(2000))]
    numbers = [Decimal(number).scaleb(-scale) for number in digits]
    (tmp_path / "in.csv").write_text("v\n" + "".join(f"{number:f}\n" for number in numbers))
    database = sqlite3.connect(tmp_path / "db")
    database.execute(f"CREATE TABLE t (v numeric(18,{scale}))")
    tablehaul("copy", "in.csv", "sqlite:db", "--into", "t", cwd=tmp_path).succeeded()
    expected = [float(number) if number % 1 else int(number) for number in numbers]
    assert [repr(value) for (value,) in database.execute("SELECT v FROM t")] == list(map(repr, expected))


@pytest.mark.parametrize("resolution", ["IGNORE", "REPLACE"])
def test_sqlite_drops_no_duplicate_by_itself(lite, target_in, resolution):
    target_in(lite).create(f"id int UNIQUE ON CONFLICT {resolution}").load("id\n1\n1\n").failed("UNIQUE")


def test_drift_in_sqlite_keeps_the_rest_of_the_definition(lite, target_in):
    t = target_in(lite).create(
        '"a, (b" /* c, */ UNSIGNED BIG INT NOT NULL CHECK ("a, (b" > 0), v varchar ( 3 )-- last,\n, UNIQUE (v)',
        "5, 'x'",
    )
    lite.execute(f'CREATE INDEX i ON {t.name} ("a, (b")')
    lite.execute(
        f"CREATE TRIGGER untouched BEFORE UPDATE ON {t.name} BEGIN SELECT RAISE(ABORT, 'updated'); END"
    )
    t.load('"a, (b",v,w\n1.10,toolong,7\n', "--drift", "--mode", "append").succeeded()
    assert (t.rows(), lite.value("PRAGMA integrity_check")) == (
        [["1.10", "toolong", 7], ["5", "x", None]],
        "ok",
    )
    t.load("v\ny\n", "--mode", "append").failed("NOT NULL")


def test_a_failed_load_leaves_no_new_file(lite, target_in, tmp_path):
    target_in(lite).load("a\n1,2\n").failed()
    assert not (tmp_path / "target.db").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sqlite:x.db"], "--into"),
        (["sqlite::memory:", "--into", "t"], "path of a file"),
        (["sqlite:x.db", "--into", "t_{a"], "stray brace"),
        (["sqlite:x.db", "--into", "t_{b}"], '"b"'),
        (["sqlite:x.db", "--into", "t", "--split-rows", "5"], "--split-rows is for a file"),
        (["sqlite:x.db", "--into", "t", "--fire-triggers"], "SQL Server"),
        (["sqlite:x.db", "--into", "t", "--bad-records", "reject"], "--rejects"),
        (["sqlite:x.db", "--into", "t", "--precondition", "a > 1 AND a < 5"], "one comparison"),
        (["x.db", "--into", "t"], "--into is for a database"),
    ],
)
def test_wrong_usage(convert, tmp_path, arguments, message):
    convert("a\n1\n", *arguments[1:], to=arguments[0]).failed(message, code=2)
    assert not (tmp_path / "x.db").exists()


@pytest.mark.parametrize(
    ("column", "old", "new"),
    [
        ("DECIMAL_TEXT(5,1)", "'1.5'", "1.50\n1.25"),
        ("int", "1", "1\n1.25"),
        ("TIMESTAMP(0)", "'2024-01-01 10:00:00'", "2024-01-01 10:00:00\n2024-01-01 10:00:00.5"),
        ("timestamp", "'2024-01-01T10:00:00'", "2024-01-01 10:00:00.000\n2024-01-02"),
    ],
)
def test_sqlite_compares_keys_by_value(lite, target_in, column, old, new):
    t = target_in(lite).create(f"k {column} NOT NULL, n int, v text, PRIMARY KEY (k, n)", f"{old}, 7, 'old'")
    rows = "".join(f"{key},7,new\n" for key in new.split("\n"))
    t.load("k,n,v\n" + rows, "--mode", "upsert", "--drift").succeeded()
    assert t.rows("v") == [["new"], ["new"]]


def test_a_sqlite_upsert_replaces_no_other_row(lite, target_in):
    t = target_in(lite).create(
        "id integer PRIMARY KEY, v text UNIQUE ON CONFLICT REPLACE", "1, 'a'", "2, 'b'"
    )
    t.load("id,v\n1,b\n", "--mode", "upsert").failed("UNIQUE")
    assert t.rows() == [[1, "a"], [2, "b"]]


@pytest.mark.parametrize("exists", [True, False])
def test_sqlite_to_sqlite_keeps_each_storage_class(lite, target_in, exists):
    values = ["5", "'5'", "5.0", "0.1", "x'41'", "'41'", "NULL", "9e999", "-9223372036854775808"]
    source = target_in(lite).create("id int, v", *(f"{index}, {value}" for index, value in enumerate(values)))
    copy = target_in(lite).create("id int, v") if exists else target_in(lite)
    tablehaul("copy", lite.url, lite.url, "--table", source.name, "--into", copy.name).succeeded()
    assert copy.rows("id, v, typeof(v)") == source.rows("id, v, typeof(v)")


def test_drift_names_the_type_that_a_strict_table_lacks(lite, target_in):
    t = target_in(lite)
    lite.execute(f"CREATE TABLE {t.name} (id INT) STRICT")
    t.load("id,v\n1,1.5\n", "--drift").failed("STRICT", '"v"')
    t.load("id,v\n1,a\n", "--drift").succeeded()


@pytest.mark.parametrize(
    ("column", "exact", "rounded"),
    [
        ("numeric(5,2)[]", "{1.2}", "{1.2345}"),
        ("timestamp(0)[]", "{2024-01-01T10:00:00}", "{2024-01-01T10:00:00.789}"),
        ("interval(0)", "2 seconds", "1.789 seconds"),
        ("timetz(0)", "10:00:00+02", "10:00:00.789+02"),
        ("varchar(3)[]", "{abc}", '"{""abc   ""}"'),
    ],
)
def test_postgresql_rounds_nothing_that_it_casts_from_text(pg, target_in, column, exact, rounded):
    t = target_in(pg).create(f"id int, v {column}")
    t.load(f"id,v\n1,{rounded}\n").failed('column "v"', "would be rounded")
    t.load(f"id,v\n1,{exact}\n").succeeded()


def test_json_strings_stay_strings_in_jsonb(pg, target_in):
    t = target_in(pg).create("id int, j jsonb")
    values = ["123", "true", 'a"b', 123, [1], None]
    t.load([{"id": index, "j": value} for index, value in enumerate(values)], "--nested", "json").succeeded()
    assert t.rows() == [[index, value] for index, value in enumerate(values)]


def test_a_replace_does_not_empty_tables_that_inherit(pg, target_in):
    t = target_in(pg).create("id int")
    pg.execute(
        f"CREATE TABLE {t.name}_heir (extra int) INHERITS ({t.name}); INSERT INTO {t.name}_heir VALUES (1)"
    )
    t.load("id\n2\n", "--mode", "replace").failed("inherits")
    assert t.rows("id") == [[1]]


def test_all_text_holds_between_two_postgresql_tables(pg, target_in):
    source, copy = target_in(pg).create("a int[], b json, c interval", "'{1}', '[]', '1 day'"), target_in(pg)
    tablehaul("copy", pg.url, pg.url, "--table", source.name, "--into", copy.name, "--all-text").succeeded()
    assert set(copy.columns().values()) == {"text"}
