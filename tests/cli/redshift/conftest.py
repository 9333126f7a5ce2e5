import uuid

import pytest
import sqlglot
from sqlglot import exp

from tests.support import sct
from tests.support.program import tablehaul
from tests.support.redshift import redshift


def parsed(script):
    """By sqlglot, an independent parser of Redshift's SQL."""
    statements = sqlglot.parse(script, "redshift")
    assert not any(isinstance(statement, exp.Command) for statement in statements), script
    return statements


def chunks(*numbers):
    return [b'id|note\n%d|"row %d"\n' % (number, number) for number in numbers]


class Export:
    def __init__(self, minio, bucket):
        self.minio, self.bucket = minio, bucket
        self.url, self.merged = f"s3://{bucket}/april/", f"s3://{bucket}/merged/"

    def add(self, table, units, base=None, **options):
        """Returns the paths that it wrote, by their last two names."""
        files = sct.task(base or self.url, table, units, **options)
        self.put(files)
        return {"/".join(path.split("/")[3:]): path for path in files}

    def put(self, files):
        sct.upload(self.minio, self.bucket, "april/", files)

    def remove(self, path):
        self.minio.client.delete_object(Bucket=self.bucket, Key="april/" + path)

    def run(self, *arguments, **settings):
        return tablehaul(*arguments, env=self.minio.env, **settings)

    def merge(self, *options):
        return self.run("manifest", self.url, self.merged, *options)

    def written(self):
        return {name: data.decode() for name, data in self.minio.objects(self.bucket, "merged/").items()}


@pytest.fixture
def export(minio, bucket):
    return Export(minio, bucket)


@pytest.fixture
def cluster(postgres, minio):
    with redshift(postgres, minio) as server:
        yield server


@pytest.fixture
def table():
    return f"t_{uuid.uuid4().hex[:8]}"
