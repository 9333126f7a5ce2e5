"""Splitting, modes and all-or-nothing, alike on disk and in S3."""

import json
import signal

import pytest

from tests.support import tds_tokens as tokens
from tests.support import tds_types as t
from tests.support.program import finish, start, wait_until
from tests.support.reading import read_dataset
from tests.support.tds_server import TdsServer

from .queries import failing_after, noise, numbers


def lines(first, last):
    return "".join(f"{n}\n" for n in range(first, last + 1)).encode()


@pytest.mark.parametrize(
    ("rows", "limit", "counts"),
    [(250_000, "100k", [100_000, 100_000, 50_000]), (6, 3, [3, 3]), (3, 1, [1, 1, 1])],
)
def test_parts_have_exactly_the_rows_asked_for(sqlite, folder, rows, limit, counts):
    summary = json.loads(folder.copy(sqlite, numbers(rows), "--split-rows", limit, "--json").text)
    manifest, parts = read_dataset(folder.files())
    assert [part["rows"] for part in manifest["parts"]] == [part.count(b"\n") - 1 for part in parts] == counts
    assert b"".join(part.removeprefix(b"n\n") for part in parts) == lines(1, rows)
    assert (summary["rows"], summary["parts"]) == (rows, len(counts))
    assert summary["bytes"] == sum(part["bytes"] for part in manifest["parts"])


@pytest.mark.parametrize(("codec", "rows"), [("none", 2500), ("gzip", 4400), ("zstd", 4700)])
def test_2_5_mb_with_a_limit_of_1_mb_gives_three_parts(sqlite, folder, codec, rows):
    folder.copy(
        sqlite, noise(rows), "--split-size", "1MB", "--compression", codec, "--out-format", "escaped"
    ).succeeded()
    manifest, parts = read_dataset(folder.files())
    assert [850_000 < part["bytes"] <= 1_000_000 for part in manifest["parts"]] == [True, True, False]
    assert [int(line.split()[0]) for part in parts for line in part.splitlines()] == list(range(1, rows + 1))


def test_a_row_larger_than_the_limit_gets_a_part_to_itself(sqlite, folder):
    folder.copy(sqlite, noise(3), "--split-size", "100").succeeded()
    assert [part["rows"] for part in read_dataset(folder.files())[0]["parts"]] == [1, 1, 1]


def test_create_refuses_data_and_replace_leaves_no_old_part(sqlite, folder):
    folder.copy(sqlite, numbers(10), "--split-rows", 2).succeeded()
    before = folder.files()
    folder.copy(sqlite, numbers(5)).failed("already holds a dataset", "--mode replace")
    folder.copy(sqlite, numbers(5), "--dry-run").failed("already holds a dataset")
    folder.copy(sqlite, failing_after(300_000), "--mode", "replace", "--split-rows", "20k").failed("overflow")
    assert folder.files() == before
    folder.copy(sqlite, numbers(5), "--mode", "replace", "--compression", "none").succeeded()
    assert read_dataset(folder.files())[1] == [b"n\n" + lines(1, 5)]


def test_files_of_others_are_refused_and_only_parts_are_replaced(sqlite, folder):
    folder.put("part-00000-spark.csv", b"theirs")
    folder.copy(sqlite, numbers(1)).failed("other data", "part-00000-spark.csv")
    folder.copy(sqlite, numbers(1), "--mode", "append").failed("other data")
    folder.put("notes.txt", b"keep")
    folder.copy(sqlite, numbers(1), "--mode", "replace").succeeded()
    files = folder.files()
    assert files.pop("notes.txt") == b"keep"
    assert read_dataset(files)[0]["rows"] == 1


def test_append_adds_parts_of_the_same_shape(sqlite, folder):
    for count in [2, 3]:
        folder.copy(sqlite, numbers(count), "--mode", "append").succeeded()
    before = folder.files()
    assert read_dataset(before)[1] == [b"n\n1\n2\n", b"n\n1\n2\n3\n"]
    folder.copy(sqlite, "SELECT 1 AS other", "--mode", "append").failed("columns differ")
    folder.copy(sqlite, numbers(1), "--mode", "append", "--out-format", "tsv").failed("another format")
    assert folder.files() == before


@pytest.mark.parametrize(
    "change",
    [{"format_version": 2}, {"parts": [{"path": "part-/../../x", "rows": 1, "bytes": 1}]}, {"schema": 7}],
)
def test_append_refuses_a_manifest_that_it_cannot_trust(sqlite, folder, change):
    folder.copy(sqlite, numbers(1)).succeeded()
    folder.put("_manifest.json", json.dumps(json.loads(folder.files()["_manifest.json"]) | change).encode())
    folder.copy(sqlite, numbers(1), "--mode", "append").failed("not a usable manifest")


def test_a_single_file_appears_whole_or_not_at_all(sqlite, folder):
    folder.copy(sqlite, numbers(2), name="a.csv").succeeded()
    folder.copy(sqlite, numbers(3), name="a.csv").failed("already exists")
    folder.copy(sqlite, failing_after(20_000, ", randomblob(500)"), "--mode", "replace", name="a.csv").failed(
        "overflow"
    )
    assert folder.files() == {"a.csv": b"n\n1\n2\n"}
    folder.copy(sqlite, numbers(1), "--mode", "replace", name="a.csv").succeeded()
    assert folder.files() == {"a.csv": b"n\n1\n"}


@pytest.fixture
def paused_run(folder):
    """A copy that has written parts, and a function that lets it end."""
    sessions = []

    def reply(session):
        session.send(tokens.metadata({"n": t.INT}) + tokens.row({"n": t.INT}, ["1"]) * 200_000, last=False)
        sessions.append(session)

    with TdsServer(reply) as server:
        process = start(
            "copy", server.url(), folder.url, "--query", "select", "--split-rows", "50k", env=folder.env
        )
        wait_until(lambda: sessions and sum(name.startswith("part-") for name in folder.files()) >= 2)
        yield process, lambda: sessions[0].send(tokens.done(200_000))
        process.kill()


def test_the_same_command_succeeds_after_kill_9(sqlite, folder, paused_run):
    process, _ = paused_run
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert "_manifest.json" not in folder.files()
    folder.copy(sqlite, numbers(2)).succeeded()
    assert read_dataset(folder.files())[1] == [b"n\n1\n2\n"]


def test_of_two_runs_at_once_only_one_commits(sqlite, folder, paused_run):
    process, resume = paused_run
    folder.copy(sqlite, numbers(2)).succeeded()
    resume()
    finish(process).failed()
    assert read_dataset(folder.files())[1] == [b"n\n1\n2\n"]
