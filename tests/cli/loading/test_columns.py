"""The destination conformance suite: which column takes each value, and what it refuses."""

import pytest

from tests.support.program import tablehaul

from .conftest import summary

TEXTS = [None, "", "a  ", "N", "\\N", "NULL", "D:\\x\\", "a\tb\r\nc", "é表😀", "0042", "😀x" * 35_000]
# A declared type, then values as the program spells them.
TYPED = {
    "bit": ["1", "0"],
    "tinyint": ["0", "255"],
    "smallint": ["-32768", "32767"],
    "int": ["-2147483648", "2147483647"],
    "bigint": ["-9223372036854775808", "9223372036854775807"],
    "decimal(38,10)": ["9" * 28 + "." + "9" * 10, "-0.2500000000"],
    "money": ["922337203685477.5807", "-0.0001"],
    "real": ["2.15", "-3.4028235e+38"],
    "float": ["0.30000000000000004", "-1.7976931348623157e+308"],
    "date": ["0001-01-01", "9999-12-31"],
    "time(3)": ["00:00:00.000", "23:59:59.999"],
    "datetime2(6)": ["0001-01-01 00:00:00.000000", "9999-12-31 23:59:59.999999"],
    "datetimeoffset(3)": ["1969-12-31 23:59:59.999+00:00", "2020-01-01 01:30:00.000+00:00"],
    "uniqueidentifier": ["00112233-4455-6677-8899-aabbccddeeff", "ffffffff-0000-0000-0000-000000000001"],
    "varbinary(3)": ["00ff10", '""'],
    "nvarchar(2)": ["é表", '""'],
}


def test_text_arrives_as_it_is(t):
    t.create(f"id int, v {t.db.text}, after int")
    t.load([{"id": index, "v": text, "after": 7} for index, text in enumerate(TEXTS)]).succeeded()
    assert t.rows() == [[index, text, 7] for index, text in enumerate(TEXTS)]


def test_every_type_survives_a_new_table_and_a_copy_to_each_database(t, target_in, pg, tmp_path):
    header = ",".join(["id", *(f"c{index}" for index in range(len(TYPED)))])
    rows = [",".join([str(row), *(values[row] for values in TYPED.values())]) for row in range(2)]
    text = "\n".join([header, *rows, "2" + "," * len(TYPED), ""])
    t.load(
        text, "--schema", ", ".join(["id int", *(f"c{index} {kind}" for index, kind in enumerate(TYPED))])
    ).succeeded()
    assert t.export() == text
    for copy in [target_in(pg), target_in(t.db)]:
        tablehaul("copy", t.db.url, copy.db.url, "--table", t.name, "--into", copy.name).succeeded()
        assert copy.export() == text


def test_a_database_source_keeps_its_key_and_nullability(t, target_in, pg):
    source = target_in(pg).create(
        "b int, a varchar(3), n int NOT NULL, v int, PRIMARY KEY (a, b)", "1, '😀😀😀', 2, NULL"
    )
    tablehaul("copy", pg.url, t.db.url, "--table", source.name, "--into", t.name).succeeded()
    assert t.rows() == [[1, "😀😀😀", 2, None]]
    t.load("a,b,n\nx,1,\n", "--mode", "append").failed('column "n"', "NOT NULL")
    t.load("a,b,n\nx,1,1\nx,2,1\n", "--mode", "upsert").succeeded()
    t.load("a,b,n\nx,1,1\n", "--mode", "append").failed()
    assert t.count() == 3


def test_inferred_types_lose_nothing(t):
    text = "id,zip,price,day,seen\n1,0042,1.50,2024-02-29,2024-02-29 13:05:09.997\n2,7,-22.25,,\n"
    t.load(text).succeeded()
    assert t.export() == text
    kinds = list(t.columns().values())
    assert ("int" in kinds[0], "(18,2)" in kinds[2], kinds[3]) == (True, True, "date")
    assert kinds[1] in ("text", "nvarchar(255)")


def test_defaults_for_new_columns(t):
    options = ["--default-type", "varchar(20)", "--default-type", "decimal(20,4)", "--type", "d=varchar(5)"]
    t.load("a,b,c,d\n" + "x" * 21 + ",1.5,1,y\n", *options).failed("too long", "--drift")
    t.load("a,b,c,d\nx,1.5,1,y\n", *options).succeeded()
    assert [kind.partition("(")[2] for kind in t.columns().values()] == ["20)", "20,4)", "", "5)"]
    t.load("a,b\n1.50,true\n", "--all-text", "--into", f"{t.name}_text").succeeded()
    assert t.rows(suffix="_text") == [["1.50", "true"]]


def test_names_match_in_any_order_or_case_or_by_a_map(t):
    t.create("a int, b int, c int, d int")
    t.load("C,x,a\n3,2,1\n", "--map", "x=b").succeeded()
    assert t.rows() == [[1, 2, 3, None]]
    t.load("a,x\n1,2\n", "--map", "x=a", "--mode", "append").failed('"a" and "x"')
    t.load("a\n1\n", "--map", "y=a", "--mode", "append").failed('"y"', code=2)
    t.load("1,2,3,4\n5,6,7,8\n", "--mode", "append", "--drift").failed("--in-header no")


def test_odd_names_stay_names(t):
    t.db.differs("does not undo a doubled ] in INSERT BULK", "Babelfish")
    t.load('unit cost,a]b,"x""; drop",select\n1,2,3,4\n').succeeded()
    assert list(t.columns()) == ["unit cost", "a]b", 'x"; drop', "select"]
    t.load('"x""; drop",a]b\n3,9\n', "--mode", "upsert", "--key", '[x"; drop]').succeeded()
    assert t.export().endswith("\n1,9,3,4\n")


def test_names_can_be_folded(t):
    t.load("Größe,ÉTÉ\n1,2\n", "--fold-names", "lower", "--into", t.name.upper()).succeeded()
    assert list(t.columns()) == ["größe", "été"]


def test_fields_without_names_go_by_position_around_generated_columns(t):
    t.create(f"id {t.db.identity}, v int, twice {t.db.computed('v * 2')}")
    for row in ["5", "20,6", "30,7,999"]:
        t.load(row + "\n", "--in-header", "no", "--mode", "append").succeeded()
    assert t.rows() == [[1, 5, 10], [20, 6, 12], [30, 7, 14]]
    t.load("1,2,3,4\n", "--in-header", "no", "--mode", "append").failed("4 fields")


@pytest.mark.parametrize("mode", ["append", "upsert"])
def test_identity_values_are_kept_and_later_ones_follow_them(t, mode):
    t.create(f"id {t.db.identity}, v int, twice {t.db.computed('v * 2')}")
    t.load("id,v,twice\n41,1,999\n", "--mode", mode).succeeded()
    t.load("id,v\n7,2\n", "--mode", "append", "--keep-identity", "no").succeeded()
    assert t.rows() == [[41, 1, 2], [42, 2, 4]]


@pytest.mark.parametrize("connections", [1, 2])
def test_null_stays_null_and_an_absent_field_takes_the_default(t, connections):
    t.create("id int, a int DEFAULT 7, b varchar(5) DEFAULT 'b' NOT NULL, c int")
    records = [{"id": 1, "a": None, "b": "x"}, {"id": 2}, {"id": 3, "a": 1, "c": 1}, {"id": 4, "b": "y"}]
    assert summary(t.load(records, "--json", "--parallel", connections))["rules"] == {"absent": 7}
    assert t.rows() == [[1, None, "x", None], [2, 7, "b", None], [3, 1, "b", 1], [4, 7, "y", None]]
    t.load("id,a,b\n1,,\n", "--mode", "replace", "--keep-nulls", "no").succeeded()
    assert t.rows() == [[1, 7, "b", None]]


@pytest.mark.parametrize(
    ("column", "value", "problem"),
    [
        ("varchar(3)", "toolong", "too long"),
        ("varchar(3)", "ab  ", "too long"),
        ("bigint", "9223372036854775808", "not a value"),
        ("int", "1.6", "digits"),
        ("int", "one", "not a value"),
        ("decimal(5,2)", "1234.5", "not a value"),
        ("decimal(5,2)", "1.235", "digits"),
        ("date", "2023-02-29", "not a value"),
        ("date", "2024-01-01 10:00:00", "more precise"),
        ("float", "0.12345678901234567890123", "digits"),
        ("int NOT NULL", "", "NOT NULL"),
    ],
)
def test_a_value_that_does_not_fit_is_named_before_it_is_sent(t, column, value, problem):
    good = "2024-01-01" if column == "date" else "1"
    t.create(f"id int, v {column}").load(f"id,v\n1,{good}\n2,{value}\n3,{good}\n").failed(
        "in.csv, line 3", 'column "v"', problem
    )
    assert t.rows() == []


def test_a_loss_that_is_allowed_is_counted(t):
    t.create("a varchar(3), b decimal(5,2)")
    report = summary(t.load("a,b\ntoolong,-1.239\nok,1\n", "--allow-loss", "truncate", "--json"))
    assert (report["losses"], t.rows()) == ({"truncate": 2}, [["ok", 1], ["too", -1.23]])


def test_numbers_and_dates_are_read_as_the_file_spells_them(t):
    t.create("id int, price decimal(9,2), day date")
    t.load("id;price;day\n1;1.234,50;01/02/2024\n").failed("--in-date-order")
    late = "".join(f"{index};1,5;01/02/2024\n" for index in range(2, 50_000))
    t.load(f"id;price;day\n1;1.234,50;01/02/2024\n{late}0;2;29/02/2024\n").succeeded()
    assert (
        t.db.value(f"SELECT count(*) FROM {t.name} WHERE day = '2024-02-01' AND price IN (1.5, 1234.5)")
        == 49_999
    )


def test_headers_that_differ_in_case_load_together(t):
    t.create("id int, v int")
    (t.folder / "h1.csv").write_text("id,v\n1,2\n")
    (t.folder / "h2.csv").write_text("V,ID\n4,3\n")
    tablehaul(*t.arguments(t.folder / "h*.csv", [])).succeeded()
    assert t.rows() == [[1, 2], [3, 4]]
