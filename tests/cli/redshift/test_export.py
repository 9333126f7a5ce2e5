"""--for redshift."""

import gzip
import json
import random
import re
import sqlite3

import pyarrow.parquet as pq
import pytest

from tests.support.program import tablehaul
from tests.support.reading import files_in
from tests.support.redshift import read_as_copy

from .conftest import parsed


@pytest.fixture
def write(convert, tmp_path):
    def run(content, *options, name="in.csv"):
        outcome = convert(
            content, "--for", "redshift", "--location", "s3://lake/o/", *options, name=name, to="orders/"
        )
        outcome.files = files_in(tmp_path / "orders")
        outcome.script = outcome.files.get("_load.sql", b"").decode()
        outcome.parts = [
            gzip.decompress(data).decode()
            for name, data in sorted(outcome.files.items())
            if name.endswith(".gz")
        ]
        outcome.types = dict(re.findall(r'(?m)^    "(.+)" (.+?),?$', outcome.script))
        return outcome

    return run


# A declared type and a value; then the column, the text, and the Parquet type if the column differs there.
TYPES = [
    ("bit", "1", "BOOLEAN", "1", "bool"),
    ("tinyint", "255", "SMALLINT", "255", "int16"),
    ("int", "-1", "INTEGER", "-1", "int32"),
    ("real", "1.5", "REAL", "1.5", "float"),
    ("money", "922337203685477.5807", "DECIMAL(20,4)", "922337203685477.5807", "decimal128(20, 4)"),
    ("decimal(38,38)", "0.5", "VARCHAR(64)", "0.5" + "0" * 37, "string"),
    ("date", "0001-01-01", "DATE", "0001-01-01", "date32[day]"),
    ("time(7)", "01:02:03.1234560", "TIME", "01:02:03.123456", "string"),
    ("datetime2", "9999-12-31 23:59:59.999999", "TIMESTAMP", "9999-12-31 23:59:59.999999", "timestamp[us]"),
    (
        "datetimeoffset(0)",
        "2020-01-01 01:30:00Z",
        "TIMESTAMPTZ",
        "2020-01-01 01:30:00+00:00",
        "timestamp[us, tz=UTC]",
    ),
    (
        "uuid",
        "00112233-4455-6677-8899-aabbccddeeff",
        "CHAR(36)",
        "00112233-4455-6677-8899-aabbccddeeff",
        "string",
    ),
    ("varbinary(5)", "00ff", "VARBYTE(5)", "00ff", "binary"),
    ("varchar(3)", "añb", "VARCHAR(9)", "añb", "string"),
    ("varchar(1)", "😀", "VARCHAR(16)", "😀", "string"),
]
TYPED = [
    ",".join(row[1] for row in TYPES) + "\n",
    "--in-header",
    "no",
    "--schema",
    ", ".join(f"c{n} {row[0]}" for n, row in enumerate(TYPES)),
]


def test_text_with_its_manifest_and_script(write, tmp_path):
    outcome = write(*TYPED, "--into", "dw.orders").succeeded()
    assert list(outcome.types.values()) == [row[2] for row in TYPES]
    assert read_as_copy(outcome.parts[0], outcome.script) == [[row[3] for row in TYPES]]
    assert [type(statement).__name__ for statement in parsed(outcome.script)] == [
        "Transaction",
        "Create",
        "Copy",
        "Select",
        "Commit",
    ]
    copy = """COPY "dw"."orders"\nFROM 's3://lake/o/_redshift.manifest'\nIAM_ROLE default\nMANIFEST\nDELIMITER '\\t'\nGZIP\nESCAPE\n"""
    assert copy in outcome.script
    assert json.loads(outcome.files["_redshift.manifest"])["entries"] == [
        {"url": f"s3://lake/o/{name}", "mandatory": True, "meta": {"content_length": len(data)}}
        for name, data in outcome.files.items()
        if name.startswith("part-")
    ]
    again = tablehaul(
        "sql", tmp_path / "orders", "--for", "redshift", "--location", "s3://lake/o/", "--into", "dw.orders"
    )
    assert again.text == outcome.script


def test_parquet_has_the_very_types_of_the_table(write, tmp_path):
    outcome = write(*TYPED, "--out-format", "parquet").succeeded()
    stored = pq.read_schema(next(tmp_path.glob("orders/part-*")))
    assert [str(kind) for kind in stored.types] == [row[4] for row in TYPES]
    assert (outcome.types["c7"], outcome.types["c10"]) == ("VARCHAR(16)", "VARCHAR(64)")
    assert "MANIFEST\nFORMAT AS PARQUET;" in outcome.script
    assert parsed(outcome.script)


def test_any_text_reads_back_by_the_rules_of_copy(write):
    choose = random.Random(6)
    pieces = ["\\", "\t", "\n", "\r", '"', "'", "N", "|", " ", "é", "😀", "a"]
    rows = [
        [
            None if choose.random() < 0.1 else "".join(choose.choices(pieces, k=choose.randrange(6)))
            for _ in "ab"
        ]
        for _ in range(3000)
    ]
    rows = [row for row in rows if "\\N" not in row]
    outcome = write(
        "".join(json.dumps({"a": a, "b": b}) + "\n" for a, b in rows), name="in.jsonl"
    ).succeeded()
    assert read_as_copy(outcome.parts[0], outcome.script) == rows


@pytest.mark.parametrize(
    ("kind", "value", "phrase", "loss", "written"),
    [
        ("text", "ab\0cd", "NUL", "nul", "abcd"),
        ("text", "\\N", "--out-null", None, None),
        ("text", "é" * 32_768, "65,535", "truncate", "é" * 32_767),
        (
            "datetime2",
            "9999-12-31 23:59:59.9999999",
            "seventh",
            "time-precision",
            "9999-12-31 23:59:59.999999",
        ),
        (
            "datetime2",
            "1900-01-01 00:00:00.0000019",
            "seventh",
            "time-precision",
            "1900-01-01 00:00:00.000001",
        ),
        (
            "datetimeoffset(0)",
            "2020-01-01 01:30:00+05:30",
            "offset",
            "time-offset",
            "2019-12-31 20:00:00+00:00",
        ),
        ("varbinary", "0x", "empty", "empty-vs-null", "\\N"),
    ],
    ids=lambda value: str(value)[:16].replace("\0", ""),
)
def test_what_redshift_would_change_stops_the_export(write, kind, value, phrase, loss, written):
    arguments = [f"id,v\n1,\n2,{value}\n", "--type", f"v={kind}"]
    assert write(*arguments).failed('line 3, column "v"', phrase).files == {}
    if loss:
        outcome = write(*arguments, "--allow-loss", loss).succeeded()
        assert (outcome.parts, "Changed 1 value" in outcome.err) == ([f"1\t\\N\n2\t{written}\n"], True)
    else:
        assert "NULL AS '~'" in write(*arguments, "--out-null", "~").succeeded().script


@pytest.mark.parametrize(
    ("content", "options", "phrase", "code"),
    [
        ("Id,ID\n1,2\n", [], "but for its case", 1),
        ("é" * 64 + "\n1\n", [], "127 bytes", 1),
        (",".join(f"c{n}" for n in range(1601)) + "\n", [], "at most 1600", 1),
        (",".join(f"c{n}" for n in range(70)) + "\n" + ",".join(["x" * 60_000] * 70), [], "4.0 MB", 1),
        ("a\n1\n", ["--out-delimiter", "||"], "one ASCII", 2),
        ("a\n1\n", ["--out-format", "postgres"], "cannot read", 2),
        ("a\n1\n", ["--copy-options", "REMOVEQUOTES"], "the files decide", 2),
        ("a\n1\n", ["--maxerror", "5"], "every row", 2),
        ("a\n1\n", ["--out-format", "parquet", "--region", "x"], "PARQUET and REGION", 2),
    ],
    ids=lambda value: str(value)[:16],
)
def test_limits(write, content, options, phrase, code):
    assert write(content, *options).failed(phrase, code=code).files == {}


def test_parts_are_even_and_a_multiple_of_the_slices(write, tmp_path, postgres, table):
    outcome = write("n\n" + "".join(f"{n}\n" for n in range(100_003)), "--slices", 4).succeeded()
    assert [part.count("\n") for part in outcome.parts] == [25_001] * 3 + [25_000]
    sqlite3.connect(tmp_path / "db").executescript(
        f"CREATE TABLE {table} (n); INSERT INTO {table} VALUES (1), (2), (3), (4), (5), (6)"
    )
    postgres.sql(f"CREATE TABLE {table} AS SELECT generate_series(1, 6) n")
    for source in [f"sqlite:{tmp_path}/db", postgres.url()]:
        tablehaul(
            "copy",
            source,
            tmp_path / "orders",
            "--table",
            table,
            "--for",
            "redshift",
            "--slices",
            3,
            "--mode",
            "replace",
        ).succeeded()
        assert [
            part["rows"] for part in json.loads((tmp_path / "orders/_manifest.json").read_text())["parts"]
        ] == [2, 2, 2]


def test_append_and_replace_keep_the_manifest_true(write, convert, tmp_path):
    write("a\n1\n").succeeded()
    outcome = write("a\nlonger than sixteen\n", "--mode", "append").succeeded()
    assert (len(json.loads(outcome.files["_redshift.manifest"])["entries"]), outcome.types) == (
        2,
        {"a": "VARCHAR(32)"},
    )
    convert("a\n1\n", "--mode", "replace", to="orders/").succeeded()
    assert [name for name in files_in(tmp_path / "orders") if name.startswith("_")] == ["_manifest.json"]


def test_sql_checks_a_dataset_that_was_written_for_no_one(convert, tmp_path):
    convert("a,b\n1.5,\n", to="plain/").succeeded()
    script = tablehaul("sql", tmp_path / "plain", "--for", "redshift").text
    assert (
        "FROM 's3://BUCKET/plain/part-'\nIAM_ROLE default\nFORMAT AS CSV\nDELIMITER ','\nGZIP\nIGNOREHEADER 1\nNULL AS ''"
        in script
    )
    assert '"a" DECIMAL(18,1)' in script
    assert parsed(script)
    for value, phrase in [('""', "empty"), ("a\0b", "Write the files again")]:
        convert(f"a,b\n1,{value}\n", "--mode", "replace", to="plain/").succeeded()
        tablehaul("sql", tmp_path / "plain", "--for", "redshift", "--allow-loss", "nul").failed(phrase)
