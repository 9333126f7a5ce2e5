"""A connection that is lost during the commit."""

from urllib.parse import urlsplit

import pytest

from tests.support.cutting_proxy import cutting_proxy
from tests.support.program import tablehaul


@pytest.mark.parametrize("cut", ["after", "before", "unnoticed"])
@pytest.mark.parametrize("connections", [1, 2])
def test_the_run_finds_out_what_happened(t, cut, connections):
    t.db.differs("has no connection to lose", "SQLite")
    t.db.differs("keeps no record of a commit", "ODBC")
    address = urlsplit(t.db.url)
    is_postgres = t.db.product == "PostgreSQL"
    if not is_postgres and (
        cut == "unnoticed" or "encrypt=off" not in address.query or address.hostname != "127.0.0.1"
    ):
        pytest.skip("the proxy needs a loopback server without TLS, which drops the old session at once")
    t.create("id int", "1")
    with cutting_proxy(
        address.port, b"COMMIT" if is_postgres else "COMMIT T".encode("utf-16-le"), cut
    ) as port:
        url = t.db.url.replace(f":{address.port}/", f":{port}/")
        outcome = tablehaul(
            "copy", t.write("id\n2\n"), url, "--into", t.name, "--mode", "append", "--parallel", connections
        )
    if cut == "after":
        assert ("confirms that it went through" in outcome.succeeded().err, t.rows()) == (True, [[1], [2]])
    else:
        outcome.failed("did not go through")
        assert t.rows() == [[1]]
