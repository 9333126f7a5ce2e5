"""Every type, as we read it and as two independent clients read it from the same scripted server."""

import random
import re
import struct
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.support import tds_tokens as tokens
from tests.support import tds_types as t
from tests.support.program import tablehaul
from tests.support.reading import files_in, parse_csv, read_dataset
from tests.support.tds_server import TdsServer

from .other_clients import read_by_freetds, read_by_tedious

AWKWARD = ["", "N", "\\N", "NULL", "D:\\x\\", "a\tb\r\nc", '5" nail, ok', "trailing  "]
LONG = "é😀x" * 23_334

# Each case is a type, how other clients' values compare with its text, and values as we spell them.
CASES = {
    "bit": (t.BIT, "exact", ["1", "0"]),
    "tinyint": (t.TINYINT, "exact", ["0", "255"]),
    "smallint": (t.SMALLINT, "exact", ["-32768", "32767"]),
    "int": (t.INT, "exact", ["-2147483648", "0", "2147483647"]),
    "bigint": (t.BIGINT, "exact", ["-9223372036854775808", "9223372036854775807", "100000000"]),
    "real": (t.REAL, "real", ["2.15", "-3.4028235e+38", "1.1754944e-38"]),
    "float": (
        t.FLOAT,
        "float",
        ["0.30000000000000004", "2.15", "100000", "-1.7976931348623157e+308", "1e-07"],
    ),
    "smallmoney": (t.SMALLMONEY, "exact", ["-214748.3648", "214748.3647", "0.0000"]),
    "money": (t.MONEY, "exact", ["922337203685477.5807", "-922337203685477.5808", "-0.2500"]),
    "decimal(38,10)": (
        t.decimal(38, 10),
        "exact",
        ["9" * 28 + "." + "9" * 10, "-0.2500000000", "0.0000000000"],
    ),
    "decimal(38,38)": (t.decimal(38, 38), "exact", ["-0." + "9" * 38, "0." + "0" * 37 + "1"]),
    "decimal(28,0)": (t.decimal(28, 0), "exact", ["-" + "9" * 28, "7"]),
    "numeric(19,7)": (t.decimal(19, 7, 0x6C), "exact", ["999999999999.9999999", "-12.0000001"]),
    "decimal(9,2)": (t.decimal(9, 2), "exact", ["123456.78", "-0.25", "9999999.99"]),
    "date": (t.DATE, "moment", ["0001-01-01", "1900-03-01", "2024-02-29", "9999-12-31"]),
    "time(0)": (t.time(0), "moment", ["00:00:00", "23:59:59"]),
    "time(4)": (t.time(4), "moment", ["13:05:09.0010"]),
    "time(7)": (t.time(7), "moment", ["23:59:59.9999999"]),
    "smalldatetime": (t.SMALLDATETIME, "moment", ["1900-01-01 00:00:00", "2079-06-06 23:59:00"]),
    "datetime": (
        t.DATETIME,
        "moment",
        ["1753-01-01 00:00:00.003", "2024-02-29 13:05:09.007", "9999-12-31 23:59:59.997"],
    ),
    "datetime2(2)": (t.datetime2(2), "moment", ["1969-12-31 23:59:59.99"]),
    "datetime2(7)": (
        t.datetime2(7),
        "moment",
        ["0001-01-01 00:00:00.0000000", "9999-12-31 23:59:59.9999999"],
    ),
    "datetimeoffset(0)": (
        t.datetimeoffset(0),
        "moment",
        ["2020-01-01 01:30:00+05:30", "2019-12-31 23:45:00-00:30"],
    ),
    "datetimeoffset(7)": (t.datetimeoffset(7), "moment", ["9999-12-31 23:59:59.9999999+14:00"]),
    "uniqueidentifier": (t.GUID, "hex", ["00112233-4455-6677-8899-aabbccddeeff"]),
    "binary(3)": (t.varbinary(3, 0xAD), "hex", ["00ff10"]),
    "varbinary(200)": (t.varbinary(200), "hex", ["", bytes(range(56, 256)).hex()]),
    "varbinary(max)": (t.varbinary(None), "hex", ["", "00ab" * 9000]),
    "image": (t.IMAGE, "hex", ["ffd8" * 5000]),
    "hierarchyid": (t.HIERARCHYID, "hex", ["5ac0"]),
    "char(4)": (t.varchar(4, type_id=0xAF), "text", ["é   "]),
    "varchar(50)": (t.varchar(50), "text", [*AWKWARD, "€"]),
    "varchar(10)": (t.varchar(10, "cp1251"), "text", ["Ж"]),
    "varchar(11)": (t.varchar(11, "cp932"), "text", ["表", "a表\\ｱ"]),
    "varchar(12)": (t.varchar(12, "utf-8"), "text", ["é😀"]),
    "varchar(max)": (t.varchar(None, "cp932"), "text", ["", "a表" * 9000]),
    "text": (t.TEXT, "text", ["€" * 9000]),
    "nchar(3)": (t.nvarchar(3, 0xEF), "text", ["表  "]),
    "nvarchar(50)": (t.nvarchar(50), "text", [*AWKWARD, "😀", "a\0b", "\ufeffx"]),
    "nvarchar(max)": (t.nvarchar(None), "text", ["", LONG, LONG + "y"]),
    "ntext": (t.NTEXT, "text", [LONG]),
    "xml": (t.XML, "text", ['<a b="é">😀</a>']),
}
FIXED = [
    "bit",
    "tinyint",
    "smallint",
    "int",
    "bigint",
    "real",
    "float",
    "smallmoney",
    "money",
    "smalldatetime",
    "datetime",
]
FORMS = {name: (kind, how, [*values, None]) for name, (kind, how, values) in CASES.items()}
FORMS |= {f"{name} not null": (t.not_null(CASES[name][0]), *CASES[name][1:]) for name in FIXED}
FORMS |= {"typed xml": (t.TYPED_XML, "text", ["<a/>", None])}
FORMS |= {
    f"sql_variant of {name}": (t.variant(kind), how, [*values, None])
    for name, (kind, how, values) in CASES.items()
    if kind.in_variant
}


def serve(kind, values, **options):
    columns = {"n": t.INT, "v": kind}
    rows = [[str(n), value] for n, value in enumerate(values)]
    return TdsServer(tokens.result(columns, rows), **options)


def read_by_us(server, *options):
    return [
        row[1]
        for row in parse_csv(tablehaul("copy", server.url(), "-", "--query", "select", *options).text)[1:]
    ]


@pytest.mark.parametrize("name", FORMS)
def test_values_arrive_as_written(name):
    kind, _, values = FORMS[name]
    with serve(kind, values, largest_packet=512) as server:
        assert read_by_us(server) == values


def as_utc(text):
    """To the microsecond, with the seventh digit beside it."""
    text = text if text[4] == "-" else f"1900-01-01 {text}"
    moment = datetime.fromisoformat(text)
    seventh = text[26] if text[19:20] == "." and text[20:27].isdigit() and len(text) > 26 else "0"
    return (moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment), seventh


def same_as_tedious(how, ours, theirs):
    if ours is None or theirs is None or how == "text":
        return ours == theirs
    if how == "hex":
        return ours == theirs.lower()
    if how == "moment":
        moment, seventh = as_utc(ours if ours[4] == "-" else f"1970-01-01 {ours}")
        ticks_below_ms = moment.microsecond % 1000 * 10 + int(seventh)
        return (theirs["utc"], round(theirs["below_ms"] * 1e7)) == (
            f"{moment.isoformat('T', 'milliseconds')}Z",
            ticks_below_ms,
        )
    # It holds decimals in doubles; FreeTDS checks their every digit.
    return float(ours) == pytest.approx(float(theirs), rel=1e-7 if how == "real" else 1e-15, abs=0)


def test_tedious_reads_the_same_values():
    depth = max(len(values) for _, _, values in FORMS.values())
    rows = [[values[index % len(values)] for _, _, values in FORMS.values()] for index in range(depth)]
    with TdsServer(tokens.result({name: kind for name, (kind, _, _) in FORMS.items()}, rows)) as server:
        ours = parse_csv(tablehaul("copy", server.url(), "-", "--query", "select").text)[1:]
        theirs = read_by_tedious(server)
    assert ours == rows
    different = [
        (name, str(our)[:40], str(their)[:40])
        for our_row, their_row in zip(ours, theirs, strict=True)
        for (name, (_, how, _)), our, their in zip(FORMS.items(), our_row, their_row, strict=True)
        # tedious looks for a variant's collation after its length; [MS-TDS] 2.2.5.5.4 and FreeTDS have it before.
        if not same_as_tedious(how, our, their)
        and not (re.match("sql_variant of (var)?char", name) and not our.isascii())
    ]
    assert different == []


def same_as_freetds(how, ours, theirs):
    if ours is None or how == "text":
        return theirs == ("NULL" if ours is None else ours)
    if how == "hex":
        return ours == theirs.lower()
    if how == "moment":
        # It shows the local time without its offset; tedious checks the time in UTC.
        month, day, year, clock, fraction, half = re.fullmatch(
            r"(\w+) +(\d+) (\d+) (.{8}):(\d*)(.M)", theirs
        ).groups()
        moment = datetime.strptime(f"{year:0>4} {month} {day} {clock} {half}", "%Y %b %d %I:%M:%S %p")
        return as_utc(re.sub(r"[+-]\d\d:\d\d$", "", ours)) == as_utc(f"{moment}.{fraction or 0}")
    if how == "exact":
        return Decimal(ours) == Decimal(theirs)
    code = "f" if how == "real" else "d"
    return struct.pack(code, float(ours)) == struct.pack(code, float(theirs))


@pytest.mark.parametrize("name", [name for name in FORMS if name != "hierarchyid"])
def test_freetds_reads_the_same_values(name, tmp_path):
    """Its tsql prints no CLR type, and stops at a NUL. tedious covers both."""
    kind, how, values = FORMS[name]
    values = [value for value in values if "\0" not in (value or "")]
    with serve(kind, values) as server:
        pairs = zip(read_by_us(server), read_by_freetds(server, tmp_path), strict=True)
    assert [
        (str(our)[:50], str(their)[:50]) for our, their in pairs if not same_as_freetds(how, our, their)
    ] == []


def test_the_manifest_names_each_type(tmp_path):
    with TdsServer(tokens.result({name: kind for name, (kind, _, _) in CASES.items()}, [])) as server:
        tablehaul("copy", server.url(), f"{tmp_path}/", "--query", "select").succeeded()
    schema = read_dataset(files_in(tmp_path))[0]["schema"]
    assert [field["source_type"] for field in schema] == list(CASES)
    types = {field["name"]: field["type"] for field in schema}
    wanted = {
        "money": "decimal(19,4)",
        "datetime": "timestamp(3)",
        "nvarchar(50)": "string(50)",
        "hierarchyid": "binary",
    }
    assert wanted.items() <= types.items()


@pytest.mark.parametrize("codec", [codec for codec in t.COLLATIONS if codec != "utf-8"])
def test_every_character_of_a_code_page_matches_pythons_codec(codec):
    sequences = [bytes([first]) for first in range(32, 256)]
    sequences += [bytes([first, second]) for first in range(0x81, 0xFF) for second in range(0x40, 0xFF)]
    characters = {
        data: text
        for data in sequences
        if len(text := data.decode(codec, "replace")) == 1 and text != "\ufffd"
    }
    # Vendors disagree on private characters, and Python fills Big5's private area with kana.
    characters = {
        data: text
        for data, text in characters.items()
        if not "\ue000" <= text <= "\uf8ff" and not (codec == "cp950" and b"\xc6\xa1" <= data <= b"\xc8\xfe")
    }
    with serve(t.varchar(2, codec), list(characters)) as server:
        read = dict(zip(characters, read_by_us(server), strict=True))
    assert {data: text for data, text in read.items() if text != characters[data]} == {}


def test_gaps_in_a_code_page_read_as_windows_reads_them():
    with serve(t.varchar(9), [b"\x81\x8d\x8f\x90\x9d"]) as server:
        assert read_by_us(server) == ["\x81\x8d\x8f\x90\x9d"]


@pytest.mark.parametrize(
    ("kind", "values", "repaired"),
    [
        (t.nvarchar(9), ["ok", "a\ud83d", "\ude00b"], ["ok", "a\ufffd", "\ufffdb"]),
        (t.varchar(9, "utf-8"), ["ok", b"a\xc3", b"\xa9b"], ["ok", "a\ufffd", "\ufffdb"]),
        (t.varchar(9, "cp932"), ["ok", b"a\x95", b"\x95\x20"], ["ok", "a\ufffd", "\ufffd "]),
    ],
)
def test_half_a_character_stops_the_run_unless_allowed(kind, values, repaired):
    with serve(kind, values) as server:
        arguments = ["copy", server.url(), "-", "--query", "select"]
        tablehaul(*arguments).failed('row 2, column "v"', "--allow-loss characters")
        assert read_by_us(server, "--allow-loss", "characters") == repaired
        assert "Changed 2 values" in tablehaul(*arguments, "--allow-loss", "characters", "--quiet").err


def test_an_unknown_collation_passes_only_ascii():
    unknown = t.varchar(9).info[:3] + bytes.fromhex("ff03d00000")
    kind = t.SqlType(unknown, t.varchar(9).payload, t.varchar(9).frame, b"\xff\xff")
    with serve(kind, ["plain", "é"]) as server:
        tablehaul("copy", server.url(), "-", "--query", "select").failed("row 2", "code page")


@pytest.mark.parametrize("seed", range(4))
def test_random_tables_survive_any_packet_size_and_thread_count(seed):
    generator = random.Random(seed)
    names = generator.choices(list(FORMS), k=generator.randrange(1, 60))
    short = [[v for v in FORMS[name][2] if v is None or len(v) < 500] for name in names]
    rows = [[generator.choice(values) for values in short] for _ in range(100_000 // len(names))]
    columns = {f"c{index}": FORMS[name][0] for index, name in enumerate(names)}
    with TdsServer(tokens.result(columns, rows), largest_packet=generator.randrange(512, 32768)) as server:
        written = tablehaul("copy", server.url(), "-", "--query", "select", "--threads", seed + 1).text
    assert parse_csv(written) == [list(columns), *rows]
