import json
import re
import shutil
import subprocess

import pytest
import yaml

from tests.support.program import wait_until
from tests.support.reading import write_files
from tests.support.servers import clean_environment
from tests.support.slurm import slurm

from .conftest import ROWS, ids_in

DEFAULTS = {"consistency": "per-range", "verify": True}


def test_shards_share_only_the_destination(db, folder):
    db.fill(rows=900)
    db.fill("u", 5)
    db.env = folder.env
    job = db.job(
        destination=folder.url + "{table}/",
        include=f"{db.name}.*",
        defaults=DEFAULTS,
        tables={f"{db.name}.t": {"units": 9}},
    )
    db.run("run", job, "--shard", "0/3").failed("has not begun")
    db.run("plan", job).succeeded()
    for shard in ["2/3", "0/3"]:
        db.run("run", job, "--shard", shard).succeeded()
    db.run("finalize", job).failed("only 6 of 9 units")
    assert "6/9" in db.run("status", job).text
    assert "t/_manifest.json" not in folder.files()
    for command in [["run", job, "--shard", "1/3"], ["finalize", job]] * 2:
        db.run(*command).succeeded()
    for name, count in [("t/", 900), ("u/", 5)]:
        assert ids_in(
            {key[2:]: data for key, data in folder.files().items() if key.startswith(name)}
        ) == list(range(1, count + 1))


def test_shards_cannot_share_a_snapshot(db):
    db.fill(rows=9)
    db.run("plan", db.job(destination="out/", tables={f"{db.name}.t": {"split-by": "id"}})).failed(
        "--consistency per-range"
    )


def test_recode_shards(db):
    write_files(db.folder / "in", {f"t/{n}.txt": b"%d|\xe9\n" % n * 3 for n in range(5)})
    command = ["recode", "in/", "out/", "--in-encoding", "latin1", "--for", "synapse", "--json"]
    assert [json.loads(db.run(*command, "--shard", f"{n}/2").text)["written"] for n in range(2)] == [3, 2]
    assert "_load.sql" not in db.files()
    assert json.loads(db.run(*command).text)["skipped"] == 5
    assert b"<> 15" in db.files()["_load.sql"]


def test_kubernetes_gets_an_indexed_job_without_secrets(db):
    job = db.job(source="postgres://u:planted@db/x", destination="s3://lake/", tables=["t"])
    text = db.run("submit", job, "--engine", "kubernetes", "--image", "a: b", "--shards", 7).text
    shards, last = yaml.safe_load_all(text)
    container = shards["spec"]["template"]["spec"]["containers"][0]
    assert (shards["spec"]["completionMode"], shards["spec"]["completions"], last["spec"]["suspend"]) == (
        "Indexed",
        7,
        True,
    )
    assert (container["image"], container["args"][-1]) == ("a: b", "$(JOB_COMPLETION_INDEX)/7")
    assert container["envFrom"] == [{"secretRef": {"name": "test"}}]
    assert "planted" not in text


@pytest.mark.skipif(not shutil.which("slurmctld"), reason="Slurm is not installed")
def test_a_real_slurm_runs_four_shards_of_which_one_is_killed(db, slow, minio, bucket):
    db.fill()
    slow.bytes_a_second = 60_000
    job = db.job(
        source=db.through(slow),
        destination=f"s3://{bucket}/t/",
        parallel=1,
        defaults=DEFAULTS,
        tables={f"{db.name}.t": {"units": 16}},
    )
    with slurm() as env:
        db.env = env | minio.env

        def ask(*command):
            return subprocess.run(
                command, env=clean_environment() | env, check=True, capture_output=True
            ).stdout

        def submit():
            return re.search(
                r"job (\d+), of 4 tasks", db.run("submit", job, "--engine", "slurm").succeeded().err
            )[1]

        array = submit()
        wait_until(lambda: json.loads(db.run("status", job, "--json").text)["tables"][0]["units_done"] >= 4)
        ask("scancel", "--signal=KILL", "--full", f"{array}_2")
        wait_until(lambda: not ask("squeue", "-h"), 120)
        assert "unfinished" in db.run("status", job).err
        slow.bytes_a_second = 1e9
        submit()
        wait_until(lambda: not ask("squeue", "-h"), 120)
    files = {name: data for name, data in minio.objects(bucket, "t/").items() if not name.startswith("_job")}
    assert ids_in(files) == list(range(1, ROWS + 1))
    assert "1 verified" in (db.folder / "test.html").read_text()
