"""The destination conformance suite: tables that follow the data."""

import random

import pytest

from tests.support.program import finish, peak_memory

from .conftest import summary

MANY = 60_000  # records, which is past the sample and the first chunks


def many(**fields):
    return [{"id": index, **fields} for index in range(MANY)]


def last(t, columns):
    return t.db.rows(f"SELECT {columns} FROM {t.name} WHERE id IN (0, {MANY}) ORDER BY id")


@pytest.mark.parametrize(
    "options", [["--mode", "append"], ["--mode", "upsert"], ["--mode", "replace", "--parallel", 2]], ids=str
)
def test_a_late_field_becomes_a_column(t, options):
    t.create("id int NOT NULL PRIMARY KEY, v varchar(5)", "0, 'old'")
    records = [*many(v="a")[1 if "append" in options else 0 :], {"id": MANY, "late one": 1.5}]
    t.pipe(records, *options).failed('"late one"', "--drift", f"line {len(records)}")
    assert (list(t.columns()), t.count()) == (["id", "v"], 1)
    assert 'Added column "late one"' in t.pipe(records, "--drift", *options).succeeded().err
    assert [None if value is None else float(value) for (value,) in last(t, '"late one"')] == [None, 1.5]


def test_a_new_table_needs_the_flag_for_a_late_field_too(t):
    records = [*many(), {"id": MANY, "late": "x"}]
    t.load(records).failed('"late"', "--drift")
    assert t.family() == []
    t.load(records, "--drift").succeeded()
    assert last(t, "late") == [[None], ["x"]]


@pytest.mark.parametrize("connections", [1, 2])
def test_columns_widen_and_keep_their_values_and_rules(t, connections):
    t.create(
        "id int, s varchar(3) NOT NULL, n int, d decimal(5,2), wide varchar(50)", "-1, 'old', -7, 999.99, 'x'"
    )
    t.db.execute(f"CREATE INDEX {t.name}_id ON {t.name} (id)")
    text = (
        "id,s,n,d,wide\n"
        + "".join(f"{index},abc,5,1.25,w\n" for index in range(3 * MANY))
        + "-2,toolong,12.5,0.125,w\n"
    )
    options = ["--mode", "append", "--parallel", connections]
    t.load(text, *options).failed("--drift")
    changes = summary(t.load(text, "--drift", "--json", *options))["changes"]
    assert [(change["column"], change["to"].partition("(")[2]) for change in changes] == [
        ("s", "16)"),
        ("n", "20,1)" if t.db.product == "SQLite" else "11,1)"),
        ("d", "6,3)"),
    ]
    rows = t.db.rows(f"SELECT s, n, d FROM {t.name} WHERE id <= 0 ORDER BY id")
    assert [[s, float(n), float(d)] for s, n, d in rows] == [
        ["toolong", 12.5, 0.125],
        ["old", -7, 999.99],
        ["abc", 5, 1.25],
    ]
    assert "(50)" in t.columns()["wide"]
    t.load("id,s\n1,\n", *options).failed("NOT NULL")


def test_drift_does_not_turn_an_existing_column_into_text(t):
    t.create("id int").load("id\nabc\n", "--drift").failed("not a value")


def test_drift_is_undone_with_a_failed_load(t):
    t.create("id int, v varchar(3)")
    before = t.columns()
    t.load([*many(v="toolong", extra=1), {"id": "bad"}], "--drift").failed(f"line {MANY + 1}")
    assert t.columns() == before


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("7", "1.6"),
        ("7", "0042"),
        ("1.5", "N/A"),
        ("true", "unknown"),
        ("2024-01-01", "soon"),
        ("x", "y" * 5000),
    ],
    ids=lambda value: value[:10],
)
@pytest.mark.parametrize("way", ["load", "pipe"])
def test_a_guess_at_a_new_column_gives_way_to_later_values(t, way, first, later):
    text = "id,v\n" + "".join(f"{index},{first}\n" for index in range(3 * MANY)) + f"-1,{later}\n"
    getattr(t, way)(text).succeeded()
    read = float if later == "1.6" else str
    values = t.db.rows(f"SELECT v FROM {t.name} WHERE id <= 0 ORDER BY id")
    assert [read(value) for (value,) in values] == [read(later), read(first)]


def test_a_file_is_read_again_so_that_earlier_values_keep_their_spelling(t):
    t.load("id,v\n0,1.5\n" + "1,2.25\n" * 3 * MANY + f"{MANY},N/A\n").succeeded()
    assert last(t, "v") == [["1.5"], ["N/A"]]


def test_records_go_to_the_table_that_they_name(t):
    t.db.execute(f'CREATE TABLE "{t.name}_east" (id int, region varchar(9), v varchar(9))')
    records = [
        {"id": 1, "region": "SW-3", "only here": 1},
        {"id": 2, "region": "east", "v": 5},
        {"id": 3, "region": "a.b c"},
    ]
    report = summary(t.load(records, "--into", t.name + "_{region}", "--fold-names", "lower", "--json"))
    assert [(table["rows"], table["created"]) for table in report["tables"]] == [
        (1, True),
        (1, False),
        (1, True),
    ]
    assert t.family() == ["_a.b c", "_east", "_sw-3"]
    assert t.rows(suffix="_east") == [[2, "east", "5"]]
    assert list(t.columns("_sw-3")) == ["id", "region", "only here"]
    assert list(t.columns("_a.b c")) == ["id", "region"]


def test_routed_tables_commit_together_and_replace_only_those_named(t):
    into = ["--into", t.name + "_{k}", "--ignore-fields", "k"]
    t.load("k,v\na,1\nb,1\n", *into).succeeded()
    t.load("k,v\na,2\nc,2\nb,oops\n", *into, "--mode", "replace").failed("line 4")
    t.load("k,v\nc,2\nb,2\n", *into).failed("already holds rows")
    t.load("k,v\nc,2\n,2\n", *into).failed("line 3", "names the table")
    t.load("k,v\na,3\na,4\n", *into, "--mode", "replace").succeeded()
    assert {name: [int(v) for (v,) in t.rows(suffix=name)] for name in t.family()} == {
        "_a": [3, 4],
        "_b": [1],
    }


def test_two_spellings_of_one_table_lose_no_rows(t):
    t.db.differs("tells such names apart", "PostgreSQL", "ODBC")
    for _ in range(2):
        t.load("k\na\nA\n", "--into", t.name + "_{k}", "--mode", "replace").succeeded()
        assert len(t.rows(suffix="_a")) == 2


def test_a_runaway_field_stops_at_the_limit(t):
    t.load(many(), "--into", t.name + "_{id}", "--max-tables", 20).failed(
        "limit of 20 tables", "--max-tables"
    )
    assert t.family() == []


def test_a_thousand_tables_take_bounded_memory(t):
    t.db.differs("takes minutes to describe so many", "Babelfish")
    file = t.write("k,v\n" + "".join(f"{index % 1000},{'x' * 200}\n" for index in range(400_000)))
    process, peak = t.start(file, "--into", t.name + "_{k}", "--memory", "64MiB", "--quiet"), 0
    while process.poll() is None:
        peak = max(peak, peak_memory(process))
    finish(process).succeeded()
    assert (len(t.family()), len(t.rows(suffix="_999")), peak < 64 << 20) == (1000, 400, True)


@pytest.mark.parametrize("seed", range(3))
def test_random_records_arrive_whole(t, seed):
    """Fields join, grow and go missing at random, in tables that appear at random."""
    r = random.Random(seed)
    makers = [
        lambda size: r.randrange(-(10**size), 10**size),
        lambda size: (
            "é😀"[: r.randrange(3)] + "x" * r.randrange(4**size // 100 + 1) if r.random() < 0.01 else "y"
        ),
        lambda _: None,
    ]
    records = []
    for index in range(40_000):
        grown = 1 + index // 4_000
        fields = {
            f"f{n}": makers[n % 3 if r.random() < 0.9 else 2](grown) for n in range(grown) if r.random() < 0.7
        }
        records.append({"id": index, "k": r.randrange(grown // 2 + 1), **fields})
    t.pipe(
        records, "--into", t.name + "_{k}", "--drift", "--parallel", 1 + seed % 2, "--memory", "64MiB"
    ).succeeded()
    loaded = []
    for suffix in t.family():
        names = list(t.columns(suffix))
        loaded += [
            {name: str(value) for name, value in zip(names, row, strict=True) if value is not None}
            for row in t.rows(suffix=suffix)
        ]
    expected = [
        {name: str(value) for name, value in record.items() if value is not None} for record in records
    ]
    assert sorted(loaded, key=lambda record: int(record["id"])) == expected
