import os
import sqlite3

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support import servers  # noqa: E402
from tests.support.certificates import make_certificate  # noqa: E402


@pytest.fixture(scope="session")
def minio():
    with servers.minio() as server:
        yield server


@pytest.fixture
def bucket(minio):
    return minio.new_bucket()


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
