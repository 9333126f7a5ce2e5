"""Dialects and compression, from the command line."""

import json
import random
import subprocess

import pytest

from tests.support.program import tablehaul
from tests.support.reading import decompress

from .queries import noise, numbers, values

ROW = [None, "", "\\N", "a\tb\r\nc", 'x,"y"']


def write(sqlite, rows, *options):
    return tablehaul("copy", sqlite, "-", "--query", values(*rows), "--out-header", "no", *options)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], ',"",\\N,"a\tb\r\nc","x,""y"""\n'),
        (["--out-format", "tsv"], '\t""\t\\N\t"a\tb\r\nc"\t"x,""y"""\n'),
        (["--out-format", "escaped"], '\\N\t\t\\\\N\ta\\\tb\\\r\\\nc\tx,"y"\n'),
        (["--out-format", "postgres"], '\\N\t\t\\\\N\ta\\tb\\r\\nc\tx,"y"\n'),
        (["--out-null", "\\N", "--out-row-terminator", "\\r\\n"], '\\N,"","\\N","a\tb\r\nc","x,""y"""\r\n'),
        (["--out-escape", "\\", "--out-delimiter", ";"], ';"";"\\\\N";"a\tb\r\nc";"x,\\"y\\""\n'),
        (
            [
                "--out-quote=",
                "--out-null",
                "?",
                "--out-delimiter",
                "0x0102",
                "--out-row-terminator",
                "0x0103",
            ],
            '?\1\2\1\2\\N\1\2a\tb\r\nc\1\2x,"y"\1\3',
        ),
    ],
)
def test_each_dialect_spells_a_row(sqlite, options, expected):
    assert write(sqlite, [ROW], *options).text == expected


@pytest.mark.parametrize("name", ["csv", "escaped", "postgres", "jsonl", "bcp-native", "parquet"])
def test_the_few_values_of_a_sparse_table_keep_their_places(convert, tmp_path, name):
    r = random.Random(4)
    records = [
        {f"c{index}": r.choice([*ROW, "word"]) if r.random() < 0.06 else None for index in range(70)}
        for _ in range(600)
    ]
    content = "".join(json.dumps(record) + "\n" for record in records)
    convert(content, "--out-format", name, name="in.jsonl", to="out/").succeeded()
    back = tablehaul("copy", f"{tmp_path}/out/", "-", "--out-format", "jsonl").text
    assert list(map(json.loads, back.splitlines())) == records


@pytest.mark.parametrize(
    ("value", "options", "loss", "changed"),
    [
        ("a\0b", ["--out-format", "postgres"], "nul", "ab\n"),
        ("a\r\nb", ["--out-quote", "none"], "newlines", "a  b\n"),
        ("", ["--out-format", "escaped", "--out-null="], "empty-vs-null", "\n"),
    ],
)
def test_a_loss_needs_permission_and_is_counted(sqlite, value, options, loss, changed):
    write(sqlite, [["ok"], [value]], *options).failed('row 2, column "column1"', f"--allow-loss {loss}")
    outcome = write(sqlite, [["ok"], [value]], *options, "--allow-loss", loss, "--json")
    assert (outcome.text, json.loads(outcome.err)["losses"]) == ("ok\n" + changed, {loss: 1})


@pytest.mark.parametrize("value", ["a||b", "a|", "NULL"])
def test_a_value_that_a_bare_dialect_cannot_hold_is_refused(sqlite, value):
    options = ["--out-quote", "none", "--out-delimiter", "||", "--out-null", "NULL"]
    write(sqlite, [["a|b", "x"], [value, "x"]], *options).failed('row 2, column "column1"')


@pytest.mark.parametrize(
    "options", [["--out-format", "csv"], ["--out-format", "postgres", "--out-null", "null"]]
)
def test_postgresql_does_not_mistake_values_for_its_markers(sqlite, postgres, options):
    labels = ["\\.", "null", None, "last"]
    written = write(sqlite, [[label] for label in labels], *options).succeeded().out
    copy = "COPY t FROM STDIN " + ("CSV" if "csv" in options else "(NULL 'null')")
    assert (
        json.loads(
            postgres.sql("CREATE TEMP TABLE t (v text)", copy, "SELECT json_agg(v) FROM t", data=written)
        )
        == labels
    )


@pytest.mark.parametrize(
    "options",
    [
        ["--out-delimiter", "\\n"],
        ["--out-delimiter", '"'],
        ["--out-null", "a,b"],
        ["--out-delimiter", "0xfe"],
        ["--out-quote", "ab"],
    ],
)
def test_a_dialect_that_could_not_be_read_back_is_refused(sqlite, options):
    write(sqlite, [["a"]], *options).failed("could not be read back", code=2)


@pytest.mark.parametrize(
    ("name", "level"),
    [
        ("a.tsv.gz", None),
        ("A.TSV.GZ", 1),
        ("a.tsv.gz", 3),
        ("a.tsv.gz", 9),
        ("a.tsv.zst", None),
        ("a.tsv.zst", 12),
    ],
)
def test_the_name_sets_format_and_codec(sqlite, tmp_path, name, level):
    options = ["--level", level] if level else []
    tablehaul(
        "copy", sqlite, tmp_path / name, "--query", numbers(500_000, ", 'x' AS x"), *options
    ).succeeded()
    text = decompress(name.lower(), (tmp_path / name).read_bytes())
    assert text.decode() == "n\tx\n" + "".join(f"{n}\tx\n" for n in range(1, 500_001))


def test_zstd_output_is_one_frame_with_a_checksum(sqlite, tmp_path):
    tablehaul("copy", sqlite, tmp_path / "a.csv.zst", "--query", noise(10_000), "--threads", 4).succeeded()
    listing = subprocess.run(
        ["zstd", "-lv", tmp_path / "a.csv.zst"], capture_output=True, text=True, check=True
    ).stdout
    assert "# Zstandard Frames: 1\n" in listing
    assert "Check: XXH64" in listing
