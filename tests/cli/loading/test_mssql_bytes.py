"""Our bulk-load bytes for every type, beside those of tedious and FreeTDS, and of Python's own arithmetic."""

import json
import re
from datetime import UTC, datetime

import pytest

from tests.support import tds_types as t
from tests.support.program import tablehaul
from tests.support.tds_load_server import COLLATIONS, Column, LoadServer, Table

from ..other_clients import load_by_freetds, load_by_tedious
from ..test_mssql_types import CASES

CODECS = {"varchar(10)": "cp1251", "varchar(11)": "cp932", "varchar(12)": "utf-8", "varchar(max)": "cp932"}
TEDIOUS_TYPES = "Bit TinyInt SmallInt Int BigInt Real Float SmallMoney Money Decimal Numeric Date Time SmallDateTime DateTime DateTime2 DateTimeOffset UniqueIdentifier Binary VarBinary Image Char VarChar Text NChar NVarChar NText".split()


def serve(name):
    collation = next(key for key, codec in COLLATIONS.items() if codec == CODECS.get(name, "cp1252"))
    return LoadServer(tables={"t": Table([Column("v", name, CASES[name][0], collation)])})


def load(server, folder, values, *options):
    (folder / "in.jsonl").write_text("".join(json.dumps({"v": value}) + "\n" for value in values))
    return tablehaul("copy", folder / "in.jsonl", server.url(), "--into", "t", *options)


def sent(server):
    return [value for (value,) in server.loads[-1].rows]


def unchunked(value):
    """[MS-TDS] 2.2.5.2.3 lets a sender announce a long value's length or not, and cut it anywhere."""
    at, data = 8, b""
    while size := int.from_bytes(value[at : at + 4], "little"):
        data, at = data + value[at + 4 : at + 4 + size], at + 4 + size
    return None if value == b"\xff" * 8 else data


def comparable(kind, value):
    """Less the differences that [MS-TDS] allows."""
    if kind[0] in (0x6A, 0x6C):
        # 2.2.5.5.1.6 allows 4, 8, 12 or 16 bytes of magnitude. We always send 16.
        return value[1:].rstrip(b"\0")
    if kind[0] in (0x22, 0x23, 0x63):
        # 2.2.6.1: the text pointer and timestamp of a bulk load mean nothing.
        return value[:1] + value[25:]
    return unchunked(value) if kind[0] >= 0xA5 and kind[1:3] == b"\xff\xff" else value


@pytest.mark.parametrize("name", CASES)
def test_against_pythons_encoding(name, tmp_path):
    kind, _, values = CASES[name]
    with serve(name) as server:
        load(server, tmp_path, [*values, None]).succeeded()
    ours = server.loads[0].columns[0]["type"]
    assert [comparable(ours, value) for value in sent(server)] == [
        comparable(ours, kind.encode(value)) for value in [*values, None]
    ]
    assert server.loads[0].ending == b"\xfd" + bytes(12)
    # 2.2.6.1: xml goes as nvarchar(max), and CLR types as varbinary(max).
    expected = {"xml": t.nvarchar(None), "hierarchyid": t.varbinary(None)}.get(name, kind).info
    if ours[0] in (0x6A, 0x6C):
        expected = expected[:1] + b"\x11" + expected[2:]
    assert ours[:1] == expected[:1] if name.endswith(("text", "image")) else ours == expected


def for_tedious(how, text):
    if how != "moment":
        return (
            {"hex": text}
            if how == "hex" and "-" not in text
            else float(text)
            if how in ("real", "float")
            else text
        )
    whole = text if "-" in text[:5] else "1970-01-01 " + text
    moment = datetime.fromisoformat(whole)
    fraction = re.search(r"\.\d{3}(\d+)", text)
    return {
        "utc": moment.replace(tzinfo=moment.tzinfo or UTC).isoformat(timespec="milliseconds"),
        "below_ms": float(f"0.000{fraction[1]}") if fraction else 0,
    }


# tedious takes decimals as doubles, sends every offset as UTC, and all varchar in the database's collation.
FOR_TEDIOUS = {
    "money": ["1234567890.1234", "-0.2500"],
    "decimal(38,10)": ["-0.2500000000", "12345.0000000000"],
    "decimal(38,38)": [],
    "decimal(28,0)": ["-123456789012345", "7"],
    "numeric(19,7)": ["-12.0000001"],
    "datetimeoffset(0)": ["2020-01-01 01:30:00+00:00"],
    "datetimeoffset(7)": ["9999-12-31 23:59:59.9999999+00:00"],
    "bit": [1, 0],
    **dict.fromkeys([*CODECS, "xml", "hierarchyid"], []),
}


@pytest.mark.parametrize("name", [name for name in CASES if FOR_TEDIOUS.get(name, True)])
def test_against_tedious(name, tmp_path):
    _, how, values = CASES[name]
    values = FOR_TEDIOUS.get(name, values)
    base, *sizes = re.findall(r"\w+", name)
    numbers = [int(size) for size in sizes if size != "max"]
    options = dict(
        zip(
            ["precision", "scale"] if len(sizes) == 2 else ["scale" if "time" in base else "length"],
            numbers,
            strict=False,
        )
    )
    options |= {"length": 2**31 - (2 if base == "ntext" else 1)} if base in ("text", "ntext", "image") else {}
    with serve(name) as server:
        load(server, tmp_path, [*values, None]).succeeded()
        kind = next(kind for kind in TEDIOUS_TYPES if kind.lower() == base)
        given = [for_tedious(how, value) for value in values] + [None]
        load_by_tedious(server, [{"table": "[dbo].[t]", "type": kind, "options": options, "values": given}])
    ours, theirs = server.loads
    kind = ours.columns[0]["type"]
    assert [comparable(kind, value) for (value,) in ours.rows] == [
        comparable(kind, value) for (value,) in theirs.rows
    ]
    if kind[0] in (0x6A, 0x6C):
        theirs.columns[0]["type"] = kind[:2] + theirs.columns[0]["type"][2:]
    assert (ours.columns, ours.ending) == (theirs.columns, theirs.ending)


# FreeTDS reads an empty field as NULL, strips trailing spaces, takes the year 1 for 2001, and sends no CLR type.
def suits_freetds(value):
    return value and value == value.rstrip() and "\0" not in value and not value.startswith("0001-")


@pytest.mark.parametrize("name", [name for name in CASES if name != "hierarchyid"])
def test_against_freetds(name, tmp_path):
    values = list(filter(suits_freetds, CASES[name][2])) or [CASES[name][2][0].rstrip()]
    # It reads no offset from text, and sends every time at scale 7, whatever the column's.
    values = [value[:-6] for value in values] if "offset" in name else values
    name = re.sub(r"^(time|datetime2|datetimeoffset)\(\d\)", r"\1(7)", name)
    (tmp_path / "in.bcp").write_text("".join(value + "<r>" for value in [*values, ""]), newline="")
    with serve(name) as server:
        load(server, tmp_path, [*(value + "Z" * ("offset" in name) for value in values), None]).succeeded()
        load_by_freetds(server, "t", tmp_path / "in.bcp")
    ours, theirs = server.loads
    kind = ours.columns[0]["type"]
    assert [comparable(kind, value) for (value,) in ours.rows] == [
        comparable(kind, value) for (value,) in theirs.rows
    ]
    assert kind[0] == theirs.columns[0]["type"][0]


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, (kind, *_) in CASES.items()
        if kind.in_variant
        and name.startswith(("int", "float", "decimal(9", "date", "unique"))
        and name != "datetime"
    ],
)
def test_a_sql_variant_holds_each_value_in_its_own_type(name, tmp_path):
    kind, _, values = CASES[name]
    with LoadServer(tables={"t": Table([Column("v", "sql_variant")])}) as server:
        load(server, tmp_path, [*values, None], "--type", f"v={name}").succeeded()
    expected = [t.variant(kind).encode(value) for value in [*values, None]]
    assert [value[4:].rstrip(b"\0") for value in sent(server)] == [
        value[4:].rstrip(b"\0") for value in expected
    ]


@pytest.mark.parametrize(
    ("name", "value", "loss", "stored"),
    [
        (
            "datetime",
            "2024-01-01 08:00:00.123",
            None,
            (45290).to_bytes(4, "little") + (8 * 3600 * 300 + 37).to_bytes(4, "little"),
        ),
        ("datetime", "2024-01-01 23:59:59.999", "time-precision", "2024-01-02 00:00:00.000"),
        ("smalldatetime", "2024-01-01 10:00:30", "time-precision", "2024-01-01 10:01:00"),
        ("datetime2(2)", "2024-01-01 10:00:00.129", "time-precision", "2024-01-01 10:00:00.12"),
        ("varchar(50)", "é", None, b"\xe9"),
        ("varchar(50)", "Ж😀!", "characters", "??!"),
        ("varchar(11)", "表", None, b"\x95\x5c"),
        ("varchar(11)", "表" * 6, "truncate", "表" * 5),
        ("varchar(12)", "a" + "😀" * 3, "truncate", "a😀😀"),
        ("nchar(3)", "ab😀", "truncate", "ab"),
        ("binary(3)", "01020304", "truncate", "010203"),
    ],
)
def test_values_at_the_edge_of_a_type(name, value, loss, stored, tmp_path):
    with serve(name) as server:
        if loss:
            load(server, tmp_path, [value]).failed("line 1", 'column "v"', f"--allow-loss {loss}")
            assert server.loads == []
        load(server, tmp_path, [value], *(["--allow-loss", loss] if loss else [])).succeeded()
    assert sent(server) == [CASES[name][0].encode(stored)]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("datetime", "1752-12-31"),
        ("smalldatetime", "2079-06-07"),
        ("money", "922337203685477.5808"),
        ("smallmoney", "-214748.3649"),
        ("tinyint", "-1"),
        ("float", "NaN"),
        ("datetimeoffset(0)", "2024-01-01 00:00+15:00"),
    ],
)
def test_a_value_out_of_range_is_never_sent(name, value, tmp_path):
    with serve(name) as server:
        load(server, tmp_path, [value]).failed("line 1", 'column "v"')
    assert server.loads == []
