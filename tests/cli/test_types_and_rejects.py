"""Inferred and declared types, rows that do not fit them, and JSON."""

import base64
import json
import random
import subprocess
from datetime import date
from decimal import Decimal

import pyarrow.parquet as pq
import pytest

from tests.support.program import tablehaul
from tests.support.reading import files_in, read_dataset

INTEGERS = "".join(f"{n}\n" for n in range(100_000))


def piped(content, *arguments, **keywords):
    with subprocess.Popen(["cat", content], stdout=subprocess.PIPE) as cat:
        return tablehaul("copy", "-", *arguments, stdin=cat.stdout, **keywords)


def test_types_are_inferred_only_for_parquet_and_never_cost_a_value(convert, tmp_path):
    text = "zip,big,price,day,flag,ratio\n0042,12345678901234567890123,1.50,9999-12-31,true,1e-07\n7,1,2,0001-01-01,false,0.5\n"
    assert convert(text).text == text
    convert(text, to="out.parquet").succeeded()
    assert [list(row.values()) for row in pq.ParquetFile(tmp_path / "out.parquet").read().to_pylist()] == [
        ["0042", Decimal("12345678901234567890123"), Decimal("1.50"), date(9999, 12, 31), True, 1e-7],
        ["7", Decimal(1), Decimal("2.00"), date(1, 1, 1), False, 0.5],
    ]


@pytest.mark.parametrize(
    ("late", "last_two"), [("1.6", [Decimal("99999.0"), Decimal("1.6")]), ("0042", ["99999", "0042"])]
)
def test_a_late_value_widens_the_column(convert, tmp_path, late, last_two):
    assert (
        "later rows"
        in convert(f"n\n{INTEGERS}{late}\n", "--out-format", "parquet", "--split-rows", "30k", to="out/")
        .succeeded()
        .err
    )
    assert read_dataset(files_in(tmp_path / "out"))[0]["rows"] == 100_001
    assert pq.ParquetFile(max((tmp_path / "out").glob("part-*"))).read()["n"].to_pylist()[-2:] == last_two

    (tmp_path / "stdout.parquet").write_bytes(
        tablehaul("copy", tmp_path / "in.csv", "-", "--out-format", "parquet").succeeded().out
    )
    assert pq.ParquetFile(tmp_path / "stdout.parquet").read()["n"].to_pylist()[-2:] == last_two

    piped(tmp_path / "in.csv", tmp_path / "a.parquet").failed(
        "standard input, line 100002", f"'{late}'", "--type 'n="
    )
    piped(tmp_path / "in.csv", tmp_path / "a.parquet", "--type", "n=text").succeeded()


@pytest.mark.parametrize(
    ("values", "kind", "options", "expected"),
    [
        (["1,5", "1.234", "1.234,25"], "decimal(8,2)", [], ["1.50", "1234.00", "1234.25"]),
        (["1.234"] * 50_000 + ["1,5"], "float", [], ["1234"] * 50_000 + ["1.5"]),
        (["1,234"], "decimal(8,3)", [], "--in-decimal-mark"),
        (["1.234"], "decimal(8,3)", [], "--in-decimal-mark"),
        (["1,234"], "decimal(8,3)", ["--in-decimal-mark", ","], ["1.234"]),
        (["1,234,567", "1,234", " 7", ""], "int", [], ["1234567", "1234", "7", ""]),
        (["1,500"], "int", [], "--in-decimal-mark"),
        (["16777217"], "real", [], "not a value"),
        (["01.02.2024", "12.31.2024"], "date", [], ["2024-01-02", "2024-12-31"]),
        (["01/02/2024"] * 50_000 + ["13/02/2024"], "date", [], ["2024-02-01"] * 50_000 + ["2024-02-13"]),
        (["01/02/2024", "02/13/2024"], "date", [], ["2024-01-02", "2024-02-13"]),
        (["01/02/2024", "03/04/2024"], "date", ["--max-rejects", 9], "--in-date-order"),
        (["13/02/2024", "02/13/2024"], "date", [], "--in-date-order"),
        (["01/02/2024"], "date", ["--in-date-order", "mdy"], ["2024-01-02"]),
        (["2024-02-29 13:05:09.1234"], "datetime2(3)", [], "--allow-loss time-precision"),
        (
            ["2024-02-29 13:05:09.1239"],
            "datetime2(3)",
            ["--allow-loss", "time-precision"],
            ["2024-02-29 13:05:09.123"],
        ),
        (["Yes", "F", "0"], "bit", [], ["1", "0", "0"]),
    ],
    ids=lambda value: str(value)[:25],
)
def test_typed_columns_take_local_spellings_or_name_the_option(
    convert, tmp_path, values, kind, options, expected
):
    outcome = convert(
        "k;v\n" + "".join(f"x;{value}\n" for value in values), "--type", f"v={kind}", *options, to="out.csv"
    )
    if isinstance(expected, str):
        outcome.failed('line 2, column "v"', expected)
    else:
        outcome.succeeded()
        assert (tmp_path / "out.csv").read_text().splitlines()[1:] == [f"x,{value}" for value in expected]


def test_a_spelling_is_not_forced_on_other_files_or_columns(convert, tmp_path):
    both = ["--type", "n=decimal(9,3)", "--type", "p=decimal(9,3)"]
    assert "recognised decimal commas" in convert("n;p\n1.234;2,5\n", *both, name="de.csv").succeeded().err
    convert('n,p\n1.234,"2,5"\n', *both).failed("--in-decimal-mark")
    assert convert('{"n":1.234,"p":"2,5"}\n', *both, name="in.jsonl").text == "n,p\n1.234,2.500\n"
    assert convert("n,p\n1.250,1.5\n", *both, name="us.csv").text == "n,p\n1.250,1.500\n"
    tablehaul("copy", "??.csv", "-", *both, cwd=tmp_path).failed("--in-decimal-mark")
    assert convert('n\n"1,234"\n', "--type", "n=int").text == "n\n1234\n"

    late = "a,b\n" + "31/01/2024,01/02/2024\n" * 20_000 + "31/01/2024,01/31/2024\n"
    convert(late, "--type", "a=date", "--type", "b=date", "--max-rejects", 5, to="out.csv").succeeded()
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == "2024-01-31,2024-01-02"


def test_a_schema_matches_a_header_by_name(convert, tmp_path):
    (tmp_path / "t.sql").write_text("CREATE TABLE t (Price money, id int)", encoding="utf-16")
    assert convert("id,price\n007,1.5\n", "--schema", "t.sql").text == "id,price\n7,1.5000\n"
    convert("id,cost\n1,2\n", "--schema", "t.sql").failed('"Price"', "id, cost", code=2)


def test_rejects_keep_their_place_reason_and_bytes(convert, tmp_path):
    content = b"id,name\r\n1,ok\r\nx,caf\xe9\r\n3\r\n4,\x81\r\n5,ok\r\n"
    options = ["--in-encoding", "cp1252", "--type", "id=int", "--rejects", "bad.jsonl", "--max-rejects"]
    outcome = convert(content, *options, 3).failed("Rejected 3 rows", code=3)
    assert outcome.out == b"id,name\n1,ok\n5,ok\n"
    rejects = [json.loads(line) for line in (tmp_path / "bad.jsonl").read_text().splitlines()]
    assert [(r["file"], r["line"], r["column"]) for r in rejects] == [
        ("in.csv", 3, "id"),
        ("in.csv", 4, None),
        ("in.csv", 5, "name"),
    ]
    assert [base64.b64decode(r["bytes_base64"]) for r in rejects] == content.splitlines(keepends=True)[2:5]
    assert "'x' is not a value of type int32" in rejects[0]["reason"]
    convert(content, *options, 2, to="out.csv").failed("line 5", "one more than --max-rejects 2")
    assert not (tmp_path / "out.csv").exists()
    convert(content, "--rejects", "in.csv").failed(code=2)


@pytest.mark.parametrize("out_format", ["csv", "parquet"])
def test_parts_stay_exact_around_rejects(convert, tmp_path, out_format):
    content = "n,m\n" + "".join(f"{n},{n}\n" if n % 1000 else "ragged\n" for n in range(1, 400_001))
    options = [
        "--max-rejects",
        400,
        "--split-rows",
        "150k",
        "--threads",
        4,
        "--memory",
        "64MiB",
        "--out-format",
        out_format,
    ]
    assert json.loads(convert(content, *options, "--json", to="out/").failed(code=3).out)["rejects"] == 400
    assert [part["rows"] for part in read_dataset(files_in(tmp_path / "out"))[0]["parts"]] == [
        150_000,
        150_000,
        99_600,
    ]
    assert tablehaul("copy", tmp_path / "out", "-").text == content.replace("ragged\n", "")


RECORDS = [
    '{"id":12345678901234567890123,"v":1.10,"s":"1","ok":true,"deep":{"a":[1e400,"é\\n"],"b":{}}}',
    '{"id":2,"v":"text\\u0001\\"","s":"","ok":null,"deep":[]}',
]


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(RECORDS),
        "\ufeff" + "\r\n\r\n".join(RECORDS) + "\r\n",
        "[" + ",".join(RECORDS) + "]",
        "\n[\n" + " ,\n".join(RECORDS).replace(':{"a"', ': {\n "a" ') + "\n]\n",
        "".join("{\n" + record[1:] for record in RECORDS),
    ],
)
def test_json_keeps_every_digit_and_kind(convert, content):
    assert convert(content, "--out-format", "jsonl", name="in.json").text == "\n".join(RECORDS) + "\n"


@pytest.mark.parametrize("seed", range(3))
def test_json_strings_with_and_without_escapes_read_as_python_reads_them(convert, seed):
    r = random.Random(seed)

    def field(key):
        value = "".join(
            r.choices('ab é€"\\\n', [200, 200, 50, 9, 9, 1, 1, 1], k=r.choice([0, 1, 9, 31, 32, 200]))
        )
        return f"{key}:{json.dumps(value, ensure_ascii=r.random() < 0.1)}" + r.choice(["", "", " ", "  \t"])

    lines = ["{" + ",".join(map(field, ['"a"', '"b\\""', '"c"'])) + "}" for _ in range(3000)]
    written = convert("\n".join(lines), "--out-format", "jsonl", name="in.jsonl").text
    assert list(map(json.loads, written.splitlines())) == list(map(json.loads, lines))


def test_records_may_differ_in_their_fields(convert, tmp_path):
    content = '{"a":1,"n":"7"}\n' * 50_000 + '{"b":false,"\\u0061":2.5}\n'
    assert convert(content, name="in.jsonl").text.splitlines()[::25_000] == ["a,n,b", "1,7,", "1,7,"]
    tablehaul("copy", "in.jsonl", "out.parquet", cwd=tmp_path).succeeded()
    rows = pq.ParquetFile(tmp_path / "out.parquet").read().to_pylist()
    assert rows[-2:] == [{"a": 1, "n": "7", "b": None}, {"a": 2.5, "n": None, "b": False}]
    piped(tmp_path / "in.jsonl", "/dev/null").failed("line 50001", '"b"', "--type")
    assert piped(tmp_path / "in.jsonl", "-", "--type", "b=boolean").text.endswith("\n2.5,,0\n")


@pytest.mark.parametrize(
    ("bad", "phrase"),
    [
        ('{"a":1', "not valid JSON"),
        ('{"a":01}', "not a JSON value"),
        ('{"a":"x"y}', "not valid JSON"),
        ('{"a":"x" "y"}', "not valid JSON"),
        ('{"a":"x\ty"}', "not valid JSON"),
        ('{"a":[tru]}', "not a JSON value"),
        ('{"a":1,"a":2}', "twice"),
        ('{"a":1}{"a":2}', "more follows"),
        ("[1]", "not a JSON object"),
        ('{"a":"\\ud83d"}', "not valid JSON"),
        ('{"a":' + "[" * 100_000 + "]" * 100_000 + "}", "limit of 256"),
    ],
    ids=lambda value: value[:16],
)
def test_a_bad_record_fails_or_is_rejected(convert, bad, phrase):
    content = f'{{"a":1}}\n{bad}\n{{"a":3}}\n'
    convert(content, name="in.jsonl").failed("in.jsonl, line 2", phrase)
    assert convert(content, "--max-rejects", 1, name="in.jsonl").failed(code=3).out == b"a\n1\n3\n"


@pytest.mark.parametrize(
    "content",
    ['[{"a":1},\n{"a":2}', '[{"a":1},\n{"a":', '[{"a":1},\n]', '[{"a":1}]\n[{"a":2}]', '[{"a":1}\n{"a":2}]'],
)
def test_a_broken_array_fails(convert, content):
    convert(content, "--max-rejects", 9, name="in.json").failed("in.json, line 2")


def test_named_and_late_fields(convert):
    content = '{"id":1}\n' * 40_000 + '{"id":2,"Amount":3,"gap":null}\n'
    assert convert(content, name="in.jsonl").text.startswith("id,Amount,gap\n")
    assert convert(content, "--columns", "id,amount", name="in.jsonl").text.endswith("\n2,3\n")
    convert(content, "--columns", "amuont", name="in.jsonl").failed("amuont", code=2)
    convert(content[:-2], "--max-rejects", 9, name="in.jsonl").failed("line 40001", "cut short")
    assert convert('{"a":1,"b":\n {"c":2}}\n', name="in.json").text == 'a,b\n1,"{""c"":2}"\n'
