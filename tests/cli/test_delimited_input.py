"""Reading delimited text: as programs write it, as people save it, and as it goes wrong."""

import bz2
import contextlib
import gzip
import json
import os
import resource
import subprocess

import pytest

from tests.support.program import finish, start, tablehaul
from tests.support.reading import parse_csv, read_dataset

CLEAN = 'id,name,note\n1,Zoë,"a,b"\n2,,"5"" nail"\n'
BCP = ["--in-format", "bcp", "--out-header", "no"]


@pytest.mark.parametrize(
    ("saved", "told"),
    [
        ('id;name;note\n1;Zoë;a,b\n2;;5" nail\n', "delimiter ';'"),
        ('id\tname\tnote\n1\tZoë\ta,b\n2\t\t5" nail\n', "delimiter '\\t'"),
        ('"id"|"name"|"note"\n1|Zoë|a,b\n2||5" nail\n', "delimiter '|'"),
        ('sep=:\r\nid:name:note\r\n1:Zoë:a,b\r\n2::5" nail\r\n', "sep=:"),
        (CLEAN.replace("\n", "\r"), "end in CR"),
        ("Orders for May\n" + CLEAN, "1 title row"),
        ("Orders,,\nExported today,,\n,,\n" + CLEAN, "3 title rows"),
        ("Report,,\nGenerated:,2024-01-01,\n,,\n" + CLEAN, "3 title rows"),
        (CLEAN.replace("\n", "\r\r\n"), "CR CR LF"),
        ("Exported, today\n\n" + CLEAN, "1 title row"),
        (CLEAN.replace("\n", "\r\n"), ""),
        (CLEAN.removesuffix("\n"), ""),
        ("\n" + CLEAN.replace("\n", "\n\n") + "  \n\x1a", ""),
        (CLEAN.encode("utf-8-sig"), ""),
        (CLEAN.encode("utf-16"), ""),
        (("\ufeff" + CLEAN).encode("utf-16-be"), ""),
        (CLEAN.encode("utf-32"), ""),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(convert, saved, told):
    outcome = convert(saved, name="ORDERS.CSV")
    assert outcome.text == CLEAN
    assert told in outcome.err


@pytest.mark.parametrize(
    ("content", "options", "rows"),
    [
        ("a\n1\n\n2\n\n", [], [["1"], [None], ["2"], [None]]),
        ("tags\na|b|c\nd|e|f\n", [], [["a|b|c"], ["d|e|f"]]),
        ("1\n\\.\n", ["--in-format", "postgres"], [["1"]]),
        (
            b"n|v\n\xe2\x82\xac|\xa4\n",
            ["--in-format", "netezza", "--in-header", "yes", "--schema", "v char, n nchar"],
            [["€", "€"]],
        ),
        ("name\na;b\nc;d\n", [], [["a;b"], ["c;d"]]),
        ("a;b\n1;1,50\n2;2,75\n", [], [["1", "1,50"], ["2", "2,75"]]),
        ("a,1\r\nb,\r\n", ["--in-header", "no"], [["a", "1"], ["b", None]]),
        ("a,b\n" + "1,x\n" * 200 + '9,"a\r\nb"\n', [], [["1", "x"]] * 200 + [["9", "a\r\nb"]]),
        ('a,b\n"",NA\n"NA",\n', ["--in-null", "NA"], [["", None], ["NA", ""]]),
        ("a,b\n'x\\'y',\\\n", ["--in-quote", "'", "--in-escape", "\\"], [["x'y", "\\"]]),
        ("1\t\0\n2\t\r\n", BCP[:2], [["1", ""], ["2", None]]),
        ("1\tx\r\n", [*BCP[:2], "--in-row-terminator", "0x0a"], [["1", "x\r"]]),
        (
            "1|a|\n2||\n",
            [*BCP[:2], "--in-delimiter", "|", "--in-row-terminator", "|\\n"],
            [["1", "a"], ["2", None]],
        ),
        (
            "1\ta\nb\tc\n2\t\td\te\n",
            [*BCP[:2], "--schema", "a, b, c"],
            [["1", "a\nb", "c"], ["2", None, "d\te"]],
        ),
        ("1,a\\\nb\n", ["--in-format", "netezza", "--in-delimiter", ","], [["1", "a\nb"]]),
        ("NULL|\\NULL|D:\\New\n", ["--in-format", "netezza"], [[None, "NULL", "D:\\New"]]),
        (
            b"\xa4|\xe2\x82\xac\n",
            ["--in-format", "netezza", "--schema", "a varchar(9), b nvarchar(9)"],
            [["€", "€"]],
        ),
        ("\\N\t\\\\N\t\\x41\\101\\b\n\\.\n", ["--in-format", "postgres"], [[None, "\\N", "AA\b"]]),
        (
            "id né  x\n 1 Zoë y\n 2     \n",
            ["--in-widths", "3,4,1", "--type", "id=int"],
            [["1", "Zoë ", "y"], ["2", "    ", None]],
        ),
        ("skip\nme\n2020,2021\n1,2\n", ["--in-skip-lines", 2, "--in-header", "yes"], [["1", "2"]]),
        ("a\n表\n".encode("iso-2022-jp"), ["--in-encoding", "ISO-2022-JP"], [["表"]]),
        ("a\n€\n".encode("cp1252"), ["--in-encoding", "windows-1252"], [["€"]]),
    ],
)
def test_dialects(convert, content, options, rows):
    assert parse_csv(convert(content, *options).text)[1:] == rows


@pytest.mark.parametrize(
    ("content", "options", "phrases"),
    [
        ('a,b\n1,2\n3,"x\n4,y\n', [], ["in.csv, line 3", "never closes"]),
        ('a,b\n1,"x\ny"\n3,4,5\n', [], ["in.csv, line 4", "3 fields, not 2", "--max-rejects"]),
        ("a,b\n1,2\n3\n", [], ["line 3", "1 field, not 2"]),
        ('a,b\n"x"y,2\n', [], ["line 2", "closing quote"]),
        ("name\nSmith, Ann\nJones, Bo\n", [], ["line 2", "2 fields, not 1"]),
        ("1;1,50\n2;2,75\n", ["--in-header", "no"], ["ambiguous", "--in-delimiter"]),
        ("full name\nSmith,John\nDoe,Jane\n", [], ["line 2", "--in-skip-lines"]),
        ("full name\nSmith;John\nDoe;Jane\n", [], ["could be a title", "--in-skip-lines"]),
        ("Who,,Sums\nid,name,total\n1,ann,2\n", [], ["could be a title"]),
        ("name,,\nann,b,c\nbob,d,e\n", [], ["could be a title"]),
        ("name,city\nann,paris\n\nbob,rome,x\ncy,oslo,y\n", [], ["line 4", "3 fields"]),
        ("1,a\n2,b\n", [], ["looks like data", "--in-header"]),
        ("1\t5.00\n2\t123", BCP, ["line 2", "cut short"]),
        ("1\t5.00\n2\t123", ["--in-format", "escaped"], ["line 2", "cut short"]),
        ("1\ta\n2\tb\tc\n", [*BCP, "--schema", "a, b, c"], ["line 1", "too few fields"]),
        ("a,b\n1,2\n3,café\n".encode("cp1252"), [], ['line 3, column "b"', "E9", "--in-encoding"]),
        ("né,b\n1,2\n".encode("cp1252"), [], ["line 1", "--in-encoding"]),
        ("a,b\n1,2\n".encode("utf-16-le"), [], ["--in-encoding"]),
        (b"a\nx\n\x81\n", ["--in-encoding", "cp1252"], ["line 3", "not valid cp1252"]),
        ("a\nx\n".encode("utf-16")[:-1], [], ["line 2", "not valid utf-16le"]),
        ("a\n".encode("utf-8-sig"), ["--in-encoding", "latin1"], ["byte order mark"]),
        ("abc\n", ["--in-widths", "1,1", "--in-header", "no"], ["line 1", "longer than its widths"]),
        ("", [], ["is empty"]),
        (b"PK\x03\x04 a workbook", [], ["Excel"]),
        ("," * 40_000 + "\n", [], ["limit is 32,767"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_names_its_place_and_publishes_nothing(convert, tmp_path, content, options, phrases):
    convert(content, *options, to="out.csv").failed(*phrases)
    assert not (tmp_path / "out.csv").exists()


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


@pytest.mark.parametrize("pack", [gzip.compress, zstd, bz2.compress])
def test_every_member_is_read_and_verified(convert, pack):
    first, second = b"n\n" + b"".join(b"%d\n" % n for n in range(200_000)), b"last\n"
    packed = pack(first) + pack(b"") + pack(second)
    assert convert(packed, name="no-extension").succeeded().out == first + second
    for cut in [len(packed) // 2, len(packed) - 1, len(pack(first)) + 3]:
        convert(packed[:cut]).failed("in.csv", "cut short")
    convert(packed + b"junk after the end").failed("in.csv")
    for flipped in [len(packed) // 2, len(pack(first)) - 2]:
        convert(packed[:flipped] + bytes([packed[flipped] ^ 4]) + packed[flipped + 1 :]).failed("in.csv")


def test_an_endless_row_is_refused_under_a_cap_on_memory_and_time():
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    for start_of_file, options in [('a,b\\n1,"', []), ('[{"a":"', []), ("", BCP)]:
        with subprocess.Popen(
            f"printf '{start_of_file}'; yes abcdefgh | tr -d '\\n'", shell=True, stdout=subprocess.PIPE
        ) as endless:
            outcome = tablehaul(
                "copy", "-", "/dev/null", "--threads", 2, *options, stdin=endless.stdout, preexec_fn=cap
            )
        outcome.failed("standard input, line", "longer than the limit")


@pytest.mark.parametrize("is_whole", [True, False])
def test_bcp_through_a_fifo_replaces_awk(minio, bucket, tmp_path, is_whole):
    os.mkfifo(tmp_path / "fifo")
    separators = ["--in-delimiter", "0x01020201", "--in-row-terminator", "0x01030301"]
    options = ["--in-format", "bcp", *separators, "--out-format", "escaped", "--split-rows", "100k"]
    process = start("copy", tmp_path / "fifo", f"s3://{bucket}/t/", *options, env=minio.env)
    rows = b"".join(
        b"%d\1\2\2\1a\tb\nc\\\1\2\2\1\0\1\2\2\1\1\2\2\x01123456.78\1\3\3\1" % n for n in range(250_000)
    )
    (tmp_path / "fifo").write_bytes(rows if is_whole else rows[:-10])
    if not is_whole:
        finish(process).failed("line 250000", "cut short")
        assert minio.objects(bucket) == {}
        return
    finish(process).succeeded()
    manifest, parts = read_dataset(minio.objects(bucket, "t/"))
    assert [part["rows"] for part in manifest["parts"]] == [100_000, 100_000, 50_000]
    assert b"".join(parts) == b"".join(b"%d\ta\\\tb\\\nc\\\\\t\t\\N\t123456.78\n" % n for n in range(250_000))


def test_a_bad_row_ends_the_run_while_the_pipe_is_still_open():
    process = start("copy", "-", "/dev/null", stdin=subprocess.PIPE, bufsize=0)
    with contextlib.suppress(BrokenPipeError):
        process.stdin.write(b"a,b\n" + b"1,2\n" * 100 + b"3\n" + b"1,2\n" * 80_000)
    assert process.wait(30) == 1
    assert b"line 102" in process.stderr.read()


def test_csv_spectrum(samples):
    files = sorted((samples / "csv-spectrum/csvs").iterdir())
    assert files
    for file in files:
        records = [
            json.loads(line)
            for line in tablehaul("copy", file, "-", "--out-format", "jsonl").text.splitlines()
        ]
        assert records == json.loads((samples / f"csv-spectrum/json/{file.stem}.json").read_text()), file.name


@pytest.mark.parametrize(
    ("name", "delimiter", "terminator", "shape"),
    [
        ("CountryRegion", "\t", "\n", (238, 3)),
        ("Employee", "\t", "\n", (290, 16)),
        ("PhoneNumberType", "+|", "&|\n", (3, 3)),
        ("JobCandidate", "+|", "&|\n", (13, 4)),
        ("ProductModel", "+|", "&|\n", (128, 6)),
    ],
)
def test_adventureworks(samples, name, delimiter, terminator, shape):
    file = samples / f"adventureworks/{name}.csv"
    rows = parse_csv(
        tablehaul(
            "copy", file, "-", *BCP, "--in-delimiter", delimiter, "--in-row-terminator", terminator
        ).text
    )
    lines = file.read_bytes().decode("utf-16").split(terminator.replace("\n", "\r\n"))[:-1]
    assert rows == [[field or None for field in line.split(delimiter)] for line in lines]
    assert (len(rows), len(rows[0])) == shape


def test_adventureworks_reviews_are_read_field_by_field(samples):
    file = samples / "adventureworks/ProductReview.csv"
    arguments = ["copy", file, "-", *BCP, "--in-encoding", "windows-1252", "--in-row-terminator", "0x0a"]
    tablehaul(*arguments).failed("--schema")
    rows = parse_csv(tablehaul(*arguments, "--schema", "a, b, c, d, e, f, g, h").text)
    assert [len(row) for row in rows] == [8] * 4
    assert "".join("\t".join(row) + "\n" for row in rows) == file.read_bytes().decode("cp1252")
