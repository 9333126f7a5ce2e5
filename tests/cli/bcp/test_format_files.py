"""Format files, without a server."""

import pytest

from tests.support.program import tablehaul
from tests.support.reading import parse_csv

PLAIN = """14.0
4
1 SQLCHAR 0 5 ""     2 zip ""
2 SQLCHAR 0 0 ",\\"" 0 skipped ""
3 SQLCHAR 0 0 "\\";" 3 unit~cost Cyrillic_General_CI_AS
4 SQLINT  1 4 "\\r\\n" 1 id ""
"""
XML = """<?xml version="1.0"?>
<BCPFORMAT xmlns="http://schemas.microsoft.com/sqlserver/2004/bulkload/format" xmlns:x="http://www.w3.org/2001/XMLSchema-instance">
 <RECORD>
  <FIELD ID="a" x:type="CharFixed" LENGTH="5"/> <!-- a comment -->
  <FIELD ID="b" x:type="CharTerm" TERMINATOR=",&quot;"/>
  <FIELD ID="c" x:type="CharTerm" TERMINATOR='";' COLLATION="Cyrillic_General_CI_AS"/>
  <FIELD ID="d" x:type="NativePrefix" PREFIX_LENGTH="1" TERMINATOR="\\r\\n"/>
 </RECORD>
 <ROW>
  <COLUMN SOURCE="d" NAME="id" x:type="SQLINT"/> <COLUMN SOURCE="a" NAME="zip"/> <COLUMN SOURCE="c" NAME="unit cost"/>
 </ROW>
</BCPFORMAT>"""
DATA = b'0042 x,"\xc6\n";\x04\x0a\0\0\0\r\n' + b'12345,"\0";\xff\r\n'
ROWS = [["id", "zip", "unit cost"], ["10", "0042 ", "Ж\n"], [None, "12345", ""]]


@pytest.fixture
def read(convert, tmp_path):
    def run(layout, data, *options, **settings):
        (tmp_path / "f.fmt").write_bytes(layout if isinstance(layout, bytes) else layout.encode())
        return convert(data, "--format-file", "f.fmt", *options, name="in.dat", **settings)

    return run


@pytest.mark.parametrize(
    "layout",
    [
        PLAIN,
        XML,
        XML.encode("utf-16"),
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.rstrip(),
        "\n" + PLAIN.replace(" 0 ", "\t0\t").replace("\n", "  \n\n").replace("SQLCHAR", "sqlchar"),
        PLAIN.replace("unit~cost", "unit cost").replace('",\\""', '",""'),
    ],
    ids=range(7),
)
def test_reordered_skipped_fixed_and_collated_fields(read, convert, layout):
    assert parse_csv(read(layout, DATA).text) == ROWS
    written = convert('id,zip,cost\n10,0042,"Ж\n"\n,12345,""\n', "--out-format-file", "f.fmt").succeeded()
    assert written.out == DATA.replace(b"x,", b",")


@pytest.mark.parametrize("name", ["ndjson", "product", "tsjson"])
@pytest.mark.parametrize("written", ["again.fmt", "again.xml"])
def test_microsofts_format_files_round_trip(samples, tmp_path, name, written):
    (tmp_path / "empty").write_bytes(b"")
    original = samples / "format-files" / f"{name}.fmt"
    for source, copy in [(original, written), (written, "last.fmt")]:
        tablehaul(
            "inspect", "empty", "--format-file", source, "--write-format-file", copy, cwd=tmp_path
        ).succeeded()
    assert (tmp_path / "last.fmt").read_text().split()[1:] == original.read_text().split()[1:]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("id;unit cost;a~b\r\n1;2,5;\r\n", "utf-8"), ("id\tunit cost\ta~b\n1\t2,5\t\n", "utf-16")],
)
@pytest.mark.parametrize("name", ["f.fmt", "f.xml"])
def test_one_is_made_from_a_data_file(tmp_path, text, encoding, name):
    (tmp_path / "in.csv").write_bytes(text.encode(encoding))
    assert "-F 2" in tablehaul("inspect", "in.csv", "--write-format-file", name, cwd=tmp_path).succeeded().err
    read = tablehaul("copy", "in.csv", "-", "--format-file", name, "--first-row", 2, cwd=tmp_path)
    assert read.text == 'id,unit cost,a~b\n1,"2,5",\n'
    (tmp_path / "in.csv").write_text('a,b\n1,"x"\n')
    tablehaul("inspect", "in.csv", "--write-format-file", "no.fmt", cwd=tmp_path).failed("line 2", "quoted")


LINES = '12.0\n2\n1 SQLCHAR 0 0 "," 1 a SQL_Latin1_General_CP1_CI_AS\n2 SQLCHAR 0 0 "\\r\\n" 2 b ""\n'


@pytest.mark.parametrize(
    ("layout", "data", "phrases", "code"),
    [
        (LINES, b"1,2\n3,4\n", ["record 1, byte offset 0", "end in \\n alone"], 1),
        (LINES, b"1,2\r\n3,4", ["record 2, byte offset 5", "cut short"], 1),
        (LINES, "é,2\r\n".encode(), ["UTF-8 already"], 1),
        (LINES, "1,2\r\n".encode("utf-16"), ["UTF-16"], 1),
        (
            PLAIN,
            DATA.replace(b"\x04\x0a\0\0\0", b"\x04\x0a\0\0\0\0"),
            ["record 1", "not followed by its terminator"],
            1,
        ),
        (LINES.replace("\n2\n", "\n3\n"), b"", ["announces 3 fields"], 2),
        (LINES.replace(" 2 b", " 1 b"), b"", ["field 2", "column 1 too"], 2),
        (LINES.replace("2 SQLCHAR", "2 SQLWORD"), b"", ["field 2", "SQLWORD"], 2),
        (LINES.replace('","', ","), b"", ["line 3"], 2),
        (XML[:-20], b"", ["line 1"], 2),
    ],
    ids=range(10),
)
def test_what_does_not_fit_is_named(read, layout, data, phrases, code):
    read(layout, data).failed(*phrases, code=code)


def test_fields_go_to_columns_by_number(read, postgres):
    postgres.sql("CREATE TABLE numbered (b int, a numeric(4,1))")
    read(LINES, b" 7,.5\r\n", "--into", "numbered", to=postgres.url()).succeeded()
    assert postgres.sql("SELECT b, a FROM numbered") == "7|0.5"
    read(PLAIN, DATA, "--into", "numbered", "--mode", "append", to=postgres.url()).failed("column 3", "has 2")


@pytest.mark.parametrize(("value", "phrase"), [("123456", "holds 5"), ("", "fixed width")])
def test_writing_never_cuts_or_blanks(read, convert, value, phrase):
    read(PLAIN, b"").succeeded()
    convert(f"id,zip,cost\n1,{value},x\n", "--out-format-file", "f.fmt").failed('column "zip"', phrase)
