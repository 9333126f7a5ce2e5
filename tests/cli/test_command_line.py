"""Usage errors, reports, doctor and the docs that come from the program."""

import json
import os
import pty
import subprocess

import pytest

from tests.support import tds_tokens as tokens
from tests.support import tds_types as t
from tests.support.program import PROGRAM, ROOT, finish, start, tablehaul
from tests.support.servers import free_port
from tests.support.tds_server import PASSWORD, TdsServer

from .queries import numbers


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-", "either --table or --query"),
        ("- --table t --query q", "either --table or --query"),
        ("- --query q --where x", "go with --table"),
        ("- --table t --where=", "--where: the value is empty"),
        ("- --table t --where a --where b", "--where is given more than once"),
        ("- --table [t", "cannot read the names"),
        ("- --table t --split-row 5", "Did you mean --split-rows?"),
        ("- --table t --delimiter ,", "Did you mean --in-delimiter?"),
        ("- --table t --out-format xml", "csv, tsv, escaped, postgres"),
        ("- --table t --allow-loss all", "time-precision"),
        ("- --table t --memory 1MB", "64MiB"),
        ("- --table t --compression gzip --level 10", "from 1 to 9"),
        ("- --table t --s3-sse AES256", "not in S3"),
        ("a/ --table t --split-rows 0", "above zero"),
        ("a/ --table t --mode upsert", "no key"),
        ("a.csv --table t --split-rows 5", "end the destination in /"),
        ("a.csv --table t --mode append", "write a dataset"),
        ("a.csv.gz --table t --compression zstd", "contradicts"),
        ("a.xlsx --table t", "cannot write .xlsx"),
        ("gs://a/b --table t", "not of a kind"),
    ],
)
def test_wrong_usage_exits_2_and_writes_nothing(sqlite, tmp_path, arguments, message):
    tablehaul("copy", sqlite, *arguments.split(), cwd=tmp_path).failed(message, code=2)
    assert list(tmp_path.iterdir()) == []


def test_rows_go_to_standard_output_and_the_summary_does_not(sqlite):
    arguments = ["copy", sqlite, "-", "--query", numbers(2)]
    assert tablehaul(*arguments).err.startswith("Copied 2 rows to standard output: 6 B, in ")
    assert tablehaul(*arguments, "--quiet").err == ""
    outcome = tablehaul(*arguments, "--json")
    assert (outcome.text, json.loads(outcome.err)["rows"]) == ("n\n1\n2\n", 2)


def test_a_terminal_shows_live_progress_with_the_time_left():
    screen, terminal = pty.openpty()
    sessions = []

    def reply(session):
        session.send(tokens.metadata({"n": t.INT}) + tokens.row({"n": t.INT}, ["1"]) * 200_000, last=False)
        sessions.append(session)

    with TdsServer(reply, replies={"partitions": tokens.result({"": t.BIGINT}, [["200000"]])}) as server:
        process = start("copy", server.url(), "/dev/null", "--table", "t", stderr=terminal)
        shown = b""
        while b" left" not in shown:
            assert len(shown) < 5000
            shown += os.read(screen, 1000)
        sessions[0].send(tokens.done())
        finish(process).succeeded()
    assert b" rows/s, " in shown
    assert b"\n" not in shown


def steps(url, *options, **keywords):
    outcome = tablehaul("doctor", url, "--json", *options, **keywords)
    found = [
        step["step"] if step["ok"] else step["step"].upper() for step in json.loads(outcome.out)["steps"]
    ]
    assert outcome.code == found[-1].isupper()
    return " ".join(found)


def test_doctor_tells_the_failures_of_sql_server_apart(certificate):
    denied = tokens.failure(229, "The SELECT permission was denied on the object 'secret'.")
    with TdsServer(
        tokens.result({"n": t.INT}, []), {"FROM [secret]": denied}, certificate=certificate
    ) as server:
        url = server.url(f"ca_file={certificate.file}")
        assert steps(url.replace("127.0.0.1", "not..a.name")) == "DNS"  # refused without asking a name server
        assert steps(url.replace(f":{server.port}", f":{free_port()}")) == "dns TCP"
        assert steps(server.url("")) == "dns tcp TLS"
        assert steps(url.replace(PASSWORD, "wrong")) == "dns tcp tls LOGIN"
        assert steps(url, "--table", "secret") == "dns tcp tls login PERMISSION"
        assert steps(url, "--table", "open") == "dns tcp tls login permission"


def test_doctor_tests_a_store_and_leaves_nothing(minio, bucket, tmp_path):
    url = f"s3://{bucket}/a/"
    assert steps(url, env=minio.env) == "dns tcp tls login permission"
    assert steps(url, env=minio.env | {"AWS_SECRET_ACCESS_KEY": "wrong"}).endswith("LOGIN")
    assert steps(url, env=minio.env | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}"}) == "dns TCP"
    assert steps("s3://no-such-bucket/", env=minio.env) == "dns tcp tls login MISSING"
    assert steps(f"{tmp_path}/") == "permission"
    assert (minio.objects(bucket), list(tmp_path.iterdir())) == ({}, [])


def test_the_options_page_is_current():
    assert tablehaul("reference").text == (ROOT / "docs/options.md").read_text(), "run make docs"


def test_the_program_needs_no_environment():
    assert subprocess.run([PROGRAM, "--version"], env={}, capture_output=True).stdout.startswith(
        b"tablehaul "
    )


def test_the_demo_runs(tmp_path):
    shown = subprocess.run(
        [ROOT / "examples/demo.sh", PROGRAM, tmp_path], capture_output=True, text=True, check=True
    )
    assert '"rows": 100000' in shown.stdout
