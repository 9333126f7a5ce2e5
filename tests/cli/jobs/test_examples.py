"""The jobs in examples/. PostgreSQL stands in for SQL Server."""

import gzip
import json

from tests.support import sct
from tests.support.program import ROOT
from tests.support.redshift import redshift

from ..teradata.test_export import Teradata
from ..teradata.test_files import GOOD, ROWS


def run(db, name, **variables):
    db.env = db.env | variables
    return json.loads(db.run("run", ROOT / "examples" / f"{name}.yaml", "--json").text)["tables"]


def status(db, name):
    return db.run("status", ROOT / "examples" / f"{name}.yaml").succeeded().err


def test_export_to_s3(db, minio, bucket):
    db.sql("CREATE SCHEMA dbo")
    db.fill("dbo.orders", 9)
    db.fill("dbo.tmp_1", 1)
    [table] = run(db, "export-to-s3", SOURCE=db.url, BUCKET=bucket, **minio.env)
    assert (table["rows"], table["verification"]) == (9, "same")
    assert minio.objects(bucket, "dbo/orders/part-")


def test_sct_to_redshift(db, postgres, minio, bucket):
    db.sql("CREATE TABLE orders (id int, note varchar(9))")
    sct.upload(
        minio,
        bucket,
        "april/",
        sct.task(f"s3://{bucket}/april/", f"{db.name}.orders", [[b'id|note\n1|"a"\n']]),
    )
    with redshift(postgres, minio) as cluster:
        [table] = run(db, "sct-to-redshift", REDSHIFT=cluster.url, BUCKET=bucket, **minio.env)
    assert db.sql("TABLE orders") == "1|a"
    assert table["rows"] == 1
    assert "1 of 1 table done, with 1 row." in status(db, "sct-to-redshift")


def test_drifting_records(db):
    (db.folder / "in.jsonl").write_text('{"region": "n", "id": 1, "new": "x"}\n{"region": "s", "id": 2}\n')
    db.sql("CREATE TABLE events_n (region text, id int)")
    [table] = run(db, "drifting-records", EVENTS="in.jsonl", DESTINATION=db.url)
    assert db.sql("TABLE events_n", "SELECT id FROM events_s").split() == ["n|1|x", "2"]
    assert len(table["changes"]) == 1


def test_teradata_to_sql_server(db):
    Teradata(db.folder, "fexp")
    (db.folder / "orders").write_text(json.dumps({"rows": len(ROWS)}))
    (db.folder / "data").write_bytes(GOOD)
    db.env = {"PATH": str(db.folder), "STAND_IN": str(db.folder), "TABLEHAUL_PASSWORD": "secret"}
    run(db, "teradata-to-sql-server", SOURCE="teradata://me@td/dw", DESTINATION=db.url, SCHEMAS=".")
    assert db.sql("SELECT count(*) FROM stock") == str(len(ROWS))


def test_recode_for_polybase(db, azurite, container):
    azurite.put(container, "raw/orders/1.txt.gz", gzip.compress(b"1|caf\xe9\n2|a\n"))
    [table] = run(db, "recode-for-polybase", CONTAINER=container, **azurite.env)
    files = azurite.objects(container, "utf8/")
    assert gzip.decompress(files["orders/1.txt.gz"]).decode() == "1|café\n2|a\n"
    assert b"[stage].[orders]" in files["_load.sql"]
    assert table["bytes"] == len(files["orders/1.txt.gz"])
    assert "1 of 1 table done." in status(db, "recode-for-polybase")
