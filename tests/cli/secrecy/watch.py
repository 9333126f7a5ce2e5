"""Plants secrets, and searches for them."""

import base64
import gzip
import json
import uuid
from urllib.parse import quote, unquote_to_bytes

from tests.support import tds_tokens as tokens
from tests.support import tds_types as t
from tests.support.program import finish, start
from tests.support.reading import files_in
from tests.support.tds_load_server import Column, LoadServer, Table

MARK = "plant3d"
ANY_FAILURE = {1, 2}


def planted(place):
    """Each piece has the mark, so that one which a parser has cut off is found too."""
    return f"{MARK}{place}@{MARK};{MARK}}}'\"/:%{MARK}"


def braced(text):
    return "{" + text.replace("}", "}}") + "}"


def encoded(text):
    return quote(text, safe="")


def spellings(secret):
    raw = secret.encode()
    yield from [raw, raw.hex().encode(), secret.encode("utf-16-le")]
    for shift in range(3):
        whole = raw[shift:]
        yield base64.b64encode(whole[: len(whole) // 3 * 3])


def one_table(**options):
    row = tokens.result({"id": t.INT}, [["1"]])
    replies = {"WHERE (1 = 0)": tokens.result({"id": t.INT}, []), "SELECT * FROM [": row}
    return LoadServer(tables={"t": Table([Column("id", "int")])}, replies=replies, **options)


class Watch:
    """Runs the program in an empty folder, and searches all that it prints or leaves there."""

    def __init__(self, root):
        self.given, self.folder = root / "given", root / "work"
        self.given.mkdir()
        self.folder.mkdir()
        self.secrets = [MARK]
        self.env = {"PATH": f"{self.given}:/usr/bin:/bin", "TMPDIR": str(self.folder)}
        self.csv = self.file("in.csv", "id\n1\n")

    def file(self, name, text):
        (self.given / name).write_text(text)
        return self.given / name

    def job(self, **settings):
        return self.file("job.yaml", json.dumps({"name": "j" + uuid.uuid4().hex[:8]} | settings))

    def program(self, name, script):
        """A child that leaves its arguments in the folder."""
        self.file(name, f'#!/bin/sh\necho "$@" >> {self.folder}/{name}.arguments\n{script}\n').chmod(0o755)

    def search(self, found):
        for name, data in found.items():
            text = name.encode() + b"\n" + (gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data)
            both = (text + unquote_to_bytes(text)).lower()
            for secret in self.secrets:
                assert not any(one.lower() in both for one in spellings(secret)), text[:2000]

    def run(self, *arguments, code=0):
        outcome = finish(start(*arguments, env=self.env, cwd=self.folder), 30)
        self.search({"out": outcome.out, "err": outcome.err.encode()} | files_in(self.folder))
        assert outcome.code in (code if isinstance(code, set) else {code}), (arguments, outcome)
        return outcome

    def as_source(self, source, *options, table, code=0):
        """Through every verb that reads a database."""
        read = ["--table", table, *options]
        self.run("copy", source, "rows/", *read, "--dry-run", code=code)
        self.run("copy", source, "rows/", *read, "--for", "redshift", "--json", code=code)
        self.run("inspect", source, *read, code=code)
        self.run("doctor", source, *read, code=code)
        self.run("verify", self.csv, "--against", source, *read, "--json", code=code)

    def as_destination(self, destination, *options, table, code=0):
        load = ["copy", self.csv, destination, "--into", table, "--mode", "append", *options]
        self.run(*load, "--dry-run", code=code)
        self.run(*load, "--json", code=code)

    def as_job(self, code=0, **settings):
        """Through every verb that takes a job."""
        job = self.job(**settings)
        self.program("sbatch", f"cat >> {self.folder}/sbatch.scripts; echo 7")
        self.run("run", job, "--dry-run", "--json", code={0, code})
        self.run("submit", job, "--engine", "kubernetes", "--image", "x")
        self.run("submit", job, "--engine", "slurm", "--shards", 1, code=code)
        self.run("plan", job, "--shards", 1, "--json", code=code)
        self.run("run", job, "--shard", "0/1", code=code)
        self.run("status", job, code=code)
        self.run("finalize", job, "--report", "report.html", "--json", code=code)

    def as_store(self, folder, suffix="", code=0, warehouse="polybase"):
        """Through every verb that reads or writes files."""
        dataset, other = (f"{folder}{name}/{suffix}" for name in "tu")
        write = ["copy", self.csv, dataset, "--for", warehouse]
        self.run(*write, "--dry-run", code=code)
        self.run(*write, "--json", code=code)
        self.run("doctor", dataset, "--json", code=code)
        if code != 0:
            return
        self.run(*write, code=1)
        self.run("inspect", dataset)
        self.run("verify", dataset, "--json")
        self.run("sql", dataset, "--for", warehouse)
        self.run("recode", dataset, other, "--json")
        bad = self.file("bad.csv", "a,b\n1,2\n3\n4,5\n")
        self.run("copy", bad, "-", "--max-rejects", 1, "--rejects", f"{folder}rejects{suffix}", code=3)
