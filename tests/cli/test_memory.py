"""Memory stays within the budget, whatever the size of the data or the speed of the destination."""

import random
import resource
import shlex
import subprocess
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import tds_tokens as tokens
from tests.support import tds_types as t
from tests.support.program import PROGRAM, finish, peak_memory, run_with_peak, start, tablehaul, wait_until
from tests.support.proxy import proxy
from tests.support.servers import clean_environment
from tests.support.tds_server import TdsServer

MIB = 1 << 20
BLOB = {"v": t.varbinary(None)}


def repeating(row, count, progress):
    def reply(session):
        session.send(tokens.metadata(BLOB), last=False)
        packets = tokens.packets(row, session.packet_size, last=False)
        for _ in range(count):
            session.send_raw(packets)
            progress.append(1)
        session.send(tokens.done())

    return reply


def test_a_stalled_upload_holds_the_source_back(minio, bucket):
    stalled, released, sent = [], threading.Event(), []

    def intercept(request):
        if "partNumber" in request.path:
            stalled.append(1)
            released.wait(60)
        return request.forward()

    megabyte = tokens.row(BLOB, [random.Random(1).randbytes(1000)]) * 1000
    with TdsServer(repeating(megabyte, 200, sent)) as server, proxy(minio.port, intercept) as endpoint:
        arguments = [
            "copy",
            server.url(),
            f"s3://{bucket}/a.csv",
            "--query",
            "select",
            "--memory",
            "128MiB",
            "--threads",
            8,
        ]
        process = start(*arguments, env=minio.env | {"AWS_ENDPOINT_URL": endpoint})
        wait_until(lambda: len(stalled) == 4)
        assert not released.wait(1)
        peak, read_ahead = peak_memory(process), len(sent)
        released.set()
        finish(process).succeeded()
    assert (peak < 128 * MIB, read_ahead < 100) == (True, True), (peak, read_ahead)
    assert minio.client.head_object(Bucket=bucket, Key="a.csv")["ContentLength"] == 2 + 200_000 * 2001


def test_values_larger_than_the_budget_pass_through_disk(tmp_path):
    value = random.Random(2).randbytes(70 * MIB)

    def cap_memory():
        resource.setrlimit(
            resource.RLIMIT_DATA, (100 * MIB, 100 * MIB)
        )  # the budget, and the threads' stacks

    with TdsServer(repeating(tokens.row(BLOB, [value]), 2, [])) as server:
        arguments = [
            "copy",
            server.url(),
            tmp_path / "a.csv",
            "--query",
            "select",
            "--memory",
            "64MiB",
            "--threads",
            2,
        ]
        tablehaul(*arguments, env={"TMPDIR": f"{tmp_path}/missing"}).failed("TMPDIR")
        tablehaul(*arguments, env={"TMPDIR": str(tmp_path)}, preexec_fn=cap_memory).succeeded()
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]
    is_whole = (tmp_path / "a.csv").read_text() == "v\n" + (value.hex() + "\n") * 2
    assert is_whole


def test_small_files_that_unfold_into_large_tables_stay_within_the_budget(tmp_path):
    pq.write_table(pa.table({"v": ["x" * 4000] * 50_000}), tmp_path / "in.parquet")
    (tmp_path / "in.jsonl").write_text("".join(f'{{"k{n % 1000}":1}}\n' for n in range(30_000)))
    for source, out_format in [("in.parquet", "csv"), ("in.jsonl", "parquet")]:
        options = ["--out-format", out_format, "--memory", "96MiB", "--threads", 2]
        outcome, peak = run_with_peak("copy", tmp_path / source, "/dev/null", *options)
        outcome.succeeded()
        assert 0 < peak < 96 * MIB, source


@pytest.mark.parametrize("name", ["csv", "escaped", "jsonl", "parquet"])
def test_a_value_of_several_budgets_comes_back_from_a_file(tmp_path, name):
    text = b'id,v\n1,"' + (b"ab,c " * 203 + b'""\\\t\xc3\xa9\n') * 200_000 + b'"\n2,x\n'
    (tmp_path / "in.csv").write_bytes(text)
    options = ["--memory", "64MiB", "--threads", 2, "--schema", "id int, v text"]
    env = {"TMPDIR": str(tmp_path)}
    tablehaul(
        "copy", tmp_path / "in.csv", tmp_path / "there", "--out-format", name, *options, env=env
    ).succeeded()
    tablehaul(
        "copy", tmp_path / "there", tmp_path / "back.csv", "--in-format", name, *options, env=env
    ).succeeded()
    is_whole = (tmp_path / "back.csv").read_bytes() == text
    assert is_whole


def test_a_field_of_exactly_a_gibibyte_is_not_taken_for_an_empty_one():
    rows = f"echo a,b; head -c {1 << 30} /dev/zero | tr '\\0' x; echo ,y"
    copy = f"{shlex.quote(str(PROGRAM))} copy - - --out-format tsv --memory 8GiB"
    done = subprocess.run(
        f"({rows}) | {copy} | wc -c", shell=True, capture_output=True, env=clean_environment()
    )
    assert int(done.stdout) == len("a\tb\n") + (1 << 30) + len("\ty\n"), done.stderr


def test_many_short_rejects_stay_within_the_budget(tmp_path):
    (tmp_path / "in.csv").write_text("a,b\n1,2\n3,4\n" + "5\n" * 500_000)
    options = ["--max-rejects", 500_000, "--rejects", tmp_path / "bad", "--memory", "64MiB", "--threads", 2]
    outcome, peak = run_with_peak("copy", tmp_path / "in.csv", tmp_path / "out.csv", *options)
    outcome.failed("500,000", code=3)
    assert 0 < peak < 64 * MIB
