"""The tables that the benchmarks move, made from a seed."""

import functools
import random
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from uuid import UUID

from tests.support import tds_types as t

Row = list[str | None]

WORDS = """carefully final deposits sleep along the regular accounts furiously pending ideas haggle above express
packages bold requests wake slyly ironic theodolites boost quickly even pinto beans among silent foxes""".split()
ACCENTED = "café déjà über señor façade größe naïve år crème jalapeño résumé smørrebrød 12€".split()
SYLLABLES = "an bé cor da el fö gar hu in jo ka lé mar ño or pe qui ro sa tü vi wa zé".split()


# What people run today: rare separators from bcp, escaped and turned into tabs by awk.
AWK = r"""BEGIN { FS = "\001\002"; RS = "\001\003"; OFS = "\t" } { gsub(/[\\\t\n\r]/, "\\\\&"); $1 = $1; print }"""


DISTINCT_ROWS = 200_000
IN_SQL_SERVER = {"text": "nvarchar(400)", "timestamp(3)": "datetime2(3)", "varchar": "nvarchar(max)"}


@dataclass(frozen=True, eq=False)
class Shape:
    name: str
    columns: dict[str, tuple[t.SqlType, str]]  # with the type in PostgreSQL
    make_row: Callable[[random.Random, int], Row]
    weight: int = 1  # it has this many times fewer rows than narrow data
    quotes_all: bool = False  # as CSV

    def sample(self, count: int, seed: int, most: int = DISTINCT_ROWS) -> tuple[list[Row], int]:
        """Rows, and how often they repeat to make about `count`."""
        distinct = max(min(count, most), 1)
        return _rows(self, distinct, seed), count // distinct or 1

    @property
    def wire_types(self) -> dict[str, t.SqlType]:
        return {name: kind for name, (kind, _) in self.columns.items()}

    def definition(self, in_sql_server: bool = False) -> str:
        spellings = IN_SQL_SERVER if in_sql_server else {}
        return ", ".join(f"{name} {spellings.get(sql, sql)}" for name, (_, sql) in self.columns.items())


@functools.cache
def _rows(shape: Shape, count: int, seed: int) -> list[Row]:
    generator = random.Random(seed)
    return [shape.make_row(generator, index) for index in range(count)]


def _day(r: random.Random) -> str:
    return str(date(1992, 1, 1) + timedelta(days=r.randrange(2500)))


def _moment(r: random.Random) -> str:
    return (datetime(2020, 1, 1) + timedelta(milliseconds=r.randrange(10**11))).isoformat(" ", "milliseconds")


def _narrow_row(r: random.Random, index: int) -> Row:
    return [
        str(index * 8 + r.randrange(8)),
        str(r.randrange(1, 200_000)),
        str(r.randrange(1, 10_000)),
        str(r.randrange(1, 8)),
        f"{r.randrange(1, 51)}.00",
        f"{r.uniform(900, 105_000):.2f}",
        f"0.{r.randrange(11):02}",
        f"0.{r.randrange(9):02}",
        r.choice("ANR"),
        r.choice("FO"),
        _day(r),
        _day(r),
        _day(r),
        r.choice(["DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"]),
        r.choice(["AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"]),
        " ".join(r.choices(WORDS, k=r.randrange(2, 7)))[:44],
    ]


def _text_row(r: random.Random, index: int) -> Row:
    def name() -> str:
        return "".join(r.choices(SYLLABLES, k=r.randrange(2, 5))).title()

    marks = r.choices([" ", ", ", "\t", "\n", ' "x" ', "\\"], [90, 6, 1, 1, 1, 1], k=r.randrange(5, 22))
    notes = "".join(r.choice(ACCENTED if r.random() < 0.15 else WORDS) + mark for mark in marks).strip()
    return [
        str(index),
        name(),
        name(),
        f"{name()} {r.randrange(1, 200)}, {name()}",
        None if r.random() < 0.1 else name(),
        f"{r.choice(WORDS)}.{r.randrange(10_000)}@example.com",
        None if r.random() < 0.1 else notes,
        _moment(r),
    ]


def _mixed_row(r: random.Random, index: int) -> Row:
    values = [
        str(r.getrandbits(62)),
        str(UUID(int=r.getrandbits(128))),
        repr(r.random() * 1000),
        f"{r.uniform(-1e6, 1e6):.4f}",
        f"{r.getrandbits(60)}.{r.randrange(10**10):010}",
        _moment(r) + "+05:30",
        str(index % 2),
        r.randbytes(r.randrange(24)).hex(),
        " ".join(r.choices(ACCENTED, k=3)),
        " ".join(r.choices(WORDS, k=r.randrange(1, 12))),
    ]
    return [None if r.random() < 0.2 else value for value in values]


_DECIMAL = (t.decimal(15, 2), "numeric(15,2)")
NARROW = Shape(
    "narrow",
    {"orderkey": (t.BIGINT, "bigint")}
    | dict.fromkeys(["partkey", "suppkey", "linenumber"], (t.INT, "int"))
    | dict.fromkeys(["quantity", "price", "discount", "tax"], _DECIMAL)
    | dict.fromkeys(["returnflag", "linestatus"], (t.varchar(1, type_id=0xAF), "char(1)"))
    | dict.fromkeys(["shipdate", "commitdate", "receiptdate"], (t.DATE, "date"))
    | dict.fromkeys(["instructions", "shipmode", "comment"], (t.varchar(44), "varchar(44)")),
    _narrow_row,
)
TEXT = Shape(
    "text",
    {"id": (t.INT, "int")}
    | dict.fromkeys(["first_name", "last_name", "street", "city", "email"], (t.nvarchar(60), "text"))
    | {"notes": (t.nvarchar(400), "text"), "created": (t.datetime2(3), "timestamp(3)")},
    _text_row,
    weight=2,
)


_DAYS = [str(date(1992, 1, 1) + timedelta(days=day)) for day in range(2500)]


def _wide_row(r: random.Random, _: int) -> Row:
    row: Row = []
    for _ in range(200):
        bits = r.getrandbits(96)
        day = _DAYS[(bits >> 70) % 2500] if (bits >> 88) % 10 < 7 else None
        row += [
            str(bits % 100),
            str((bits >> 8) % 10**7),
            f"{(bits >> 36) % 100_000 / 100:.2f}",
            WORDS[(bits >> 60) % len(WORDS)],
            day,
        ]
    return row


_FIVE = [(t.INT, "int"), (t.INT, "int"), _DECIMAL, (t.varchar(20), "text"), (t.DATE, "date")]
WIDE = Shape("1,000 columns", {f"c{index}": _FIVE[index % 5] for index in range(1000)}, _wide_row, weight=80)


def _sparse_row(r: random.Random, _: int) -> Row:
    row: Row = [None] * 100
    for index in r.sample(range(100), 5):
        number = r.randrange(10**6)
        row[index] = [
            str(number % 100),
            str(number),
            f"{number / 100:.2f}",
            r.choice(WORDS),
            r.choice(_DAYS),
        ][index % 5]
    return row


SPARSE = Shape("mostly NULL", {f"c{index}": _FIVE[index % 5] for index in range(100)}, _sparse_row, weight=2)


def _quoted_row(r: random.Random, _: int) -> Row:
    patterns = ["{}, {}", '{} "{}"', "{},{}", "{}\n{}", "{}, {}", "{},\t{}"]
    return [pattern.format(r.choice(WORDS), r.randrange(10**5)) for pattern in patterns * 2]


QUOTED = Shape(
    "all quoted", {f"c{index}": (t.varchar(40), "varchar(44)") for index in range(12)}, _quoted_row, 2, True
)


def _large_row(r: random.Random, index: int) -> Row:
    sentences = [_text_row(r, 0)[6] or "" for _ in range(2000)]
    return [str(index), " ".join(r.choices(sentences, k=r.randrange(2000, 14_000)))]


LARGE = Shape(
    "large values", {"id": (t.INT, "int"), "body": (t.nvarchar(None), "varchar")}, _large_row, weight=10_000
)
# The types that narrow and text lack, with many NULLs.
MIXED = Shape(
    "mixed",
    {
        "id": (t.BIGINT, "bigint"),
        "guid": (t.GUID, "uuid"),
        "ratio": (t.FLOAT, "float8"),
        "amount": (t.MONEY, "numeric(19,4)"),
        "total": (t.decimal(38, 10), "numeric(38,10)"),
        "seen": (t.datetimeoffset(3), "timestamptz(3)"),
        "flag": (t.BIT, "boolean"),
        "hash": (t.varbinary(32), "bytea"),
        "label": (t.varchar(60), "text"),
        "body": (t.nvarchar(None), "text"),
    },
    _mixed_row,
)
EVERY_SHAPE = [NARROW, TEXT, WIDE, SPARSE, QUOTED, LARGE]
USUAL_SHAPES = [NARROW, TEXT]
