"""redshift:// and manifest --execute, on PostgreSQL with only the COPY substituted."""

import json

import pytest

from .conftest import chunks, parsed


@pytest.fixture
def load(cluster, export, table, tmp_path):
    def run(content, *options):
        (tmp_path / "in.csv").write_text(content)
        return export.run(
            "copy",
            tmp_path / "in.csv",
            cluster.url,
            "--stage",
            f"s3://{export.bucket}/stage",
            "--into",
            table,
            *options,
        )

    return run


@pytest.fixture
def rows(postgres, table):
    return lambda: json.loads(postgres.sql(f"SELECT coalesce(json_agg(t ORDER BY id), '[]') FROM {table} t"))


def pairs(rows):
    return [tuple(row.values()) for row in rows()]


@pytest.mark.parametrize("out_format", ["escaped", "parquet"])
def test_the_four_modes(load, rows, cluster, export, out_format):
    def run(content, *options):
        return load(content, "--out-format", out_format, *options)

    assert "Created" in run('id,v\n1,"a\tb\\\nc"\n2,""\n3,\n', "--key", "ID").succeeded().err
    assert pairs(rows) == [(1, "a\tb\\\nc"), (2, ""), (3, None)]
    run("id,v\n4,d\n").failed("already holds rows")
    run("id,v\n1,a\n2,b\n", "--mode", "replace").succeeded()
    run("V,id\nc,3\n", "--mode", "append").succeeded()
    run("id,note\n2,B\n4,d\n", "--mode", "upsert", "--map", "note=v").succeeded()
    assert pairs(rows) == [(1, "a"), (2, "B"), (3, "c"), (4, "d")]
    assert export.minio.objects(export.bucket) == {}
    assert not any("TRUNCATE" in sql for sql in cluster.statements)
    assert all(parsed(sql) for sql in cluster.statements if not sql.startswith(("LOCK", "SET")))


@pytest.mark.parametrize("mode", ["append", "replace", "upsert"])
@pytest.mark.parametrize("fault", ["count", "stl_load_errors", "sys_load_error_detail"])
def test_a_failed_load_changes_nothing(load, rows, cluster, export, mode, fault):
    load("id,v\n1,a\n", "--key", "id").succeeded()
    if fault == "count":
        cluster.drops_rows, phrases = 1, ["the files hold 2 rows, COPY reports 1 row"]
    else:
        cluster.bad_row, phrases = (
            fault,
            ["Load into table failed", "\n    s3://b/k, line 3, column qty: Invalid digit"],
        )
    load("id,v\n2,b\n3,c\n", "--mode", mode).failed(*phrases, "The export is kept in s3://")
    assert pairs(rows) == [(1, "a")]
    assert any(name.endswith("_load.sql") for name in export.minio.objects(export.bucket))


def test_a_failed_create_leaves_no_table(load, cluster, postgres, table):
    cluster.drops_rows = 1
    load("id\n1\n").failed("counts differ")
    assert postgres.sql(f"SELECT to_regclass('{table}')") == ""


@pytest.mark.parametrize(
    ("column", "value", "phrase"),
    [
        ("numeric(5,2)", "1.239", "--allow-loss truncate"),
        ("varchar(3)", "añb", "4 bytes"),
        ("varchar(3)", "a    ", "5 bytes"),
        ("char(3)", "é", "not ASCII"),
        ("date", "2020-01-01 10:00", "date"),
        ("timestamp", "2020-01-01 10:00+02:00", "offset"),
        ("real", "0.123456789012", "float32"),
        ("smallint", "40000", "int16"),
    ],
)
def test_what_an_existing_column_would_cut_stops_the_export(
    load, postgres, table, export, column, value, phrase
):
    postgres.sql(f"CREATE TABLE {table} (id int, v {column})")
    load(f"id,v\n1,{value}\n").failed('line 2, column "v"', phrase)
    assert export.minio.objects(export.bucket) == {}


def test_keys_and_names_are_checked(load, rows, postgres, table):
    postgres.sql(f"CREATE TABLE {table} (id int, v varchar(9), w int DEFAULT 7)")
    load("id,v\n1,a\n", "--mode", "upsert").failed("--key", code=2)
    load("v\na\n", "--mode", "upsert", "--key", "id").failed("--key", code=2)
    for content in ["id,v\n1,a\n1,b\n", "id,v\n,a\n"]:
        load(content, "--mode", "upsert", "--key", "id").failed("NULL or repeated")
    load("id,x\n1,a\n").failed('no column for the field "x"')
    load("id\n1\n", "--drift").failed("Redshift takes only", code=2)
    assert "COPY" in load("id\n1\n", "--dry-run").text
    assert rows() == []
    load("id,v\n1,a\n", "--mode", "upsert", "--key", "id").succeeded()
    assert pairs(rows) == [(1, "a", 7)]


@pytest.mark.parametrize("cut", ["before", "after"])
def test_a_lost_commit_is_found_out(load, rows, cluster, cut):
    load("id\n1\n").succeeded()
    cluster.cut = cut
    outcome = load("id\n2\n", "--mode", "append")
    outcome.succeeded() if cut == "after" else outcome.failed("did not go through")
    assert len(rows()) == (2 if cut == "after" else 1)


def test_manifest_executes_each_table_by_itself(export, cluster, postgres, table, rows):
    postgres.sql(f"CREATE TABLE {table} (id int PRIMARY KEY, note text)")
    export.add(f"public.{table}", [chunks(1, 2), chunks(3)])
    export.add("public.absent", [chunks(9)])
    export.merge("--execute", cluster.url).failed("public.absent: the table does not exist", "Loaded 3 rows")
    assert pairs(rows) == [(1, "row 1"), (2, "row 2"), (3, "row 3")]
    options = ["--execute", cluster.url, "--tables", table]
    export.merge(*options).failed("already holds rows")
    assert "DELETE FROM" in export.merge(*options, "--mode", "replace", "--dry-run").text
    for mode in ["replace", "upsert"]:
        assert (
            json.loads(export.merge(*options, "--mode", mode, "--json").text)["tables"][0]["rows"]
            == len(rows())
            == 3
        )
    cluster.bad_row, cluster.drops_rows = "stl_load_errors", 1
    export.merge(*options, "--mode", "replace", "--maxerror", 10).failed(
        "skipped 1 row", "'x1', in '7|x1'", code=3
    )
    assert len(rows()) == 2
