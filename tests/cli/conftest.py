import os
import sqlite3
from dataclasses import dataclass
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support import servers  # noqa: E402
from tests.support.azurite import azurite as start_azurite  # noqa: E402
from tests.support.certificates import make_certificate  # noqa: E402
from tests.support.program import tablehaul  # noqa: E402
from tests.support.reading import files_in, write_files  # noqa: E402


@pytest.fixture(scope="session")
def minio():
    with servers.minio() as server:
        yield server


@pytest.fixture
def bucket(minio):
    return minio.new_bucket()


@pytest.fixture(scope="session")
def azurite():
    with start_azurite() as server:
        yield server


@pytest.fixture
def container(azurite):
    return azurite.new_container()


@pytest.fixture(scope="session")
def postgres():
    with servers.postgres() as server:
        yield server


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("certificate"))


@pytest.fixture(scope="session")
def real_mssql():
    url = os.environ.get("TABLEHAUL_TEST_MSSQL_URL")
    if not url:
        pytest.skip("TABLEHAUL_TEST_MSSQL_URL names no server")
    return url


@pytest.fixture(scope="session")
def sqlite(tmp_path_factory):
    """A database with no tables, for queries that make their own rows."""
    path = tmp_path_factory.mktemp("sqlite") / "empty.db"
    sqlite3.connect(path).execute("PRAGMA user_version = 1").connection.close()
    return f"sqlite:{path}"


@pytest.fixture(scope="session")
def samples():
    folder = os.environ.get("TABLEHAUL_SAMPLES")
    if not folder:
        pytest.skip("TABLEHAUL_SAMPLES names no folder of public sample files")
    return Path(folder)


@pytest.fixture
def convert(tmp_path):
    """Copies a file with this content to standard output."""

    def run(content, *options, name="in.csv", to="-"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tablehaul("copy", name, to, *options, cwd=tmp_path)

    return run


@dataclass
class Folder:
    url: str
    env: dict
    files: object
    put: object

    def copy(self, source, query, *options, name=""):
        return tablehaul("copy", source, self.url + name, "--query", query, *options, env=self.env)


STORES = ["local", "s3", "azure"]


@pytest.fixture(params=STORES)
def folder(request):
    return folder_in(request.param, request, "a b+é%41/")


def folder_in(store, request, prefix):
    if store == "local":
        path = request.getfixturevalue("tmp_path") / prefix
        path.mkdir()
        return Folder(
            f"{path}/", {}, lambda: files_in(path), lambda name, data: write_files(path, {name: data})
        )
    if store == "azure":
        azurite, container = request.getfixturevalue("azurite"), request.getfixturevalue("container")
        return Folder(
            f"az://{container}/{prefix}",
            azurite.env,
            lambda: azurite.objects(container, prefix),
            lambda name, data: azurite.put(container, prefix + name, data),
        )
    minio, bucket = request.getfixturevalue("minio"), request.getfixturevalue("bucket")

    def put(name, data):
        minio.client.put_object(Bucket=bucket, Key=prefix + name, Body=data)

    return Folder(f"s3://{bucket}/{prefix}", minio.env, lambda: minio.objects(bucket, prefix), put)
