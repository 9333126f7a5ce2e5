"""Uploads to real MinIO, with faults from a proxy between."""

import collections
import signal
import socket
import threading
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from tests.support import servers
from tests.support.program import finish, start, tablehaul, wait_until
from tests.support.proxy import Response, proxy, s3_error
from tests.support.reading import read_dataset

from .queries import failing_after, noise, numbers

THREE_PARTS = noise(20_000)


def copy_through(minio, intercept, *arguments, env=None):
    with proxy(minio.port, intercept) as endpoint:
        return tablehaul("copy", *arguments, env=minio.env | {"AWS_ENDPOINT_URL": endpoint} | (env or {}))


def has_every_row(text):
    return [line.split(b",")[0] for line in text.splitlines()[1:]] == [b"%d" % n for n in range(1, 20_001)]


def test_parts_go_up_concurrently_each_with_a_checksum(sqlite, minio, bucket):
    together, checksums = threading.Barrier(3, timeout=30), []

    def intercept(request):
        if "partNumber" in request.path:
            checksums.append(request.headers["x-amz-checksum-crc32"])
            together.wait()
        return request.forward()

    copy_through(minio, intercept, sqlite, f"s3://{bucket}/a.csv", "--query", THREE_PARTS).succeeded()
    assert len(set(checksums)) == 3
    assert has_every_row(minio.objects(bucket)["a.csv"])


def corrupt(request):
    if request.method != "PUT" or not request.body:
        return request.forward()
    request.body = b"X" + request.body[1:]
    return request.forward()


FIRST_TRIES = {
    "503": lambda _: s3_error(503, "SlowDown"),
    "500": lambda _: s3_error(500, "InternalError"),
    "dropped": lambda _: None,
    "answer lost": lambda request: None if request.forward() else None,
    "corrupted": corrupt,
    "error inside 200": lambda request: (
        s3_error(200, "InternalError")
        if "uploadId" in request.path and request.method == "POST"
        else request.forward()
    ),
}


@pytest.mark.parametrize("fault", FIRST_TRIES)
@pytest.mark.parametrize("name", ["a.csv", "a/"])
def test_every_request_survives_failing_once(sqlite, minio, bucket, fault, name):
    tries = collections.Counter()

    def intercept(request):
        tries[request.method, request.path] += 1
        return FIRST_TRIES[fault](request) if tries[request.method, request.path] == 1 else request.forward()

    copy_through(
        minio, intercept, sqlite, f"s3://{bucket}/{name}", "--query", THREE_PARTS, "--compression", "none"
    ).succeeded()
    assert has_every_row(
        read_dataset(minio.objects(bucket, name))[1][0] if name == "a/" else minio.objects(bucket)[name]
    )


@pytest.mark.parametrize("refusal", [s3_error(403, "AccessDenied"), s3_error(503, "SlowDown")])
@pytest.mark.parametrize("refused", ["partNumber=2", "_manifest.json"])
def test_a_refusal_aborts_the_upload_and_publishes_nothing(sqlite, minio, bucket, refusal, refused):
    def intercept(request):
        return refusal if request.method == "PUT" and refused in request.path else request.forward()

    arguments = [sqlite, f"s3://{bucket}/a/", "--query", THREE_PARTS]
    copy_through(minio, intercept, *arguments, env={"AWS_MAX_ATTEMPTS": "2"}).failed(str(refusal.status))
    assert minio.open_uploads(bucket) == []
    # Parts stay for a manifest that the store may yet write, until the next run.
    assert "a/_manifest.json" not in minio.objects(bucket)
    assert bool(minio.objects(bucket)) == (refusal.status == 503 and refused == "_manifest.json")
    tablehaul("copy", *arguments, env=minio.env).succeeded()
    assert read_dataset(minio.objects(bucket, "a/"))[0]["rows"] == 20_000


def test_a_failed_source_aborts_the_upload(sqlite, minio, bucket):
    tablehaul(
        "copy",
        sqlite,
        f"s3://{bucket}/a.csv",
        "--query",
        failing_after(30_000, ", randomblob(500)"),
        env=minio.env,
    ).failed()
    assert (minio.objects(bucket), minio.open_uploads(bucket)) == ({}, [])


def test_an_interrupt_ends_a_stalled_upload(sqlite, minio, bucket):
    stalled, released = threading.Event(), threading.Event()

    def intercept(request):
        if "partNumber" not in request.path:
            return request.forward()
        stalled.set()
        released.wait(60)

    with proxy(minio.port, intercept) as endpoint:
        process = start(
            "copy",
            sqlite,
            f"s3://{bucket}/a/",
            "--query",
            noise(10**9),
            "--quiet",
            env=minio.env | {"AWS_ENDPOINT_URL": endpoint},
        )
        wait_until(stalled.is_set)
        process.send_signal(signal.SIGINT)
        outcome = finish(process)
        released.set()
    assert outcome.failed().err == "tablehaul: error: interrupted\n"
    assert (minio.objects(bucket), minio.open_uploads(bucket)) == ({}, [])


def test_a_missing_bucket_or_wrong_key_is_told(sqlite, minio, bucket):
    def copy(url, **env):
        return tablehaul("copy", sqlite, url, "--query", numbers(1), env=minio.env | env)

    copy("s3://no-such-bucket/a/").failed("NoSuchBucket")
    copy("s3://no-such-bucket/a.csv").failed("NoSuchBucket")
    assert (
        "wr0ng"
        not in copy(f"s3://{bucket}/a/", AWS_SECRET_ACCESS_KEY="wr0ng")
        .failed("Check the AWS credentials")
        .err
    )
    copy(f"s3://{bucket}/a/", AWS_ENDPOINT_URL=f"http://127.0.0.1:{servers.free_port()}").failed(
        "Check the endpoint"
    )
    copy(f"s3://{bucket}//a/").failed("unset variable", code=2)


def test_the_buckets_own_region_is_followed(sqlite, minio, bucket):
    def intercept(request):
        if "/eu-west-1/s3/" in request.headers["authorization"]:
            return request.forward()
        return Response(301, s3_error(301, "PermanentRedirect").body, {"x-amz-bucket-region": "eu-west-1"})

    copy_through(minio, intercept, sqlite, f"s3://{bucket}/a.csv", "--query", numbers(1)).succeeded()
    assert minio.objects(bucket) == {"a.csv": b"n\n1\n"}


@pytest.mark.parametrize(
    ("options", "kind"),
    [(["--s3-sse", "aes256"], "AES256"), (["--s3-sse-kms-key-id", "test-key"], "aws:kms")],
)
def test_server_side_encryption_covers_every_object(sqlite, minio, bucket, options, kind):
    for query, mode in [(THREE_PARTS, "create"), (numbers(1, ", x'00' AS noise"), "append")]:
        tablehaul(
            "copy", sqlite, f"s3://{bucket}/", "--query", query, "--mode", mode, *options, env=minio.env
        ).succeeded()
    assert read_dataset(minio.objects(bucket))[0]["rows"] == 20_001
    assert {
        minio.client.head_object(Bucket=bucket, Key=key)["ServerSideEncryption"]
        for key in minio.objects(bucket)
    } == {kind}


def test_https_checks_the_certificate(sqlite):
    with servers.minio(tls=True) as minio:
        bucket = minio.new_bucket()
        env = {name: value for name, value in minio.env.items() if name != "AWS_ENDPOINT_URL"}
        arguments = [
            "copy",
            sqlite,
            f"s3://{bucket}/a.csv",
            "--query",
            THREE_PARTS,
            "--s3-endpoint",
            minio.endpoint,
        ]
        tablehaul(*arguments, env=env).failed("AWS_CA_BUNDLE")
        assert "TLS         FAILED" in tablehaul("doctor", f"s3://{bucket}/", env=minio.env).out.decode()
        tablehaul(*arguments, env=env | {"AWS_CA_BUNDLE": str(minio.certificate.file)}).succeeded()
        assert has_every_row(minio.objects(bucket)["a.csv"])


def test_parts_stay_for_a_manifest_that_may_have_been_written(sqlite, minio, bucket):
    landed = []

    def intercept(request):
        if landed and "_manifest" in request.path:
            return s3_error(400, "ExpiredToken")
        response = request.forward()
        if request.method == "PUT" and "_manifest" in request.path:
            return landed.append(response)
        return response

    copy_through(minio, intercept, sqlite, f"s3://{bucket}/", "--query", numbers(2)).failed(
        "may have succeeded"
    )
    files = {name: data for name, data in minio.objects(bucket).items() if not name.startswith("_unfinished")}
    assert read_dataset(files)[0]["rows"] == 2


def test_a_marker_that_cannot_be_removed_does_not_fail_an_append(sqlite, minio, bucket):
    def intercept(request):
        return s3_error(403, "AccessDenied") if request.method == "DELETE" else request.forward()

    copy_through(
        minio, intercept, sqlite, f"s3://{bucket}/", "--query", numbers(2), "--mode", "append"
    ).succeeded()


def empty_page(more):
    return Response(
        200, f"<ListBucketResult><IsTruncated>true</IsTruncated>{more}</ListBucketResult>".encode()
    )


@pytest.mark.parametrize("name", ["a.csv", "*.csv"])
def test_an_empty_page_is_not_the_end_of_a_listing(minio, bucket, name):
    minio.client.put_object(Bucket=bucket, Key="a.csv", Body=b"a\n1\n")
    pages = []

    def intercept(request):
        if "list-type" not in request.path:
            return request.forward()
        if "continuation-token" in request.path:
            return pages.pop()
        pages.append(request.forward())
        return empty_page("<NextContinuationToken>on</NextContinuationToken>")

    assert copy_through(minio, intercept, f"s3://{bucket}/{name}", "-").text == "a\n1\n"
    copy_through(minio, lambda _: empty_page(""), f"s3://{bucket}/{name}", "-").failed("cut short")


def test_a_conflict_ends_a_multipart_upload(sqlite, minio, bucket):
    completions = []

    def intercept(request):
        if request.method != "POST" or "uploadId" not in request.path:
            return request.forward()
        completions.append(request)
        return s3_error(409, "ConditionalRequestConflict")

    copy_through(minio, intercept, sqlite, f"s3://{bucket}/a.csv", "--query", THREE_PARTS).failed("meanwhile")
    assert (len(completions), minio.open_uploads(bucket), minio.objects(bucket)) == (1, [], {})


def test_a_wrong_clock_is_made_up_for(minio):
    theirs, signed = datetime.now(UTC) + timedelta(hours=2), []

    def intercept(request):
        signed.append(datetime.fromisoformat(request.headers["x-amz-date"]))
        if abs(signed[-1] - theirs) < timedelta(minutes=15):
            return s3_error(404, "NoSuchBucket")
        refusal = s3_error(403, "RequestTimeTooSkewed")
        refusal.headers["date"] = format_datetime(theirs, usegmt=True)
        return refusal

    copy_through(minio, intercept, "s3://lake/a.csv", "-").failed("NoSuchBucket")
    assert len(signed) == 2


def test_doctor_goes_through_the_proxy_that_a_copy_would(minio, bucket):
    with socket.socket() as closed, proxy(minio.port, lambda request: request.forward()) as between:
        closed.bind(("127.0.0.1", 0))
        env = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{closed.getsockname()[1]}", "http_proxy": between}
        assert "written, listed" in tablehaul("doctor", f"s3://{bucket}/", env=minio.env | env).text
