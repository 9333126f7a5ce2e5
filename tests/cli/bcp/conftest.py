import pytest

from tests.support import tds_tokens as tokens
from tests.support.program import tablehaul
from tests.support.tds_load_server import LoadServer, Table
from tests.support.tds_server import PASSWORD, USER


def table_server(columns, rows=(), **options):
    """With one table, t, which gives these rows and takes loads."""
    kinds = {column.name: column.kind for column in columns}
    replies = {"WHERE (1 = 0)": tokens.result(kinds, []), "SELECT * FROM [": tokens.result(kinds, rows)}
    return LoadServer(tables={"t": Table(columns)}, replies=replies, **options)


@pytest.fixture
def bcp(tmp_path):
    def run(server, *arguments, **settings):
        login = ["-S", f"127.0.0.1,{server.port}", f"-U{USER}", "-P", PASSWORD, "-u", "-Yo"]
        return tablehaul("bcp", *arguments, *login, cwd=tmp_path, **settings)

    return run
