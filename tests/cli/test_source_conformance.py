"""What every database source does alike. TABLEHAUL_TEST_MSSQL_URL adds a real SQL Server to the run."""

import json
import sqlite3
import uuid
from dataclasses import dataclass

import pytest

from tests.support import tds_tokens as tokens
from tests.support import tds_types as t
from tests.support.program import tablehaul
from tests.support.reading import files_in, parse_csv, read_dataset
from tests.support.tds_server import TdsServer

LABELS = [
    None,
    "",
    "N",
    "\\N",
    "NULL",
    "D:\\x\\",
    "a\tb\r\nc",
    '5" nail, ok',
    "trailing  ",
    "é表😀",
    "0042",
    "😀x" * 35_000,
]
ROWS = [[str(index), label] for index, label in enumerate(LABELS)]


@dataclass
class Database:
    url: str
    execute: object
    text_type: str = "text"
    literal_prefix: str = ""
    fails_at_row_8: str = "CASE WHEN id > 6 THEN 1 / (id - id) END"


def answer_from_sqlite(path, server):
    """Lets the scripted server run real SQL."""

    def reply(session):
        sent = b""
        for statement in server.queries[-1].split(";"):
            try:
                cursor = sqlite3.connect(path).execute(statement)
                columns = {
                    name: t.INT if name == "id" else t.nvarchar(None) for name, *_ in cursor.description
                }
                sent += tokens.metadata(columns)
                for values in cursor:
                    sent += tokens.row(columns, [None if value is None else str(value) for value in values])
                sent += tokens.done(status=tokens.MORE)
            except sqlite3.Error as problem:
                sent += tokens.error(208, str(problem))
        session.send(sent + tokens.done())

    return reply


@pytest.fixture(scope="module", params=["sqlite", "postgres", "odbc", "scripted mssql", "real mssql"])
def database(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("source") / "source.db"
    overflow = "CASE WHEN id > 6 THEN abs(-9223372036854775808) END"
    if request.param == "sqlite":
        yield Database(f"sqlite:{path}", sqlite3.connect(path).executescript, fails_at_row_8=overflow)
    elif request.param in ("postgres", "odbc"):
        server = request.getfixturevalue("postgres")
        yield Database(server.odbc() if request.param == "odbc" else server.url(), server.sql)
    elif request.param == "scripted mssql":
        with TdsServer() as server:
            server.reply = answer_from_sqlite(path, server)
            yield Database(server.url(), sqlite3.connect(path).executescript, fails_at_row_8=overflow)
    else:
        url = request.getfixturevalue("real_mssql")

        def execute(sql):
            tablehaul("copy", url, "-", "--query", f"{sql}; SELECT 1").succeeded()

        yield Database(url, execute, "nvarchar(max)", "N")


@pytest.fixture(scope="module")
def table(database):
    name = f"odd name.{uuid.uuid4().hex[:8]}"
    database.execute(f'CREATE TABLE "{name}" (id int NOT NULL, "unit ""cost""" {database.text_type})')
    for index, label in ROWS:
        literal = "NULL" if label is None else f"{database.literal_prefix}'{label[:100]}'"
        if label and len(label) > 100:
            literal = f"replace(CAST('{'.' * 35_000}' AS {database.text_type}), '.', {database.literal_prefix}'😀x')"
        database.execute(f'INSERT INTO "{name}" VALUES ({index}, {literal})')
    yield f'"{name}"'
    database.execute(f'DROP TABLE "{name}"')


def read(database, *options):
    header, *rows = parse_csv(tablehaul("copy", database.url, "-", *options).text)
    return header, sorted(rows, key=lambda row: int(row[header.index("id")]))


def test_a_table_and_its_query_give_every_value(database, table):
    assert read(database, "--table", table) == (["id", 'unit "cost"'], ROWS)
    assert read(database, "--query", f"SELECT * FROM {table}") == (["id", 'unit "cost"'], ROWS)


def test_columns_and_where_choose(database, table):
    chosen = read(
        database, "--table", table, "--columns", 'unit "cost",id', "--where", "id = 2 OR id = 4 -- two"
    )
    assert chosen == (['unit "cost"', "id"], [["N", "2"], ["NULL", "4"]])


def test_no_rows_give_a_valid_empty_dataset(database, table, tmp_path):
    tablehaul("copy", database.url, f"{tmp_path}/", "--table", table, "--where", "id < 0").succeeded()
    manifest, parts = read_dataset(files_in(tmp_path))
    assert (manifest["rows"], parts) == (0, [b'id,"unit ""cost"""\n'])
    assert [field["type"] for field in manifest["schema"]] in (["int32", "string"], ["int64", "string"])


@pytest.mark.parametrize("format_name", ["csv", "escaped", "postgres"])
def test_postgresql_loads_the_output_to_equal_values(database, table, postgres, format_name):
    written = (
        tablehaul("copy", database.url, "-", "--table", table, "--out-format", format_name).succeeded().out
    )
    options = "(FORMAT csv, HEADER)" if format_name == "csv" else ""
    loaded = postgres.sql(
        "CREATE TEMP TABLE t (id int, label text)",
        f"COPY t FROM STDIN {options}",
        "SELECT json_agg(label ORDER BY id) FROM t",
        data=written,
    )
    assert json.loads(loaded) == LABELS


def test_failures_publish_nothing(database, table, tmp_path):
    for options, message in [
        (["--table", "no_such_table"], "no_such_table"),
        (["--table", table, "--columns", "id,misspelt"], "misspelt"),
        (["--query", f"SELECT id FROM {table}; SELECT id FROM {table}"], "second result set"),
        (["--query", f"SELECT id, {database.fails_at_row_8} AS bad FROM {table}"], "error"),
    ]:
        tablehaul("copy", database.url, f"{tmp_path}/", *options).failed(message)
        assert files_in(tmp_path) == {}


def test_a_dry_run_shows_the_sql_and_writes_nothing(database, table, tmp_path):
    shown = tablehaul(
        "copy", database.url, f"{tmp_path}/out/", "--table", table, "--where", "id > 3", "--dry-run"
    ).text
    assert "WHERE (id > 3)" in shown
    assert list(tmp_path.iterdir()) == []


def test_doctor_passes_and_finds_a_missing_table(database, table):
    assert "2 columns can be read" in tablehaul("doctor", database.url, "--table", table).text
    tablehaul("doctor", database.url, "--table", "no_such_table").failed("no_such_table")
