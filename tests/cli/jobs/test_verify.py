import json

import pytest

TYPES = """SELECT n id, n % 2 = 0 flag, (n / 8.0)::numeric(9,3) price, (n / 7.0)::real r, n / 7.0::float8 f, date '2000-01-01' + n AS day,
    timestamp '2000-01-01' + n * interval '1.25 s' moment, time '01:02:03.5' clock, md5(n::text)::uuid guid, md5(n::text)::bytea bytes,
    (ARRAY['é', '', ' a '])[n % 4] note, n * 1.10 exact FROM generate_series(1, 3000) n"""


@pytest.mark.parametrize("to", ["out/", "out.csv", "out.jsonl.gz", "out.parquet", "sqlite:out.db"])
def test_a_copy_is_the_same_in_any_form(db, to):
    db.sql("CREATE TABLE t AS " + TYPES)
    db.copy(to=to).succeeded()
    assert (
        "Verified 3,000 rows of 12 columns"
        in db.run("verify", to, "--against", db.url, "--table", "t").succeeded().err
    )


def test_order_types_and_the_case_of_names_do_not_matter(db):
    db.sql(
        "CREATE TABLE t AS SELECT n id, n * 1.5 v FROM generate_series(1, 99) n",
        'CREATE TABLE u AS SELECT v::numeric(20,4) "V", id::bigint FROM t ORDER BY -id',
    )
    db.run("verify", db.url, "--into", "u", "--against", db.url, "--table", "t").succeeded()


@pytest.mark.parametrize(
    ("change", "phrases"),
    [
        (
            "UPDATE u SET v = v || ' ' WHERE id IN (9, 70, 100)",
            ['differ in "v"', "3 rows", "from 9 to 100", '9: "v" is'],
        ),
        ("UPDATE u SET v = NULL WHERE id = 1", ["'' in the source, and NULL in the destination"]),
        ("DELETE FROM u WHERE id = 5", ["500 rows, and the destination 499", "5: only in the source"]),
        ("INSERT INTO u SELECT * FROM u WHERE id = 5", ["5: 1 row in the source, and 2"]),
        ("UPDATE u SET id = 7 - id WHERE id IN (3, 4)", ["in other rows", "from 3 to 4"]),
        ("ALTER TABLE u DROP v", ['no column "v"']),
    ],
)
def test_a_difference_is_named(db, change, phrases):
    db.fill(rows=500)
    db.sql("UPDATE t SET v = '' WHERE id = 1", "CREATE TABLE u AS TABLE t", change)
    db.run("verify", db.url, "--into", "u", "--against", db.url, "--table", "t").failed(*phrases)


def test_text_is_compared_as_text(db):
    (db.folder / "a.csv").write_text("id,zip\n1,0042\n")
    (db.folder / "b.csv").write_text("zip,id\n42,1\n")
    outcome = db.run("verify", "b.csv", "--against", "a.csv", "--json").failed("--key")
    assert json.loads(outcome.out)["differing_columns"] == ["zip"]


def test_a_dataset_is_held_to_its_manifest(db):
    db.fill(rows=100)
    db.copy("--compression", "none", "--split-rows", 60).succeeded()
    db.run("verify", "out/").succeeded()
    part = min(db.folder.glob("out/part-*"))
    (stray := part.with_name("part-stray.csv")).write_text("id,v\n")
    db.run("verify", "out/").failed("part-stray.csv is not in the manifest")
    stray.unlink()
    part.write_bytes(part.read_bytes().replace(b"\n7,", b"\n8,"))
    db.run("verify", "out/").failed(part.name, "checksum")
    db.run("verify", "job.csv").failed("--against")


def test_declared_text_keeps_its_leading_zeros(db):
    db.sql("CREATE TABLE t AS SELECT '007'::text zip", "CREATE TABLE u AS SELECT 7 zip")
    db.run("verify", db.url, "--into", "u", "--against", db.url, "--table", "t").failed('"zip"')
