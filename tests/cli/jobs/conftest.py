import json
import uuid

import pytest

from tests.support.program import start, tablehaul
from tests.support.reading import files_in, parse_csv, read_dataset
from tests.support.slow_proxy import slow_proxy

ROWS = 20_000


def rows_in(files):
    """Of a dataset, which must hold nothing but what its manifest lists."""
    return [row for part in read_dataset(files)[1] for row in parse_csv(part.decode())[1:]]


def ids_in(files):
    return sorted(int(row[0]) for row in rows_in(files))


class Schema:
    """One of its own in PostgreSQL, with a folder to work in."""

    def __init__(self, postgres, folder):
        self.postgres, self.folder, self.name = postgres, folder, f"s{uuid.uuid4().hex[:8]}"
        postgres.sql(f"CREATE SCHEMA {self.name}")
        self.url = postgres.url(settings=f"sslmode=disable&options=-csearch_path%3D{self.name}")
        self.env = {}

    def sql(self, *statements):
        return self.postgres.sql(f"SET search_path = {self.name}", *statements)

    def fill(self, name="t", rows=ROWS):
        self.sql(
            f"CREATE TABLE {name} (id int PRIMARY KEY, v varchar(40))",
            f"INSERT INTO {name} SELECT n, md5(n::text) FROM generate_series(1, {rows}) n",
        )

    def through(self, proxy):
        return self.url.replace(f":{self.postgres.port}/", f":{proxy.port}/")

    def run(self, *arguments):
        return tablehaul(*arguments, cwd=self.folder, env=self.env)

    def start(self, *arguments):
        return start(*arguments, cwd=self.folder, env=self.env)

    def copy(self, *options, to="out/"):
        return self.run("copy", self.url, to, "--table", "t", *options)

    def files(self, name="out"):
        return files_in(self.folder / name)

    def tables(self):
        return self.sql(
            "SELECT tablename FROM pg_tables WHERE schemaname = current_schema ORDER BY 1"
        ).split()

    def job(self, **keys):
        """JSON is YAML too."""
        (self.folder / "job.yaml").write_text(json.dumps({"name": "test", "source": self.url} | keys))
        return "job.yaml"


@pytest.fixture
def db(postgres, tmp_path):
    return Schema(postgres, tmp_path)


@pytest.fixture
def other(postgres, tmp_path):
    return Schema(postgres, tmp_path)


@pytest.fixture
def slow(postgres):
    with slow_proxy(postgres.port, 600_000) as proxy:
        yield proxy
