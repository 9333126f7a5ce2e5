"""Every path that has threads, on enough rows to keep them all busy. `make threads` runs these under
ThreadSanitizer."""

import csv
import gzip
import io
import json
import random
import sqlite3

import pytest

from tests.support import tds_tokens as tokens
from tests.support import tds_types as t
from tests.support.program import tablehaul
from tests.support.reading import write_files
from tests.support.tds_load_server import Column, LoadServer, Table
from tests.support.tds_server import TdsServer

THREADS = ["--threads", 4]
ROWS = 60_000


@pytest.fixture(scope="module")
def rows():
    generator = random.Random(3)
    return [
        [
            str(n),
            f"r{n % 7}",
            None if n % 11 == 0 else f'é "{generator.randbytes(generator.randrange(90)).hex()}",\n',
        ]
        for n in range(ROWS)
    ]


@pytest.fixture(scope="module")
def text(rows):
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows([["id", "region", "note"], *rows])
    return out.getvalue().encode()


@pytest.fixture
def source(tmp_path, text):
    (tmp_path / "in.csv").write_bytes(text)
    return tmp_path / "in.csv"


def holds(text, *endpoint, env=None, in_order=True):
    found = tablehaul("copy", *endpoint, "-", *THREADS, env=env).succeeded().out
    return found == text if in_order else sorted(found.split(b"\n")) == sorted(text.split(b"\n"))


@pytest.mark.parametrize("name", ["a.csv.gz", "a.tsv.zst", "a.jsonl", "a.parquet"])
def test_a_file_there_and_back(tmp_path, source, text, name):
    tablehaul("copy", source, tmp_path / name, *THREADS, "--memory", "64MiB").succeeded()
    assert holds(text, tmp_path / name)


def test_damage_that_was_read_ahead_fails_in_its_place(tmp_path, text):
    (tmp_path / "in.csv.gz").write_bytes(gzip.compress(text, 1)[:-2000])
    tablehaul("copy", tmp_path / "in.csv.gz", tmp_path / "out.csv", *THREADS).failed(
        "after line 11", "cut short"
    )
    assert not (tmp_path / "out.csv").exists()


def test_a_window_leaves_the_rest_of_a_packed_file_unread(tmp_path, text):
    (tmp_path / "in.csv.gz").write_bytes(gzip.compress(text, 1))
    window = ["--first-row", 30_001, "--last-row", 30_002, "--columns", "id"]
    assert tablehaul("copy", tmp_path / "in.csv.gz", "-", *window, *THREADS).text == "id\n30000\n30001\n"


def test_tds_to_parts_in_each_store(folder, rows, text):
    columns = {"id": t.INT, "region": t.varchar(9), "note": t.nvarchar(400)}
    options = ["--query", "select", "--split-rows", 50_000, "--compression", "none", *THREADS]
    with TdsServer(tokens.result(columns, rows)) as server:
        tablehaul("copy", server.url(), folder.url, *options, env=folder.env).succeeded()
    assert holds(text, folder.url, env=folder.env)
    tablehaul("verify", folder.url, *THREADS, env=folder.env).succeeded()


def test_rejects_from_every_lane(tmp_path, source):
    options = ["--type", "id=smallint", "--max-rejects", ROWS, "--rejects", tmp_path / "bad", *THREADS]
    tablehaul("copy", source, tmp_path / "out.csv", *options).failed(code=3)
    assert len((tmp_path / "bad").read_bytes().splitlines()) == ROWS - 2**15


def test_into_tds(source):
    table = Table([Column("id", "int"), Column("region", "varchar(9)"), Column("note", "nvarchar(400)")])
    with LoadServer(tables={"t": table}) as server:
        tablehaul("copy", source, server.url(), "--into", "t", *THREADS).succeeded()
    assert sum(len(load.rows) for load in server.loads) == ROWS


def test_ranges_into_and_out_of_postgres(tmp_path, postgres, source, text):
    load = ["--into", "busy", "--schema", "id int, region text, note text", "--parallel", 3, *THREADS]
    tablehaul("copy", source, postgres.url(), *load).succeeded()
    read = ["--table", "busy", "--parallel", 3, "--split-by", "id", *THREADS]
    tablehaul("copy", postgres.url(), f"{tmp_path}/out/", *read).succeeded()
    assert holds(text, f"{tmp_path}/out/", in_order=False)
    tablehaul(
        "verify", f"{tmp_path}/out/", "--against", postgres.url(), "--table", "busy", *THREADS
    ).succeeded()


def test_drift_and_routing(tmp_path, rows):
    records = ({"id": int(n), "region": region, f"note{int(n) // 20_000}": note} for n, region, note in rows)
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    options = ["--into", "t_{region}", "--drift", *THREADS]
    tablehaul("copy", tmp_path / "in.jsonl", f"sqlite:{tmp_path}/db", *options).succeeded()
    database = sqlite3.connect(tmp_path / "db")
    assert sum(database.execute(f"SELECT count(*) FROM t_r{n}").fetchone()[0] for n in range(7)) == ROWS


def test_a_job_of_several_tables(tmp_path, source, text):
    tables = {name: {"source": str(source), "verify": True} for name in "abc"}
    job = {"name": "busy", "destination": f"{tmp_path}/out/{{table}}/", "parallel": 3, "tables": tables}
    (tmp_path / "job.yaml").write_text(json.dumps(job))
    tablehaul("run", tmp_path / "job.yaml").succeeded()
    assert all(holds(text, f"{tmp_path}/out/{name}/") for name in tables)


def test_recoding_a_tree(tmp_path, text):
    packed = gzip.compress(text.decode().encode("latin1"), 1)
    write_files(tmp_path / "raw", {f"t{n}/part.gz": packed for n in range(3)})
    tablehaul(
        "recode", f"{tmp_path}/raw/", f"{tmp_path}/out/", "--in-encoding", "latin1", *THREADS
    ).succeeded()
    are_whole = [gzip.decompress(path.read_bytes()) == text for path in tmp_path.glob("out/*/part.gz")]
    assert are_whole == [True] * 3


def test_a_value_on_disk(tmp_path):
    (tmp_path / "in.csv").write_bytes(b"a,b\n1,2\n3,4\n" + (b"x" * 45_000_000 + b",1\n") * 2)
    options = ["--memory", "64MiB", *THREADS]
    tablehaul(
        "copy", tmp_path / "in.csv", tmp_path / "out.csv", *options, env={"TMPDIR": str(tmp_path)}
    ).succeeded()
    is_whole = (tmp_path / "out.csv").read_bytes() == (tmp_path / "in.csv").read_bytes()
    assert is_whole
