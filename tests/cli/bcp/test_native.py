"""Native files, held to bytes that Python makes from the documented layout, and to freebcp's."""

import random
import subprocess

import pytest

from tests.support import tds_types as t
from tests.support.program import tablehaul
from tests.support.reading import parse_csv
from tests.support.tds_load_server import Column
from tests.support.tds_server import PASSWORD, USER

from ..other_clients import freetds_environment
from .conftest import table_server


def decimal(text):
    return bytes([38, 10, not text.startswith("-")]) + abs(int(text.replace(".", ""))).to_bytes(16, "little")


# A type, how the server sends it, its prefix, a value, and that value's bytes if they are not the server's.
TYPES = [
    ("bit", t.BIT, 1, "1", None),
    ("tinyint", t.TINYINT, 1, "255", None),
    ("smallint", t.SMALLINT, 1, "-32768", None),
    ("int", t.INT, 1, "-2147483648", None),
    ("bigint", t.BIGINT, 1, "9223372036854775807", None),
    ("real", t.REAL, 1, "2.15", None),
    ("float", t.FLOAT, 1, "0.30000000000000004", None),
    ("smallmoney", t.SMALLMONEY, 1, "-214748.3648", None),
    ("money", t.MONEY, 1, "922337203685477.5807", None),
    ("smalldatetime", t.SMALLDATETIME, 1, "2079-06-06 23:59:00", None),
    ("datetime", t.DATETIME, 1, "2024-02-29 13:05:09.997", None),
    ("decimal(38,10)", t.decimal(38, 10), 1, "-0.2500000000", decimal),
    ("uniqueidentifier", t.GUID, 1, "00112233-4455-6677-8899-aabbccddeeff", None),
    ("varchar(9)", t.varchar(9), 2, "a\tb ", None),
    ("nvarchar(9)", t.nvarchar(9), 2, "é😀", None),
    ("varbinary(9)", t.varbinary(9), 2, "00ff", None),
    ("date", t.DATE, 1, "9999-12-31", None),
    ("time(3)", t.time(3), 1, "23:59:59.999", t.time(7).payload),
    ("datetime2(0)", t.datetime2(0), 1, "0001-01-01 00:00:01", t.datetime2(7).payload),
    (
        "datetimeoffset(2)",
        t.datetimeoffset(2),
        1,
        "2020-01-01 01:30:00.25+05:30",
        t.datetimeoffset(7).payload,
    ),
    ("text", t.TEXT, 4, "old", None),
    ("ntext", t.NTEXT, 4, "", None),
    ("image", t.IMAGE, 4, "ffd8", None),
    ("nvarchar(max)", t.nvarchar(None), 8, "é" * 70_000, None),
    ("varbinary(max)", t.varbinary(None), 8, "", None),
    ("xml", t.XML, 8, "<a/>", None),
    ("hierarchyid", t.HIERARCHYID, 8, "5ac0", None),
    ("sql_variant", t.variant(t.nvarchar(4000)), 8, "v", None),
]
COMMON = 16  # FreeTDS has layouts of its own for the types after these


def native(types):
    payloads = [(prefix, (own or kind.payload)(value)) for _, kind, prefix, value, own in types]
    return b"".join(t.counted(data, prefix) for prefix, data in payloads) + b"".join(
        b"\xff" * prefix for prefix, _ in payloads
    )


def server_of(types, has_nulls=True):
    columns = [Column(f"c{n}", row[0], row[1]) for n, row in enumerate(types)]
    return table_server(columns, [[row[3] for row in types]] + [[None] * len(types)] * has_nulls)


SCHEMA = ", ".join(f"c{n} {row[0]}" for n, row in enumerate(TYPES))
VALUES = [[row[3] for row in TYPES], [None] * len(TYPES)]


def test_every_type_goes_out_and_in(bcp, tmp_path):
    with server_of(TYPES) as server:
        assert "\n2 rows copied.\n" in bcp(server, "t", "out", "t.bcp", "-n").text
        assert (tmp_path / "t.bcp").read_bytes() == native(TYPES)
        bcp(server, "t", "in", "t.bcp", "-n", "-k").succeeded()
    with server_of(TYPES) as direct:
        options = ["--query", "SELECT * FROM [t]", "--into", "t", "--mode", "append"]
        tablehaul("copy", direct.url(), direct.url(), *options).succeeded()
    for ours, theirs in zip(server.loads[0].rows, direct.loads[0].rows, strict=True):
        assert ours == theirs[: len(TYPES)]  # a stage has one more column


@pytest.mark.parametrize(
    "flags",
    [["-n"], ["-N"], ["-n", "-x"], ["-N", "-x"], ["-w", "-t", "<|>"], ["-c", "-t", "<|>", "-x"]],
    ids=str,
)
def test_a_generated_format_file_reads_the_data_without_a_server(bcp, tmp_path, flags):
    with server_of(TYPES) as server:
        bcp(server, "t", "format", "nul", "-f", "t.fmt", *flags).succeeded()
        bcp(server, "t", "out", "t.bcp", *flags[: len(flags) - ("-x" in flags)]).succeeded()
        bcp(server, "t", "out", "again.bcp", "-f", "t.fmt").succeeded()
    assert (tmp_path / "again.bcp").read_bytes() == (tmp_path / "t.bcp").read_bytes()
    read = tablehaul(
        "copy",
        "t.bcp",
        "-",
        "--format-file",
        "t.fmt",
        *["--schema", SCHEMA] * ("-x" not in flags),
        cwd=tmp_path,
    )
    assert parse_csv(read.text)[1:] == VALUES


def test_a_schema_alone_converts_both_ways(convert, tmp_path):
    text = convert(native(TYPES), "--in-format", "bcp-native", "--schema", SCHEMA, name="t.bcp").text
    assert parse_csv(text)[1:] == VALUES
    assert convert(text, "--out-format", "bcp-native", "--schema", SCHEMA).succeeded().out == native(TYPES)
    convert(text, "--out-format", "bcp-native", "--schema", SCHEMA, to="set/").succeeded()
    assert tablehaul("copy", tmp_path / "set", "-").text == text


def test_not_null_has_no_prefix_and_null_is_not_empty(convert):
    data = b"\x07\0\0\0" + b"\xff\xff" + b"\x08\0\0\0" + b"\0\0"
    for schema in [
        "id int NOT NULL, v varchar(5)",
        "CREATE TABLE t (id int, v varchar(5), CONSTRAINT k PRIMARY KEY (id))",
    ]:
        assert convert(data, "--in-format", "bcp-native", "--schema", schema).text == 'id,v\n7,\n8,""\n'
    convert("id,v\n,a\n", "--out-format", "bcp-native", "--schema", "id int NOT NULL, v text").failed(
        "no prefix"
    )


def test_long_xml_comes_in_chunks(convert):
    data = (
        b"\xfe"
        + b"\xff" * 7
        + t.counted(b"<\0a", 4)
        + t.counted(b"\0/\0>\0", 4)
        + bytes(4)
        + t.counted(t.utf16("<b/>"), 8)
    )
    assert convert(data, "--in-format", "bcp-native", "--schema", "x xml").text == "x\n<a/>\n<b/>\n"


@pytest.mark.parametrize(
    ("data", "schema", "phrases"),
    [
        (b"\x04\1\0\0\0\x04\1\0", "a int", ["record 2, byte offset 5", "cut short"]),
        (b"\x04\1\0\0\0\x08" + bytes(8), "a int", ["record 2, byte offset 5", "SQLINT takes 4", "NOT NULL"]),
        (b"\xfd" + b"\x7f" * 7, "a varchar(max)", ["record 1, byte offset 0", "its limit is"]),
        (b"\x03\xff\xff\xff", "a date", ["record 1, byte offset 0", 'column "a"', "impossible"]),
        (b"\x01\0\xe9", "a varchar(3)", ["record 1", "--in-encoding"]),
        (b"\x01\0a", "a nvarchar(3)", ["odd number"]),
    ],
)
def test_bad_records_are_placed(convert, data, schema, phrases):
    convert(data, "--in-format", "bcp-native", "--schema", schema).failed(*phrases)


def test_damaged_files_fail_cleanly_or_read(convert):
    choose, types = random.Random(7), [row for row in TYPES if len(row[3]) < 99]
    schema = ", ".join(f"c{n} {row[0]}" for n, row in enumerate(types))
    for _ in range(60):
        data = bytearray(native(types))
        data[choose.randrange(len(data))] = choose.choice([0, 1, 127, 254, 255])
        outcome = convert(bytes(data), "--in-format", "bcp-native", "--schema", schema)
        assert outcome.code == 0 or (outcome.code == 1 and "byte offset" in outcome.err), outcome.err


@pytest.mark.parametrize("flags", [["-n"], ["-c", "-t", "<|>"]], ids=str)
def test_files_pass_both_ways_with_freebcp(bcp, tmp_path, flags):
    # In text, FreeTDS writes floats and money with digits of its own choice. Its native NULLs and decimals are not Microsoft's.
    types = [row for row in TYPES[:COMMON] if "-n" in flags or row[0] not in ("real", "money", "smallmoney")]
    types = [
        (*row[:3], row[3].rstrip(), None)
        for row in types
        if "-c" in flags or not row[0].startswith(("nvarchar", "decimal"))
    ]

    def freebcp(direction, file):
        login = ["-S", f"127.0.0.1:{server.port}", "-U", USER, "-P", PASSWORD]
        subprocess.run(
            ["freebcp", "t", direction, file, *flags, *login],
            env=freetds_environment(tmp_path),
            cwd=tmp_path,
            check=True,
            timeout=20,
        )

    with server_of(types, has_nulls="-c" in flags) as server:
        server.replies["select * from t"] = server.replies["SELECT * FROM ["]
        server.replies = {"FMTONLY ON": server.replies["WHERE (1 = 0)"]} | server.replies
        freebcp("out", "theirs")
        bcp(server, "t", "out", "ours", *flags).succeeded()
        for file in ["ours", "theirs"]:
            bcp(server, "t", "in", file, *flags, "-k").succeeded()
        for file in ["ours", "theirs"]:
            freebcp("in", file)
        ours, theirs = server.loads[:2], server.loads[2:]
    assert len(ours[0].rows) == len(theirs[0].rows) == (1 if "-n" in flags else 2)
    assert (ours[0].rows, theirs[0].rows) == (ours[1].rows, theirs[1].rows)


def test_a_short_float_is_a_real(convert):
    assert (
        convert(b"\x04\0\0\xc0\x3f", "--in-format", "bcp-native", "--schema", "a float(24)").text
        == "a\n1.5\n"
    )
