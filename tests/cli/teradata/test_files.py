"""Teradata's export files."""

import json
import random
import struct
from decimal import Decimal

import pytest

from tests.support.program import tablehaul
from tests.support.reading import parse_csv
from tests.support.teradata import day, integer, number, record, varying

from ..loading.conftest import db, sql_server, t, target_in  # noqa: F401

SHOW_TABLE = """ *** Text of DDL statement returned.
---------------------------------------------------------------------------
CREATE MULTISET TABLE dw.stock ,NO FALLBACK ,
     NO BEFORE JOURNAL,
     CHECKSUM = DEFAULT,
     DEFAULT MERGEBLOCKRATIO,
     MAP = TD_MAP1
     (
      id INTEGER TITLE 'Item, no.' NOT NULL,
      "unit cost" DECIMAL(9,2) DEFAULT 0.00 COMPRESS (0.00 ,1.00 ),
      code CHAR(2) CHARACTER SET UNICODE NOT CASESPECIFIC,
      note VARCHAR(20) CHARACTER SET LATIN NOT CASESPECIFIC,
      sold DATE FORMAT 'YY/MM/DD',
CHECK ( id >= 0 ))
UNIQUE PRIMARY INDEX ( id )
PARTITION BY RANGE_N(sold BETWEEN DATE '2000-01-01' AND DATE '2030-12-31' EACH INTERVAL '1' MONTH );
"""
ROWS = [
    [
        (integer(10, 4), False),
        (integer(-25, 4), False),
        (b"Q     ", False),
        (varying("é\n".encode()), False),
        (day("1899-12-31"), False),
    ],
    [(integer(2, 4), False), (bytes(4), True), (b" " * 6, True), (varying(b""), False), (bytes(4), True)],
]
STOCK = 'id,unit cost,code,note,sold\n10,-0.25,Q ,"é\n",1899-12-31\n2,,,"",\n'


@pytest.fixture
def read(convert, tmp_path):
    def run(data, schema, *options):
        (tmp_path / "schema.sql").write_text(schema, newline="")
        return convert(data, "--in-format", "teradata", "--schema", "schema.sql", *options, name="in.dat")

    return run


def sample(samples):
    return [
        samples / "teradata/all_types.dat",
        "--in-format",
        "teradata",
        "--schema",
        samples / "teradata/all_types.schema.sql",
    ]


def test_the_public_sample_gives_the_listed_values(samples):
    source, *options = sample(samples)
    expected = [
        json.loads(line, parse_float=Decimal)
        for line in (samples / "teradata/all_types.values.jsonl").read_text().splitlines()
    ]
    for row in expected:
        row |= {name: Decimal(row[name]) for name in ["amount", "pi"]}
    assert [
        json.loads(line, parse_float=Decimal)
        for line in tablehaul("copy", source, "-", *options, "--out-format", "jsonl").text.splitlines()
    ] == expected


def test_the_public_sample_loads(samples, t):  # noqa: F811
    source, *options = sample(samples)
    tablehaul(*t.arguments(source, [*options, "--allow-loss", "time-offset"])).succeeded()
    header, *rows = parse_csv(tablehaul("copy", source, "-", *options).text)
    kept = [index for index, name in enumerate(header) if name != "local_time"]
    assert sorted([row[i] for i in kept] for row in parse_csv(t.export())[1:]) == sorted(
        [row[i] for i in kept] for row in rows
    )


@pytest.mark.parametrize("framing", ["fastload", "binary", "fastload4", "binary4", "unformat", "text"])
@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_each_framing(read, framing, end):
    data = b"".join(record(row, framing, end=end) for row in ROWS)
    assert (
        read(
            data, SHOW_TABLE.replace("\n", end.decode()[0]), "--in-framing", framing, "--in-indicators", "yes"
        ).text
        == STOCK
    )


def test_record_mode_cannot_tell_null_from_zero_and_says_so(read):
    outcome = read(
        b"".join(record(row, indicators=False) for row in ROWS), SHOW_TABLE, "--in-indicators", "no"
    )
    assert outcome.text.endswith('\n2,0.00,  ,"",\n')
    assert "zero or blanks" in outcome.err


@pytest.mark.parametrize("end", [b"\n", b"\r", b"\r\n"])
def test_a_length_of_ten_is_no_line_break(read, end):
    data = record([(b"123456789", False)], end=end) * 3
    assert data[:2] == b"\n\0"
    assert read(data, "c CHAR(9)", "--in-encoding", "ASCII").text == "c\n" + "123456789\n" * 3


@pytest.mark.parametrize(
    ("kind", "data", "text"),
    [
        ("BYTEINT", b"\x80", "-128"),
        ("REAL", struct.pack("<d", 0.1), "0.1"),
        ("DECIMAL", integer(-99_999, 4), "-99999"),
        ("DECIMAL(2,1)", b"\x9d", "-9.9"),
        ("DECIMAL(4,4)", integer(1, 2), "0.0001"),
        ("DECIMAL(18,0)", integer(10**18 - 1, 8), "9" * 18),
        ("DECIMAL(38,2)", integer(1 - 10**38, 16), "-" + "9" * 36 + ".99"),
        ("NUMBER(20,3)", number(-12_345, 3), "-12.345"),
        ("NUMBER(*,2)", number(5, -3), "5000.00"),
        ("NUMBER(5)", b"\0", "0"),
        ("NUMBER", number(1 - 10**40, 42), "-0.00" + "9" * 40),
        ("NUMBER", number(-256, -2), "-25600"),
        ("BYTE(2)", b"\0\xff", "00ff"),
        ("CHAR(2) CHARACTER SET LATIN", "é  ".encode(), "é "),
        ("TIME", b"01:02:03.000004", "01:02:03.000004"),
        ("TIMESTAMP(1) WITH TIME ZONE", b"2020-01-01 01:30:00.5-06:30", "2020-01-01 01:30:00.5-06:30"),
        ("INTERVAL YEAR(4) TO MONTH", b"  -12-06", "-12-06"),
        ("INTERVAL SECOND(3,2)", b"   1.25", "1.25"),
        ("INTERVAL HOUR", b" 12", "12"),
        ("PERIOD(DATE)", varying(day("2005-02-03") + day("2006-02-04")), "('2005-02-03', '2006-02-04')"),
        (
            "PERIOD(TIMESTAMP(1))",
            varying(struct.pack("<IH4B", 1_500_000, 2005, 2, 3, 4, 5) * 2),
            "('2005-02-03 04:05:01.5', '2005-02-03 04:05:01.5')",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_type(read, kind, data, text):
    assert parse_csv(read(record([(data, False), (b"\7", False)]), f"v {kind}, after BYTEINT").text)[1] == [
        text,
        "7",
    ]


def test_numbers_keep_every_digit(read):
    choose = random.Random(5)
    numbers = [
        (choose.randrange(-(10**size), 10**size) or 1, choose.randrange(-40, 60))
        for size in range(1, 41)
        for _ in range(20)
    ]
    text = read(b"".join(record([(number(*pair), False)]) for pair in numbers), "v NUMBER").text
    assert [Decimal(line) for line in text.split()[1:]] == [
        Decimal(f"{digits}e{-scale}") for digits, scale in numbers
    ]


@pytest.mark.parametrize(
    ("name", "codec", "text", "width"),
    [("LATIN1252_0A", "cp1252", "€", 2), ("UTF16", "utf-16-le", "Ж", 4), ("KANJISJIS_0S", "cp932", "表", 4)],
)
def test_session_character_sets(read, name, codec, text, width):
    padded = (text + " " * 4).encode(codec)[:width]
    data = record([(padded, False), ("2024-02-29".encode(codec), False)])
    assert (
        read(
            data, "c CHAR(2) CHARACTER SET UNICODE, d DATE", "--in-encoding", name, "--in-date-form", "ansi"
        ).text
        == f"c,d\n{text} ,2024-02-29\n"
    )


GOOD = b"".join(record(row) for row in ROWS)


@pytest.mark.parametrize(
    ("data", "schema", "phrases"),
    [
        (GOOD * 3 + GOOD[:9], SHOW_TABLE, [f"record 7, byte offset {3 * len(GOOD)}", "cut short"]),
        (GOOD, SHOW_TABLE.replace("id INTEGER", "id BIGINT"), ["record 1, byte offset 0", "--schema"]),
        (GOOD, SHOW_TABLE.replace("DECIMAL(9,2)", "DATE"), ['column "unit cost"', "no value of type date"]),
        (
            b"".join(record(row, "binary") for row in ROWS),
            SHOW_TABLE,
            ["would fit with --in-framing binary."],
        ),
        (
            b"".join(record(row, indicators=False) for row in ROWS),
            SHOW_TABLE,
            ["would fit with --in-indicators no."],
        ),
        (record([(b"ab", False)]), "c CHAR(2)", ["--in-encoding iso-8859-1"]),
        (record([(b"\xff" * 8, False)]), "c CLOB", ["more than it can hold"]),
    ],
    ids=range(7),
)
def test_a_misfit_has_its_place_and_likely_cause(read, data, schema, phrases):
    read(data, schema).failed(*phrases)


@pytest.mark.parametrize("rows", [ROWS[:1], ROWS, ROWS * 500], ids=len)
@pytest.mark.parametrize(("made", "given"), [("fastload", "binary"), ("fastload4", "binary4")])
def test_a_framing_that_fits_only_the_first_record_is_corrected(read, rows, made, given):
    data = b"".join(record(row, made) for row in rows)
    read(data, SHOW_TABLE, "--in-framing", given).failed("record 2", f"would fit with --in-framing {made}.")


@pytest.mark.parametrize("framing", ["fastload", "binary"])
@pytest.mark.parametrize(("good", "remedy"), [(1, "Check that --schema"), (5, "damaged here")])
def test_damage_is_not_taken_for_another_framing(read, framing, good, remedy):
    data = record(ROWS[0], framing) * good + b"\x01\x00x\n"
    read(data, SHOW_TABLE, "--in-framing", framing).failed(f"record {good + 1}", remedy)


def test_delimited_text(read):
    assert read(b'1|-.25|"a||2024-02-29\n', SHOW_TABLE, "--in-framing", "vartext").text.endswith(
        '\n1,-0.25,"""a",,2024-02-29\n'
    )


def padded(rows, has_prefix, end=b"\n"):
    return b"".join((varying if has_prefix else bytes)(row.ljust(800)) + end for row in rows)


@pytest.mark.parametrize("has_prefix", [False, True])
@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_the_padded_export(read, has_prefix, end):
    def run(*rows, options=()):
        return read(
            padded(rows, has_prefix, end), "id INTEGER, v VARCHAR(900)", "--in-framing", "padded", *options
        )

    assert run(b"  1|a\nb", b"2|").text == 'id,v\n1,"a\nb"\n2,\n'
    run(b"1|a", b"").failed("record 2", "NULL")
    for length in [800, 400]:
        long = b"2|" + b"x" * (length - 2)
        run(b"1|a", long).failed("record 2", f"all {length} characters")
        assert "probably cut" in run(b"1|a", long, options=["--allow-loss", "truncate"]).succeeded().err
    read(padded([b"1|a"] * 2, has_prefix, end)[:-9], "id INT, v VARCHAR(9)", "--in-framing", "padded").failed(
        "record 2", "cut short"
    )
