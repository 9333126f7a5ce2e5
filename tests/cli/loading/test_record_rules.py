"""The record rules, into a table and into a file."""

import json

import pytest

from tests.support.program import tablehaul
from tests.support.reading import parse_csv

from .conftest import summary


@pytest.fixture(params=["table", "file"])
def run(request, lite, target_in):
    """Returns the outcome, and the rows as text with the header first."""
    t = target_in(lite)

    def copy(content, *options):
        if request.param == "table":
            outcome = t.load(content, "--json", *options)
            return outcome, parse_csv(t.export()) if outcome.code in (0, 3) else None
        file = t.folder / "out.csv"
        outcome = tablehaul("copy", t.write(content), file, "--json", *options, cwd=t.folder)
        return outcome, parse_csv(file.read_bytes().decode()) if file.exists() else None

    return copy


def test_the_row_comes_from_a_nested_object(run):
    records = [{"meta": [1, {}], "body": {"row": {"id": 1, "v": "a"}, "n": 2}}, {"body": {"row": 5}}]
    run(records, "--record-root", "body.row")[0].failed("line 2", 'no object "row"')
    assert run(records[:1], "--record-root", "body.row")[1] == [["id", "v"], ["1", "a"]]


def test_fields_are_ignored_even_if_they_come_late_or_are_nested(run):
    records = [{"id": index, "SSN": "1"} for index in range(40_000)] + [{"id": 40_000, "tags": [1]}]
    outcome, rows = run(records, "--ignore-fields", "ssn,tags")
    assert (summary(outcome)["rules"]["ignored"], rows[0], len(rows)) == (40_001, ["id"], 40_002)


@pytest.mark.parametrize(
    "option",
    [["--ignore-fields", "x"], ["--require-fields", "x"], ["--precondition", "x>1"], ["--substitute", "x=1"]],
    ids=str,
)
def test_a_misspelt_field_is_refused(run, option):
    run("id\n1\n", *option)[0].failed('"x"', code=2)


def test_a_bad_record_stops_the_run_or_is_set_aside_or_discarded(run, tmp_path):
    records = [
        {"id": 1, "qty": 2},
        {"qty": 3},
        {"id": None, "qty": 3},
        {"id": 4, "qty": 0},
        {"id": 5, "qty": 10},
    ]
    rules = ["--require-fields", "id", "--precondition", "qty > 1", "--mode", "replace"]
    run(records, *rules)[0].failed("line 2", "required")
    outcome, rows = run(records, *rules, "--bad-records", "reject", "--rejects", "bad.jsonl")
    report, kept = summary(outcome, 3), [["id", "qty"], ["1", "2"], ["5", "10"]]
    assert (report["rejects"], report["rules"], rows) == (
        3,
        {"lacked_required": 2, "failed_precondition": 1},
        kept,
    )
    rejects = [json.loads(line) for line in (tmp_path / "bad.jsonl").read_text().splitlines()]
    assert [(reject["line"], json.loads(reject["text"])) for reject in rejects] == list(
        enumerate(records, 1)
    )[1:4]
    outcome, rows = run(records, *rules, "--bad-records", "discard")
    assert (summary(outcome, 3)["discarded"], rows) == (3, kept)
    run(records, *rules, "--bad-records", "discard", "--max-rejects", 2)[0].failed("line 4")


@pytest.mark.parametrize(
    ("condition", "passing"),
    [
        ("n >= 9.50", "23"),
        ("n=10", "3"),
        ("n != 10", "12"),
        ("n < 1e40", "123"),
        ("s = 'it''s'", "1"),
        ("s <> b", "13"),
        ("s = '10'", ""),
        ("[a b] > 2024-01-01", "23"),
        ("[a b] <= '2024-01-01 00:00'", "1"),
        ("ok = true", "13"),
    ],
)
def test_preconditions(run, condition, passing):
    text = "id,n,s,a b,ok\n1,-2,it's,2024-01-01T00:00:00,true\n2,9.5,b,2024-01-01 00:00:01,0\n3,10,010,2025-01-01,1\n4,,,,\n"
    rows = run(text, "--precondition", condition, "--bad-records", "discard")[1]
    assert "".join(row[0] for row in rows[1:]) == passing


def test_a_marker_becomes_null_and_newlines_are_replaced(run):
    records = [{"id": 1, "n": "n/a", "s": "a\r\nb\nc\rd"}, {"id": 2, "n": 5, "s": "n/a"}]
    outcome, rows = run(records, "--null-marker", "n/a", "--replace-newlines", " ", "--type", "n=int")
    assert rows[1:] == [["1", None, "a b c d"], ["2", "5", None]]
    assert summary(outcome)["rules"] == {"null_markers": 2, "newlines_replaced": 1}


def test_lists_and_maps_are_rejected_or_kept_as_json(run, lite, target_in):
    records = [{"id": 1, "v": {"a": [1, "é"]}}]
    run(records, "--nested", "reject")[0].failed("list or a map", "--nested json")
    outcome, rows = run(records, "--nested", "json")
    assert (json.loads(rows[1][1]), summary(outcome)["rules"]) == (records[0]["v"], {"nested_as_json": 1})
    target_in(lite).load(records).failed("list or a map")


def test_absent_fields_can_be_rejected_but_null_is_not_absent(run):
    outcome, rows = run([{"id": 1, "v": None}, {"id": 2}], "--reject-absent", "--max-rejects", 1)
    assert (summary(outcome, 3)["rules"], rows[1:]) == ({"rejected_absent": 1}, [["1", None]])


@pytest.mark.parametrize(
    ("only", "expected"), [([], "-1 0 -1 0"), (["absent"], None), (["invalid"], "-1 0 None None")]
)
def test_substitutes_by_column_and_by_type(run, only, expected):
    records = [{"id": 1, "a": "x", "b": 1.5}, {"id": 2}, {"id": 3, "a": None, "b": 7}]
    options = ["--type", "a=int", "--type", "b=bigint", "--substitute-type", "int=0", "--substitute", "a=-1"]
    outcome, rows = run(records, *options, *(f"--substitute-for={word}" for word in only))
    if expected is None:
        outcome.failed("line 1", "'x'")
    else:
        assert " ".join(str(value) for row in rows[1:] for value in row[1:]) == expected + " None 7"
        assert summary(outcome)["rules"]["substituted_invalid"] == 2


def test_substitutes_go_by_the_tables_own_columns(t):
    t.create("id int, n int NOT NULL, s varchar(3), day date, never int NOT NULL")
    text = "id,n,s,day\n1,,toolong,soon\n"
    t.load(text, "--substitute", "n=oops", "--substitute", "never=1").failed("'oops'")
    t.load(
        text, "--substitute-type", "int=0", "--substitute", "s=?", "--substitute-type", "date=1900-01-01"
    ).succeeded()
    assert t.export() == "id,n,s,day,never\n1,0,?,1900-01-01,0\n"


def test_rows_of_a_database_are_rejected_with_their_values(lite, target_in, tmp_path):
    t = target_in(lite).create("id int, v varchar(3)")
    query = "SELECT 1 id, 'ok' v UNION ALL SELECT 2, 'ok' UNION ALL SELECT 3, 'toolong'"
    options = ["--query", query, "--into", t.name, "--precondition", "id != 2", "--max-rejects", 2]
    tablehaul("copy", lite.url, lite.url, *options, "--rejects", tmp_path / "bad.jsonl").failed(code=3)
    rejects = [json.loads(line) for line in (tmp_path / "bad.jsonl").read_text().splitlines()]
    assert [(reject["row"], json.loads(reject["text"])["v"]) for reject in rejects] == [
        (2, "ok"),
        (3, "toolong"),
    ]
    assert t.rows() == [[1, "ok"]]


def test_a_late_field_is_ignored_in_any_case(t):
    records = [{"id": index} for index in range(40_000)] + [{"id": -1, "Secret": "x"}]
    outcome = t.load(records, "--drift", "--ignore-fields", "secret,tpyo").succeeded()
    assert list(t.columns()) == ["id"]
    assert '"tpyo", which no record had' in outcome.err


def test_a_record_that_fails_a_rule_adds_no_column(t):
    t.create("id int")
    records = [{"id": 1}, {"id": -1, "junk": 1}]
    outcome = t.load(records, "--drift", "--precondition", "id > 0", "--bad-records", "discard")
    assert (outcome.code, t.rows()) == (3, [[1]])


def test_substitutes_in_an_upsert_are_for_new_rows_and_not_for_keys(t):
    t.create("id int PRIMARY KEY, a varchar(9), d varchar(9) DEFAULT 'd', b varchar(9)", "1, 'a', 'old', 'b'")
    t.load("id,b\n1,y\n2,z\n", "--mode", "upsert", "--substitute-type", "text=NA").succeeded()
    assert t.rows() == [[1, "a", "old", "y"], [2, "NA", "NA", "z"]]
    t.load("id,b\nx,y\n", "--mode", "upsert", "--substitute-type", "int=1").failed("'x'")
