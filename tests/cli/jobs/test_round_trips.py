"""A job of many small tables is bound by its bookkeeping, so that asks nothing twice, unless the answer may have changed."""

from urllib.parse import unquote

from tests.support.proxy import proxy

from .conftest import ids_in


def test_a_small_table_takes_few_requests(db, minio):
    requests = []

    def count(request):
        requests.append(request.path)
        return request.forward()

    db.fill(rows=3)
    with proxy(minio.port, count) as endpoint:
        db.env = minio.env | {"AWS_ENDPOINT_URL": endpoint}
        bucket = minio.new_bucket()
        job = db.job(destination=f"s3://{bucket}/{{table}}/", include=f"{db.name}.*")
        assert db.run("run", job).code == 0
    assert ids_in(minio.objects(bucket, "t/")) == [1, 2, 3]
    assert len([path for path in requests if "/round-" not in path]) <= 20


def test_a_run_that_stalls_before_its_commit_does_not_append_its_rows_again(db, minio, bucket):
    db.fill(rows=3)
    command = ["copy", db.url, f"s3://{bucket}/", "--table", "t", "--mode", "append", "--parallel", "2"]
    command += ["--consistency", "per-range"]
    recorded, overtaken = [], []

    def stall(request):
        path = unquote(request.path)
        if request.method == "GET" and "-unit-" in path:
            recorded.append(path)
        elif recorded and not overtaken and "delimiter" not in path:
            # It has read its units' records. One run commits them, and the next takes over the manifest.
            db.env = minio.env
            overtaken.extend(db.run(*command, *more).code for more in [[], ["--where", "id > 1"]])
        return request.forward()

    with proxy(minio.port, stall) as endpoint:
        db.env = minio.env | {"AWS_ENDPOINT_URL": endpoint}
        outcome = db.run(*command)
    assert overtaken == [0, 0]
    assert ids_in(minio.objects(bucket)) == [1, 2, 2, 3, 3]
    outcome.failed("another run has finished")


def test_the_tables_are_looked_at_again_after_their_sql(db, other):
    db.fill(rows=1000)
    settings = {
        "units": 2,
        "consistency": "per-range",
        "mode": "append",
        "before": "CREATE TABLE t (id int, v text, note text DEFAULT 'made')",
    }
    job = db.job(destination=other.url, tables={f"{db.name}.t": settings})
    for command in [["plan"], ["run", "--shard", "0/1"], ["finalize"]]:
        outcome = db.run(*command, job)
        assert outcome.code == 0, outcome.err
    assert other.sql("SELECT count(*) FROM t WHERE note = 'made'").strip() == "1000"
