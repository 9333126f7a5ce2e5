"""Parquet, against DuckDB and PyArrow in both directions."""

import random
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.program import tablehaul
from tests.support.reading import files_in, read_dataset

ROWS = 70_000


def make_table():
    """Each column has its extremes, then stretches that are constant, NULL, repetitive and unique."""
    r = random.Random(1)
    moments = [datetime.min, datetime.max]

    def moment():
        return datetime(1969, 1, 1) + timedelta(microseconds=r.getrandbits(50))

    def decimal(precision, scale):
        def make(digits):
            return Decimal(f"{digits}e-{scale}")

        top = 10**precision - 1
        return pa.decimal128(precision, scale), [make(top), make(-top)], lambda: make(r.randint(-top, top))

    kinds = {
        "flag": (pa.bool_(), [True], lambda: r.random() < 0.5),
        "tiny": (pa.uint8(), [0, 255], lambda: r.randrange(256)),
        "small": (pa.int16(), [-(2**15)], lambda: r.randrange(2**15)),
        "whole": (pa.int32(), [-(2**31), 2**31 - 1], lambda: r.randrange(2**31)),
        "big": (pa.int64(), [-(2**63), 2**63 - 1], lambda: r.getrandbits(63)),
        "single": (pa.float32(), [float("inf")], r.random),
        "ratio": (pa.float64(), [5e-324, -0.0], r.random),
        "d9": decimal(9, 2),
        "d18": decimal(18, 4),
        "d38": decimal(38, 10),
        "day": (pa.date32(), [date.min, date.max], lambda: moment().date()),
        "clock": (pa.time64("us"), [time.max], lambda: moment().time()),
        "seen": (pa.timestamp("us"), moments, moment),
        "text": (pa.string(), ["", "é😀\0"], lambda: "x" * r.randrange(40) + str(r.random())),
        "code": (pa.string(), ["", "\0", "a\0", "a"], lambda: "".join(r.choices("ab\0", k=r.randrange(8)))),
        "bytes": (pa.binary(), [b""], lambda: r.randbytes(r.randrange(9))),
    }
    columns = {}
    for name, (kind, extremes, make) in kinds.items():
        pool = [make() for _ in range(50)]
        values = (
            extremes + [pool[0]] * 100 + [None] * 100 + [r.choice([*pool, None]) for _ in range(ROWS // 2)]
        )
        columns[name] = pa.array(values + [make() for _ in range(ROWS - len(values))], kind)
    return pa.table(columns)


@pytest.fixture(scope="module")
def table():
    return make_table()


def read(path):
    return pq.ParquetFile(path, page_checksum_verification=True).read()


DELTAS = dict.fromkeys(["whole", "big", "seen", "tiny"], "DELTA_BINARY_PACKED") | {
    "text": "DELTA_BYTE_ARRAY",
    "d38": "DELTA_BYTE_ARRAY",
    "bytes": "DELTA_LENGTH_BYTE_ARRAY",
    "ratio": "BYTE_STREAM_SPLIT",
    "d18": "BYTE_STREAM_SPLIT",
    "flag": "RLE",
}


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({}, []),
        ({"compression": "zstd", "row_group_size": 9_999, "data_page_size": 1000}, ["--compression", "zstd"]),
        (
            {"compression": "gzip", "use_dictionary": False, "write_page_checksum": True},
            ["--compression", "gzip"],
        ),
        (
            {"compression": "lz4", "data_page_version": "2.0", "store_decimal_as_integer": True},
            ["--compression", "none"],
        ),
        (
            {
                "compression": "brotli",
                "compression_level": 1,
                "use_dictionary": False,
                "column_encoding": DELTAS,
            },
            ["--memory", "64MiB"],
        ),
        ({"compression": "none", "use_deprecated_int96_timestamps": True}, ["--threads", 1]),
    ],
)
def test_pyarrow_to_us_and_back(table, tmp_path, theirs, ours):
    pq.write_table(table, tmp_path / "theirs.parquet", **theirs)
    tablehaul("copy", "theirs.parquet", "ours.parquet", *ours, cwd=tmp_path).succeeded()
    assert read(tmp_path / "ours.parquet").equals(table)


@pytest.mark.parametrize("version", ["V1", "V2"])
def test_duckdb_to_text_to_us_and_back(table, tmp_path, version):
    database = duckdb.connect()
    pq.write_table(table, tmp_path / "table.parquet")
    database.sql(f"""CREATE TABLE t AS SELECT *, md5(text)::UUID AS guid, seen::TIMESTAMP_MS AS coarse,
        (whole::BIGINT + 2147483648)::UINTEGER AS u32, (big::HUGEINT + 9223372036854775808)::UBIGINT AS u64
        FROM '{tmp_path}/table.parquet' WHERE seen IS NULL OR year(seen) < 9999""")
    database.sql(f"COPY t TO '{tmp_path}/theirs.parquet' (PARQUET_VERSION {version})")
    tablehaul("copy", "theirs.parquet", "text/", cwd=tmp_path).succeeded()
    tablehaul("copy", "text/", "ours.parquet", cwd=tmp_path).succeeded()
    ours = f"FROM '{tmp_path}/ours.parquet'"
    assert database.sql(
        f"SELECT count(*) FROM (({ours} EXCEPT ALL FROM t) UNION ALL (FROM t EXCEPT ALL {ours}))"
    ).fetchall() == [(0,)]
    # Filters use our statistics.
    assert (
        database.sql(f"SELECT count(*) {ours} WHERE d9 < 0").fetchall()
        == database.sql("SELECT count(*) FROM t WHERE d9 < 0").fetchall()
    )


@pytest.mark.parametrize("options", [[], ["--split-rows", 3_333]])
def test_every_share_of_nulls_in_a_wide_table(tmp_path, options):
    """The long strings fill several pages, and parts start in the middle of a row group's bitmap."""
    r, rows = random.Random(2), 9_000
    kinds = [
        (pa.int64(), lambda: r.getrandbits(40)),
        (pa.decimal128(30, 0), lambda: Decimal(r.getrandbits(90))),
        (pa.string(), lambda: r.choice(["", "a", "b,", "a longer one, of more than 24 bytes"])),
        (pa.bool_(), lambda: r.random() < 0.5),
    ]
    shares = [0, 0.001, 0.05, 0.5, 0.999, 1]
    columns = [(*kind, share) for kind in kinds * 3 for share in shares]
    columns += [(pa.string(), lambda: r.randbytes(r.randrange(300)).hex(), share) for share in shares]
    table = pa.table(
        {
            f"c{index}": pa.array([make() if r.random() < share else None for _ in range(rows)], kind)
            for index, (kind, make, share) in enumerate(columns)
        }
    )
    pq.write_table(table, tmp_path / "in.parquet")
    tablehaul("copy", "in.parquet", "text/", cwd=tmp_path).succeeded()
    tablehaul("copy", "text/", "out/", "--out-format", "parquet", *options, cwd=tmp_path).succeeded()
    parts = read_dataset(files_in(tmp_path / "out"))[0]["parts"]
    assert pa.concat_tables(read(tmp_path / "out" / part["path"]) for part in parts).equals(table)


def test_each_column_gets_the_encoding_that_suits_it(convert, tmp_path):
    convert(
        "unique,few\n" + "".join(f"{n * 7919},kind {n % 3}\n" for n in range(50_000)), to="a.parquet"
    ).succeeded()
    group = pq.ParquetFile(tmp_path / "a.parquet").metadata.row_group(0)
    assert ["RLE_DICTIONARY" in group.column(index).encodings for index in range(2)] == [False, True]
    assert (group.column(0).statistics.max, group.column(0).compression) == (49_999 * 7919, "SNAPPY")


def test_parts_keep_to_their_size(table, tmp_path):
    pq.write_table(table, tmp_path / "in.parquet")
    tablehaul(
        "copy", "in.parquet", "out/", "--out-format", "parquet", "--split-size", "1MB", cwd=tmp_path
    ).succeeded()
    parts = read_dataset(files_in(tmp_path / "out"))[0]["parts"]
    assert len(parts) > 3
    assert all(700_000 < part["bytes"] <= 1_000_000 for part in parts[:-1])
    assert pa.concat_tables(read(tmp_path / "out" / part["path"]) for part in parts).equals(table)


@pytest.mark.parametrize("filler", [None, "x"])
def test_parts_keep_to_their_size_where_only_the_last_rows_are_large(tmp_path, filler):
    r = random.Random(3)
    table = pa.table({"v": [filler] * 200_000 + [r.randbytes(100).hex() for _ in range(5_000)]})
    pq.write_table(table, tmp_path / "in.parquet")
    options = ["--out-format", "parquet", "--split-size", "100KB"]
    tablehaul("copy", "in.parquet", "out/", *options, cwd=tmp_path).succeeded()
    parts = read_dataset(files_in(tmp_path / "out"))[0]["parts"]
    assert all(70_000 < part["bytes"] <= 100_000 for part in parts[:-1])
    assert parts[-1]["bytes"] <= 100_000
    assert pa.concat_tables(read(tmp_path / "out" / part["path"]) for part in parts).equals(table)


def test_what_parquet_cannot_hold_stops_the_run(convert, tmp_path):
    def write(value, kind, *options):
        return convert(f"v\n{value}\n", "--type", f"v={kind}", "--mode", "replace", *options, to="a.parquet")

    def written():
        return read(tmp_path / "a.parquet")["v"][0]

    write("1969-12-31 23:59:59.9999999", "datetime2").failed(
        'in.csv, line 2, column "v"', "--parquet-timestamps nano"
    )
    write("1969-12-31 23:59:59.9999999", "datetime2", "--allow-loss", "time-precision").succeeded()
    assert written().value == -1
    write("1969-12-31 23:59:59.9999999", "datetime2", "--parquet-timestamps", "nano").succeeded()
    assert written().value == -100
    write("9999-12-31 00:00:00", "datetime2", "--parquet-timestamps", "nano").failed("2262")
    write("2020-01-01 01:30+05:30", "datetimeoffset").failed("--allow-loss time-offset")
    write("2020-01-01 01:30+05:30", "datetimeoffset", "--allow-loss", "time-offset").succeeded()
    assert written().as_py() == datetime(2019, 12, 31, 20, tzinfo=UTC)
    write(uuid.UUID(int=7), "uuid").succeeded()
    assert written().as_py() == uuid.UUID(int=7)
    convert("a,a\n1,2\n", to="b.parquet").failed("two columns")


def test_what_we_cannot_read_is_named(convert, tmp_path):
    columns = {
        "list": [[1]],
        "deep": [{"a": 1, "b": 2}],
        "n": [1],
        "ns": pa.array([1], pa.timestamp("ns")),
        "far": pa.array([2**31 - 1], pa.date32()),
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    whole = (tmp_path / "a.parquet").read_bytes()
    convert(whole).failed('"list"', "--columns")
    assert convert(whole, "--columns", "n").text == "n\n1\n"
    convert(whole, "--columns", "ns").failed('row 1, column "ns"', "--allow-loss time-precision")
    convert(whole, "--columns", "far").failed('row 1, column "far"', "9999")
    convert(whole[:-1]).failed("cut short")
    with (tmp_path / "a.parquet").open() as file:
        assert tablehaul("copy", "-", "-", "--columns", "n", stdin=file).text == "n\n1\n"


def test_partition_folders_are_columns(tmp_path):
    rows = "FROM (VALUES (1, 2023, 'a/b'), (2, 2024, NULL)) t (id, yr, tag)"
    duckdb.sql(f"COPY ({rows}) TO '{tmp_path}/hive' (FORMAT parquet, PARTITION_BY (yr, tag))")
    assert tablehaul("copy", tmp_path / "hive", "-").text == "id,yr,tag\n1,2023,a/b\n2,2024,\n"


def test_a_column_of_nulls_takes_the_type_of_the_other_files(tmp_path):
    pq.write_table(pa.table({"v": [None], "F": pa.array([0.5], pa.float32())}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"v": [True], "F": [0.1]}), tmp_path / "b.parquet")
    written = tablehaul(
        "copy", "*.parquet", "-", "--columns", "f,v", "--out-format", "jsonl", cwd=tmp_path
    ).text
    assert written == '{"F":0.5,"v":null}\n{"F":0.1,"v":true}\n'
