"""Crashes, cut connections and second workers. TABLEHAUL_TEST_FAULTS is how many seeds each route gets."""

import gzip
import json
import os
import random
import subprocess
import time

import pytest

from tests.support.program import finish, wait_until
from tests.support.reading import write_files
from tests.support.slow_proxy import slow_proxy

from .conftest import ROWS, ids_in

SEEDS = range(int(os.environ.get("TABLEHAUL_TEST_FAULTS", "3")))
SPLIT = ["--parallel", 2, "--consistency", "per-range"]
ALL = list(range(1, ROWS + 1))


def survive(db, command, seed, seconds, cut=None):
    """Kills it or cuts its connections at random moments, and runs it again until it has succeeded."""
    chance, faults = random.Random(seed), 0
    while True:
        process, is_left_alone = db.start(*command), faults == 2
        try:
            process.wait(100 if is_left_alone else chance.uniform(0.02, seconds))
        except subprocess.TimeoutExpired:
            faults += 1
            cut() if cut and chance.random() < 0.4 else process.kill()
        outcome = finish(process)
        # A kill after its last write leaves a whole destination, which create then refuses.
        if outcome.code == 0 or (faults and "already holds" in outcome.err):
            print(f"faults: {faults}")
            return
        assert outcome.code == -9 or (outcome.code == 1 and faults and not is_left_alone), outcome.err


@pytest.mark.parametrize("seed", SEEDS)
def test_database_to_s3(db, postgres, minio, bucket, seed):
    db.fill()
    db.env = minio.env
    with slow_proxy(postgres.port, 1_500_000) as proxy:
        options = SPLIT if seed % 3 else SPLIT[:2]
        survive(
            db,
            ["copy", db.through(proxy), f"s3://{bucket}/t/", "--table", "t", "--split-rows", 1000, *options],
            seed,
            0.55,
            proxy.cut,
        )
    assert ids_in(minio.objects(bucket, "t/")) == ALL


@pytest.mark.parametrize("seed", SEEDS)
def test_files_to_a_database(db, postgres, seed):
    write_files(
        db.folder / "in",
        {
            f"{n:02}.csv": ("id,v\n" + "".join(f"{i},{'x' * 30}\n" for i in ALL[n::20])).encode()
            for n in range(20)
        },
    )
    db.sql("CREATE TABLE t (id int, v text)")
    with slow_proxy(postgres.port, 1_500_000) as proxy:
        survive(db, ["copy", "in/", db.through(proxy), "--into", "t", "--parallel", 2], seed, 0.55, proxy.cut)
    assert db.sql("SELECT count(*), count(DISTINCT id) FROM t") == f"{ROWS}|{ROWS}"
    assert db.tables() == ["_tablehaul_journal", "t"]


@pytest.mark.parametrize("seed", SEEDS)
def test_recode(db, minio, bucket, seed):
    texts = {f"t{n % 3}/{n}.txt.gz": f"{n}|café\n" * 200_000 for n in range(24)}
    write_files(
        db.folder / "in", {name: gzip.compress(text.encode("latin1"), 1) for name, text in texts.items()}
    )
    db.env = minio.env
    survive(db, ["recode", "in/", f"s3://{bucket}/", "--in-encoding", "latin1", "--parallel", 2], seed, 0.2)
    found = minio.objects(bucket)
    assert {name: gzip.decompress(data).decode() for name, data in found.items() if name[0] != "_"} == texts


@pytest.mark.parametrize("seed", SEEDS)
def test_a_job_that_appends(db, other, postgres, seed):
    for name in "abcd":
        db.fill(name, 3000)
    with slow_proxy(postgres.port, 1_500_000) as proxy:
        job = db.job(
            destination=other.through(proxy),
            parallel=2,
            defaults={"mode": "append", "consistency": "per-range"},
            include=f"{db.name}.*",
            tables={f"{db.name}.a": {"units": 4}},
        )
        process = db.start("run", job)
        time.sleep(random.Random(seed).uniform(0.05, 0.7))
        proxy.cut() if seed % 2 else process.kill()
        finish(process)
        if "is complete" not in db.run("status", job).err:
            db.run("run", job).succeeded()
    assert [other.sql(f"SELECT count(*), count(DISTINCT id) FROM {name}") for name in "abcd"] == [
        "3000|3000"
    ] * 4
    assert other.tables() == ["_tablehaul_journal", *"abcd"]


@pytest.fixture
def crash(db, slow):
    """Kills a copy once some units are done, and returns its command."""

    def run(*options):
        db.fill()
        command = ["copy", db.through(slow), "out/", "--table", "t", *options]
        process = db.start(*command)
        wait_until(lambda: len(list(db.folder.glob("out/*-unit-*"))) >= 2)
        process.kill()
        finish(process)
        slow.bytes_a_second = 1e9
        return command

    return run


def test_only_what_is_left_is_done(db, crash):
    command = crash(*SPLIT)
    done = [
        json.loads(json.loads(data)["manifest"])["parts"][0]["path"]
        for name, data in db.files().items()
        if "-unit-" in name
    ]
    assert "resuming with" in db.run(*command).succeeded().err
    assert ids_in(db.files()) == ALL
    assert set(done) < set(db.files())


def test_a_snapshot_that_died_restarts_whole(db, crash):
    assert "snapshot ended" in db.run(*crash("--parallel", 2)).succeeded().err
    assert ids_in(db.files()) == ALL


def test_changes_are_refused_until_restart(db, crash):
    command = crash(*SPLIT, "--where", "v <> 'planted'")
    assert not any(b"planted" in data for data in db.files().values())
    db.run(*command, "--out-format", "tsv").failed("--out-format has changed", "--restart")
    db.sql("ALTER TABLE t ADD w int")
    db.run(*command).failed("columns have changed")
    db.run(*command, "--restart").succeeded()
    assert ids_in(db.files()) == ALL


def test_changed_files_are_refused(db):
    files = {f"{n}.csv": b"id,v\n%d,a\n" % n for n in range(8)}
    write_files(db.folder / "in", files | {"7.csv": b"id,v\n" + b"7,a\n" * 3 + b"7,a,b\n"})
    command = ["copy", "in/", "out/", "--parallel", 2, "--units", 8]
    db.run(*command).failed("7.csv")
    write_files(db.folder / "in", files)
    db.run(*command).failed("files have changed")
    db.run(*command, "--restart").succeeded()
    assert ids_in(db.files()) == list(range(8))


def test_a_cut_connection_is_retried(db, slow):
    db.fill()
    process = db.start("copy", db.through(slow), "out/", "--table", "t", *SPLIT)
    wait_until(lambda: list(db.folder.glob("out/*-unit-*")))
    time.sleep(0.05)
    slow.cut()
    assert "trying again" in finish(process).succeeded().err
    assert ids_in(db.files()) == ALL


@pytest.mark.parametrize("to_table", [False, True])
def test_two_workers_on_one_unit_do_not_double_it(db, other, slow, to_table):
    db.fill(rows=6000)
    job = db.job(
        source=db.through(slow),
        destination=other.url if to_table else "out/{table}/",
        defaults={"mode": "append", "consistency": "per-range"},
        tables={f"{db.name}.t": {"units": 6}},
    )
    db.run("plan", job).succeeded()
    for process in [db.start("run", job, "--shard", "0/1") for _ in range(3)]:
        finish(process).succeeded()
    db.run("finalize", job).succeeded()
    assert (
        other.sql("SELECT count(*) FROM t") == "6000" if to_table else ids_in(db.files("out/t")) == ALL[:6000]
    )
