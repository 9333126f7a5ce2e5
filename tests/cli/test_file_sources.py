"""Globs, folders, datasets and manifests; round trips through every format; and inspect."""

import gzip
import json
import random

import pytest

from tests.support import tds_tokens as tokens
from tests.support.program import tablehaul
from tests.support.reading import parse_csv
from tests.support.tds_server import TdsServer

from .queries import noise, numbers, values
from .test_mssql_types import CASES

FORMATS = ["csv", "tsv", "escaped", "postgres", "bcp", "bcp-wide", "netezza", "jsonl", "parquet"]


def read(folder, name="", *options):
    return tablehaul("copy", folder.url + name, "-", *options, env=folder.env)


def test_files_combine_by_column_name(folder):
    folder.put("a.csv", b"id,x\n1,p\n")
    folder.put("b.TSV.gz", gzip.compress(b"y\tid\nq\t2\n"))
    folder.put("c.jsonl", b'{"x":"r","id":3}\n')
    folder.put("c2.jsonl", b"{}\n")
    folder.put("_SUCCESS", b"")
    outcome = read(folder)
    assert outcome.text == "id,x,y\n1,p,\n2,,q\n3,r,\n,,\n"
    assert 'column "y" is in 1 of 2 files' in outcome.err
    assert read(folder, "[ab].*", "--columns", "y,id").text == "y,id\n,1\nq,2\n"
    assert read(folder, "**/a.csv").text == read(folder, "a.csv").text == "id,x\n1,p\n"
    read(folder, "*.parquet").failed("there is no file")
    folder.put("d.csv.gz", b"")
    read(folder).failed("d.csv.gz", "cut short")
    folder.put("README", b"hello")
    read(folder).failed("README", "glob")


def test_typed_files_widen_to_hold_each_other(convert, tmp_path):
    convert("n\n7\n", "--type", "n=smallint", to="a.parquet").succeeded()
    convert("n\n1.25\n", "--type", "n=decimal(3,2)", to="b.parquet").succeeded()
    assert tablehaul("copy", "*.parquet", "-", cwd=tmp_path).text == "n\n7.00\n1.25\n"


def test_a_dataset_is_read_by_its_manifest_and_checked_against_it(sqlite, folder):
    folder.copy(
        sqlite, numbers(3), "--out-format", "escaped", "--compression", "none", "--split-rows", 2
    ).succeeded()
    folder.put("part-stray.txt", b"9\n")
    assert read(folder).text == read(folder, "_manifest.json").text == "n\n1\n2\n3\n"
    last = json.loads(folder.files()["_manifest.json"])["parts"][-1]["path"]
    folder.put(last, b"4\n")
    read(folder).failed(last, "checksum")
    folder.put(last, b"")
    read(folder).failed(last, "another size")


def test_an_unfinished_dataset_is_refused(folder):
    folder.put("part-0.csv", b"n\n1\n")
    folder.put("_unfinished-0", b"")
    read(folder).failed("unfinished")


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_a_large_object_is_read_in_ranges(sqlite, folder, name):
    folder.copy(sqlite, noise(30_000), name=name).succeeded()
    assert read(folder, name, "--columns", "n", "--memory", "64MiB").text == "n\n" + "".join(
        f"{n}\n" for n in range(1, 30_001)
    )


def test_a_redshift_manifest(minio, bucket):
    def copy(*entries, cut=0):
        text = json.dumps({"entries": [{"url": f"s3://{bucket}/{key}"} | more for key, more in entries]})
        minio.client.put_object(Bucket=bucket, Key="unload/manifest", Body=text[: len(text) - cut].encode())
        return tablehaul("copy", f"s3://{bucket}/unload/manifest", "-", "--in-header", "no", env=minio.env)

    for key, data in [("a b", b"1|x\n"), ("c", b"2|y\n")]:
        minio.client.put_object(Bucket=bucket, Key=key, Body=data)
    assert (
        copy(("c", {"meta": {"content_length": 4}}), ("a b", {}), ("c", {})).text
        == "column1,column2\n2,y\n1,x\n"
    )
    copy(("gone", {"mandatory": False})).failed("gone", "is missing")
    copy(("c", {"meta": {"content_length": 5}})).failed("another size")
    copy(("c", {}), cut=2).failed("not a usable Redshift manifest")


@pytest.mark.parametrize("seed", range(6))
def test_any_table_survives_a_chain_of_every_format(seed, tmp_path):
    r = random.Random(seed)
    # Left out: what Parquet or Netezza's Latin-9 would refuse, and NUL, which PostgreSQL's text would.
    names = [name for name in CASES if not name.startswith(("datetimeoffset", "datetime2(7)", "varchar"))]
    names = r.choices(names, k=r.choice([1, 3, 40]))
    pools = [[None] + [v for v in CASES[name][2] if len(v) < 500 and "\0" not in v] for name in names]
    rows = [[r.choice(pool) for pool in pools] for _ in range(r.choice([1, 200_000 // len(names)]))]
    columns = {f"c {index}": CASES[name][0] for index, name in enumerate(names)}
    with TdsServer(tokens.result(columns, rows)) as server:
        source = [server.url(), "--query", "select"]
        for name in r.sample(FORMATS, len(FORMATS)):
            options = [
                "--threads",
                r.randint(1, 5),
                "--compression",
                r.choice(["gzip", "zstd", "none"]),
                "--split-rows",
                r.randint(5000, 90_000),
            ]
            if name.startswith("bcp"):
                options += ["--out-delimiter", "0x0102", "--out-row-terminator", "0x0103"]
            tablehaul("copy", *source, f"{tmp_path}/{name}/", "--out-format", name, *options).succeeded()
            source = [tmp_path / name]
    assert parse_csv(tablehaul("copy", *source, "-").text) == [list(columns), *rows]


def test_bcp_output_is_spelled_as_bcp_spells_it(convert):
    schema = "a money, b varbinary, c uniqueidentifier, d datetimeoffset(0), e text, f text"
    row = '-0.25,00ff,00112233-4455-6677-8899-aabbccddeeff,2020-01-01 01:30+05:30,"",\n'
    expected = "-.2500\t00FF\t00112233-4455-6677-8899-AABBCCDDEEFF\t2020-01-01 01:30:00 +05:30\t\0\t\n"
    options = ["--in-header", "no", "--schema", schema, "--out-format"]
    assert convert(row, *options, "bcp").text == expected
    assert convert(row, *options, "bcp-wide").out == b"\xff\xfe" + expected.encode("utf-16-le")
    convert("a\nx\nx&\n", "--out-format", "bcp", "--out-row-terminator", "&|\\n").failed(
        'line 3, column "a"', "first bytes"
    )


def test_output_in_another_encoding(sqlite):
    def write(*options):
        return tablehaul(
            "copy",
            sqlite,
            "-",
            "--query",
            values(["é"], ["表"]),
            "--out-header",
            "no",
            "--out-encoding",
            *options,
        )

    assert write("utf-8-sig").succeeded().out == "é\n表\n".encode("utf-8-sig")
    assert write("UTF16BE").succeeded().out == "é\n表\n".encode("utf-16-be")
    write("latin1").failed('row 2, column "column1"', "--allow-loss characters")
    assert write("latin1", "--allow-loss", "characters").succeeded().out == b"\xe9\n?\n"
    tablehaul("copy", sqlite, "-", "--query", values(["¥"]), "--out-encoding", "euc-jp").failed(
        "--allow-loss characters"
    )
    write("latin1//TRANSLIT").failed("not a known encoding", code=2)


def test_inspect_shows_dialect_types_and_rows(sqlite, tmp_path):
    (tmp_path / "a.csv").write_text('id;note\n1;"two\nlines"\n2;""\n3;\n')
    shown = tablehaul("inspect", tmp_path / "a.csv").text
    assert "delimiter       ;\n" in shown
    assert "id      int64\n" in shown
    assert shown.endswith("\nid  note\n--  ----------\n1   two\\nlines\n2   ''\n3   NULL\n")
    report = json.loads(tablehaul("inspect", sqlite, "--query", numbers(10**12), "--rows", 2, "--json").text)
    assert (report["columns"][0]["name"], report["first_rows"]) == ("n", [["1"], ["2"]])


@pytest.mark.parametrize("layout", ["{}\n{}\n", "\n[{},\n{}]"])
def test_json_whose_first_record_is_longer_than_a_sample_keeps_its_fields(tmp_path, layout):
    text = layout.format('{"id":1,"v":"' + "x" * 700_000 + '"}', '{"id":2,"v":"y"}')
    (tmp_path / "in.json").write_text(text)
    with (tmp_path / "in.json").open() as piped:
        outcome = tablehaul("copy", "-", "-", "--in-format", "jsonl", stdin=piped)
    is_whole = outcome.text == "id,v\n1," + "x" * 700_000 + "\n2,y\n"
    assert is_whole


def test_a_schema_that_is_not_utf8_is_refused(tmp_path):
    (tmp_path / "in.csv").write_text("1\n")
    schema = b"gr\xf6\xdfe int".decode(errors="surrogateescape")
    tablehaul("copy", tmp_path / "in.csv", "-", "--in-header", "no", "--schema", schema).failed(
        "UTF-8", code=2
    )
