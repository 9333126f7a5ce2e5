"""--for polybase, synapse and fabric. sqlglot, an independent T-SQL parser, reads the scripts."""

import gzip
import json
import re

import pytest
import sqlglot
from sqlglot import exp

from tests.support.program import tablehaul
from tests.support.reading import files_in, parse_csv

from ..queries import numbers

TARGETS = ["polybase", "synapse", "fabric"]
LOCATION = "abfss://box@acct.dfs.core.windows.net/stage/orders/"


def statements(script):
    """Each parsed. sqlglot knows no IF, THROW or CREATE EXTERNAL, so their inner parts are parsed instead."""
    parsed = []
    for text in re.sub(r"(?m)^--.*", "", script).split(";\n")[:-1]:
        if test := re.match(r"\s*IF (?:NOT )?EXISTS \((.*?)\)\n(?=CREATE|THROW)", text, re.S):
            parsed.append(sqlglot.parse_one(test[1], "tsql"))
        else:
            parsed.append(
                sqlglot.parse_one(
                    re.sub(r"CREATE EXTERNAL (TABLE .*)\nWITH .*", r"CREATE \1", text, flags=re.S), "tsql"
                )
            )
        assert not isinstance(parsed[-1], exp.Command), text
    return parsed


def loaded_types(script):
    """Of the table that results, as the script spells them."""
    assert statements(script)
    declared = dict(re.findall(r"(?m)^    \[(.+)\] (\S+) (?:NOT )?NULL,?$", script))
    cast = dict(re.findall(r"CAST\(\[(.+)\] AS (\S+)\) AS", script))
    return (
        declared | cast | {name: kind for kind, name in re.findall(r"CONVERT\((\S+), \[(.+)\], 2\)", script)}
    )


@pytest.fixture
def export(convert, tmp_path):
    def run(content, target, *options):
        outcome = convert(content, "--for", target, *options, to="orders/")
        outcome.files = files_in(tmp_path / "orders")
        outcome.script = outcome.files.get("_load.sql", b"").decode()
        outcome.parts = [
            gzip.decompress(data) for name, data in sorted(outcome.files.items()) if name.endswith(".gz")
        ]
        return outcome

    return run


# A declared type and a value, then the column in a dedicated pool, and in Fabric if it differs.
TYPES = [
    ("bit", "1", "bit"),
    ("tinyint", "255", "tinyint", "smallint"),
    ("int", "-1", "int"),
    ("bigint", "1", "bigint"),
    ("real", "1.5", "real"),
    ("float", "1e+300", "float"),
    ("decimal(38,10)", "1.0000000000", "decimal(38,10)"),
    ("date", "2024-02-29", "date"),
    ("time(7)", "01:02:03.1234560", "time(7)", "time(6)"),
    ("datetime2(3)", "2024-02-29 01:02:03.997", "datetime2(3)"),
    ("datetimeoffset(0)", "2024-02-29 01:02:03+05:30", "datetimeoffset(0)", "varchar(34)"),
    ("uniqueidentifier", "6f9619ff-8b86-d011-b42d-00c04fc964ff", "uniqueidentifier"),
    ("varbinary(4)", "00ff", "varbinary(4)"),
    ("varchar(20)", "0042", "nvarchar(20)", "varchar(20)"),
    ("varchar(3)", "añb", "nvarchar(3)", "varchar(16)"),
    ("varchar(10)", "😀" * 10, "nvarchar(32)", "varchar(64)"),
    ("text", "x" * 5000, "nvarchar(max)", "varchar(8000)"),
]


@pytest.mark.parametrize("target", TARGETS)
def test_declared_types_get_columns_that_hold_their_values(export, target):
    schema = ", ".join(f"c{index} {case[0]}" for index, case in enumerate(TYPES))
    outcome = export(
        ",".join(case[1] for case in TYPES) + "\n", target, "--schema", schema, "--in-header", "no"
    ).succeeded()
    assert list(loaded_types(outcome.script).values()) == [
        case[-1 if target == "fabric" else 2] for case in TYPES
    ]
    assert ("HEAP" in outcome.script) == (target != "fabric")
    assert outcome.parts[0].decode().count("~|~" if target == "polybase" else ",") == len(TYPES) - 1


def test_untyped_text_is_kept_as_it_is_and_typed_by_all_its_values(export):
    rows = "1,1.5,01234,2024-01-01,true,,7\n" * 200_000 + "2,1.25,5,2024-01-02,false,,x\n"
    outcome = export("id,price,zip,day,flag,none,late\n" + rows, "synapse").succeeded()
    text = "nvarchar(16)"
    assert list(loaded_types(outcome.script).values()) == [
        "bigint",
        "decimal(18,2)",
        text,
        "date",
        text,
        text,
        text,
    ]
    assert b"".join(outcome.parts).decode() == rows
    assert "COUNT_BIG(*) <> 200001" in outcome.script


@pytest.mark.parametrize("target", ["synapse", "fabric"])
def test_copy_into_describes_the_files(export, target):
    rows = '1,"a,""b""\r\nc"\n2,""\n3,\n'
    outcome = export("id,v\n" + rows, target, "--location", LOCATION, "--into", "stage.o").succeeded()
    assert parse_csv(outcome.parts[0].decode()) == [["1", 'a,"b"\r\nc'], ["2", ""], ["3", None]]
    _, copy, check = statements(outcome.script)
    assert (copy.this.sql("tsql"), copy.args["files"][0].name) == (
        "[stage].[o]",
        "https://acct.blob.core.windows.net/box/stage/orders/part-*",
    )
    options = {option.name: option.expression and option.expression.name for option in copy.args["params"]}
    expected = {
        "FILE_TYPE": "CSV",
        "MAXERRORS": "0",
        "COMPRESSION": "Gzip",
        "FIELDQUOTE": '"',
        "FIELDTERMINATOR": ",",
        "ROWTERMINATOR": "0x0A",
        "FIRSTROW": "1",
        "ENCODING": "UTF8",
    }
    assert (
        options.items() >= (expected | ({"MATCH_COLUMN_COUNT": "ON"} if target == "fabric" else {})).items()
    )
    assert "COUNT_BIG([v]) <> 2" in check.sql("tsql")


def test_polybase_gets_a_source_a_format_an_external_table_and_a_ctas(export):
    outcome = export(
        'id,v\n1,"5"" a|b"\n', "polybase", "--location", LOCATION, "--out-encoding", "utf-16le"
    ).succeeded()
    assert outcome.parts == ['1~|~5" a|b\n'.encode("utf-16le")]
    for phrase in [
        "LOCATION = 'abfss://box@acct.dfs.core.windows.net'",
        "FIELD_TERMINATOR = '~|~', USE_TYPE_DEFAULT = FALSE, ENCODING = 'UTF16'",
        "compress.GzipCodec",
        "LOCATION = '/stage/orders/'",
        "REJECT_VALUE = 0",
    ]:
        assert phrase in outcome.script
    ctas = statements(outcome.script)[-2]
    assert [table.name for table in ctas.find_all(exp.Table)] == ["orders", "orders_external"]


@pytest.mark.parametrize(
    ("target", "value", "options", "phrase"),
    [
        ("polybase", '"a\nb"', [], "line break"),
        ("polybase", '"a\rb"', [], "line break"),
        ("polybase", '""', [], "empty-vs-null"),
        ("polybase", "a~|~b", [], "delimiter"),
        ("polybase", "x" * 500_001, [], "the row takes"),
        ("fabric", "x" * 1_000_001, [], "at most 1.0 MB"),
        ("fabric", "01:02:03.1234567", ["--type", "v=time(7)"], "seventh"),
        ("synapse", "NaN", ["--type", "v=float"], "no NaN"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_value_that_the_target_would_misread_stops_the_export(export, target, value, options, phrase):
    outcome = export(f"id,v\n1,\n2,{value}\n", target, *options).failed("line 3", phrase)
    assert outcome.files == {}


def test_permitted_losses_are_counted(export):
    outcome = export('id,v\n1,"a\nb"\n2,""\n', "polybase", "--allow-loss", "newlines,empty-vs-null", "--json")
    assert (json.loads(outcome.text)["losses"], outcome.parts) == (
        {"newlines": 1, "empty-vs-null": 1},
        [b"1~|~a b\n2~|~\n"],
    )


def test_infinity_from_postgresql_is_refused(postgres, tmp_path):
    tablehaul(
        "copy",
        postgres.url(),
        f"{tmp_path}/t/",
        "--query",
        "SELECT 'infinity'::date AS d",
        "--for",
        "synapse",
    ).failed("infinity", '"d"')


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("to", "options"),
    [
        ("t/", "--out-encoding utf-16be"),
        ("t/", "--out-encoding latin1"),
        ("t/", "--compression zstd"),
        ("t/", "--out-format escaped"),
        ("t/", "--out-null NULL"),
        ("_t/", ""),
        ("t.txt", "--compression gzip"),
    ],
)
def test_what_the_target_cannot_read_is_refused_at_once(convert, tmp_path, target, to, options):
    convert("a\n1\n", "--for", target, *options.split(), to=to).failed(code=2)
    tablehaul("recode", "in.csv", to, "--for", target, *options.split(), cwd=tmp_path).failed(code=2)
    assert list(files_in(tmp_path)) == ["in.csv"]


@pytest.mark.parametrize("target", TARGETS)
def test_names_stay_names(export, target):
    name = "a]; DROP TABLE x; --'é"
    outcome = export(
        f"{name},b\n1,2\n",
        target,
        "--in-delimiter",
        ",",
        "--into",
        '"t]--"',
        "--location",
        LOCATION + "it's/",
    ).succeeded()
    create = next(statement for statement in statements(outcome.script) if isinstance(statement, exp.Create))
    assert [column.name for column in create.find_all(exp.ColumnDef)] == [name, "b"]
    assert create.find(exp.Table).name.startswith("t]--")


@pytest.mark.parametrize("header", ['"a\nGO\n"', "$(x)", "b,B", "x" * 129])
def test_names_that_a_script_cannot_hold_are_refused(export, header):
    export(f"{header}\n", "synapse").failed("the name of column")


def test_an_append_describes_all_parts_and_no_script_goes_stale(export, convert, tmp_path):
    export("v\n1\n", "synapse").succeeded()
    outcome = export("v\n" + "x" * 20 + "\n", "synapse", "--mode", "append").succeeded()
    assert (loaded_types(outcome.script), "<> 2" in outcome.script) == ({"v": "nvarchar(32)"}, True)
    convert("v\n" + "x" * 40 + "\n", "--mode", "append", "--out-header", "no", to="orders/").succeeded()
    outcome = export("v\n1\n", "synapse", "--mode", "append").failed("tablehaul sql")
    assert outcome.script == ""
    assert loaded_types(tablehaul("sql", tmp_path / "orders", "--for", "synapse").text) == {
        "v": "nvarchar(64)"
    }


@pytest.mark.parametrize("target", TARGETS)
def test_sql_prints_the_same_script_and_checks_a_dataset_that_lacks_one(export, convert, tmp_path, target):
    script = export("id,v\n1,x\n", target).script
    assert tablehaul("sql", "orders/", "--for", target, cwd=tmp_path).text == script
    convert('id,v\n1,"a\nb"\n', to="plain/").succeeded()
    outcome = tablehaul("sql", "plain/", "--for", target, cwd=tmp_path)
    if target == "polybase":
        outcome.failed("line break")
    else:
        assert (loaded_types(outcome.text)["id"], "FIRSTROW = 2" in outcome.text) == ("bigint", True)


@pytest.mark.parametrize("target", TARGETS)
def test_parquet(export, target):
    outcome = export('id,v\n1,"a\nb"\n', target, "--out-format", "parquet").succeeded()
    assert (loaded_types(outcome.script)["id"], "PARQUET" in outcome.script, "FIELD" in outcome.script) == (
        "bigint",
        True,
        False,
    )


def test_a_table_of_known_size_is_split_for_many_readers(sqlite, tmp_path):
    tablehaul("copy", sqlite, tmp_path / "n.parquet", "--query", numbers(1_000_000)).succeeded()
    outcome = tablehaul("copy", tmp_path / "n.parquet", f"{tmp_path}/t/", "--for", "synapse", "--json")
    assert json.loads(outcome.text)["parts"] == 10


EXPORTS = {
    "orders/1.txt.gz": gzip.compress(b"1|caf\xe9|2024-01-01\n"),
    "orders/2.txt.gz": gzip.compress(b"2.5|" + b"x" * 20 + b"|\n"),
    "orders/3.txt.gz": gzip.compress(b""),
    "items/1.txt.gz": gzip.compress(b'7|5" disk\n8|\n'),
}


def test_a_recoded_tree_gets_a_script_for_each_table_also_on_a_rerun(tree):
    options = [
        "--for",
        "polybase",
        "--into",
        "stage.{table}",
        "--location",
        "abfss://box@acct.dfs.core.windows.net/utf8/",
    ]
    tree.write(EXPORTS).recode(*options).succeeded()
    first = files_in(tree.out)
    assert {name: gzip.decompress(data).decode() for name, data in tree.data().items()} == {
        name: gzip.decompress(data).decode("latin1") for name, data in EXPORTS.items()
    }
    orders = first["orders/_load.sql"].decode()
    assert list(loaded_types(orders).values()) == ["decimal(20,1)", "nvarchar(32)", "date"]
    assert all(
        phrase in orders
        for phrase in ["'/utf8/orders/'", "FIELD_TERMINATOR = '|'", "[stage].[orders]", "<> 2"]
    )
    assert first["_load.sql"] == first["items/_load.sql"] + b"\n" + first["orders/_load.sql"]
    assert json.loads(tree.recode(*options, "--json").text)["skipped"] == 4
    assert files_in(tree.out) == first


def test_schemas_name_and_type_a_netezza_export(tree):
    (tree.folder / "orders.sql").write_text(
        "CREATE TABLE orders (id integer NOT NULL, name varchar(9), day date)"
    )
    tree.write({"orders/1": b"1|a\\|\xe9|NULL\n"}).recode(
        "--for", "synapse", "--in-format", "netezza", "--in-escape", "\\", "--schemas", "."
    ).succeeded()
    assert tree.data() == {"orders/1": '1|"a|é"|\n'.encode()}
    assert loaded_types((tree.out / "_load.sql").read_text()) == {
        "id": "int",
        "name": "nvarchar(9)",
        "day": "date",
    }


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        (b"1|a|\n" * 20 + b"2|broken\nline|\n", "line 21"),
        (b"2|broken\nline|\n1|a|\n", "either ragged"),
        (b"1|a\n2|b\n", "differ in their columns"),
    ],
)
def test_a_table_that_would_not_load_gets_no_script(tree, content, phrase):
    tree.write(EXPORTS).recode("--for", "polybase").succeeded()
    tree.write({"orders/4.txt.gz": gzip.compress(content)}).recode("--for", "polybase").failed(
        "orders/4.txt.gz", phrase
    )
    assert [name for name in files_in(tree.out) if name.endswith(".sql")] == ["items/_load.sql"]


def test_a_stranger_in_a_tables_folder_is_refused(tree):
    (tree.out / "orders/old").mkdir(parents=True)
    (tree.out / "orders/old/1").write_text("1")
    tree.write(EXPORTS).recode("--for", "fabric").failed("would be loaded as part of")


def test_stray_quotes_do_not_join_rows(tree):
    tree.write({"t/a.txt": b'1|a|x\n2|"big|x\n3|b|x\n4|tv 5"|x\n'})
    tree.recode("--for", "synapse").failed("line 2", "--in-quote none")
    tree.recode("--for", "synapse", "--in-quote", "none").succeeded()
    assert "<> 4" in (tree.out / "_load.sql").read_text()


@pytest.mark.parametrize(
    ("names", "phrase"),
    [(["customers.txt", "products.txt"], "as one table"), (["a/b/1", "a_b/1"], "both be")],
)
def test_two_tables_never_become_one(tree, names, phrase):
    tree.write(dict.fromkeys(names, b"1|a\n2|b\n")).recode("--for", "synapse").failed(phrase)


def test_the_roots_script_keeps_tables_that_a_rerun_did_not_choose(tree):
    tree.write(EXPORTS).recode("--for", "synapse").succeeded()
    whole = (tree.out / "_load.sql").read_text()
    tree.recode("--for", "synapse", "--table", "orders").succeeded()
    assert (tree.out / "_load.sql").read_text() == whole


def test_only_a_verb_that_has_max_rejects_suggests_it(tmp_path):
    (tmp_path / "in.csv").write_text("a,b\n1,2\n3,4,5\n6,7\n")
    for verb, *rest in [["copy", "out/"], ["recode", "out.csv"], ["sql"]]:
        outcome = tablehaul(verb, "in.csv", *rest, "--for", "synapse", cwd=tmp_path).failed("3 fields")
        assert ("--max-rejects" in outcome.err) == (verb == "copy")
