"""The SQL that we send, and replies that go wrong."""

import json
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from tests.support import tds_tokens as tokens
from tests.support import tds_types as t
from tests.support.program import finish, start, tablehaul, wait_until
from tests.support.reading import files_in
from tests.support.tds_server import PASSWORD, TdsServer

COLUMNS = {"id": t.INT, "amount": t.decimal(9, 2)}
START = tokens.metadata(COLUMNS) + tokens.row(COLUMNS, ["1", "123456.78"]) * 200_000
ONE_ROW = tokens.result(COLUMNS, [["1", "2.00"]])


def answer(*values):
    return tokens.result({"": t.nvarchar(128)}, [[value] for value in values])


def sql_sent(*options, **replies):
    with TdsServer(ONE_ROW, replies=replies) as server:
        summary = json.loads(tablehaul("copy", server.url(), "/dev/null", "--json", *options).text)
    return [sql for sql in server.queries if "sys." not in sql], summary["consistency"]


def test_a_table_is_read_under_snapshot_where_that_is_allowed():
    select = "SELECT * FROM [dbo].[orders]"
    snapshot = ["SET TRANSACTION ISOLATION LEVEL SNAPSHOT", select]
    assert sql_sent("--table", "dbo.orders", snapshot_isolation_state=answer("snapshot")) == (
        snapshot,
        "snapshot",
    )
    assert sql_sent("--table", "dbo.orders", snapshot_isolation_state=answer(None)) == (
        [select],
        "read-committed",
    )
    denied = tokens.failure(229, "The SELECT permission was denied on the object 'databases'.")
    assert sql_sent("--table", "dbo.orders", snapshot_isolation_state=denied) == ([select], "read-committed")


def test_nolock_is_used_only_when_asked_for():
    sent, consistency = sql_sent("--table", "t", "--isolation", "nolock")
    assert (sent[0], consistency) == ("SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED", "read-uncommitted")


def test_names_stay_names():
    with TdsServer(ONE_ROW) as server:
        names = [
            "--table",
            "[my db].[o'brien].[a]]b.c]",
            "--columns",
            'unit cost, [x,y],x"; drop',
            "--where",
            "a = 1 OR b -- c",
        ]
        tablehaul("copy", server.url(), "-", *names).succeeded()
    assert (
        server.queries[-1]
        == "SELECT [unit cost], [x,y], [x\"; drop] FROM [my db].[o'brien].[a]]b.c] WHERE (a = 1 OR b -- c\n)"
    )
    assert "name = N'my db'" in server.queries[0]


def test_hidden_period_columns_are_copied_too():
    sent, _ = sql_sent("--table", "t", is_hidden=answer("valid from", "valid_to"))
    assert sent == ["SELECT *, [valid from], [valid_to] FROM [t]"]


def test_a_query_is_sent_once_and_alone():
    with TdsServer(ONE_ROW) as server:
        tablehaul("copy", server.url(), "-", "--query", "select 1 -- x", "--dry-run").succeeded()
        tablehaul("copy", server.url(), "-", "--query", "select 1 -- x").succeeded()
    assert server.queries == ["select 1 -- x"]


def test_a_procedure_may_chatter_around_its_one_result():
    inner = tokens.done(7, tokens.MORE, 0xFF)
    order = b"\xa9" + t.counted(b"\x01\0", 2)
    rows = (
        tokens.metadata(COLUMNS)
        + order
        + tokens.row(COLUMNS, ["1", None])
        + tokens.info("half way")
        + tokens.row(COLUMNS, ["2", None])
    )
    reply = (
        inner
        + rows
        + tokens.done(2, tokens.MORE, 0xFF)
        + inner
        + b"\x79"
        + bytes(4)
        + tokens.done(token=0xFE)
    )
    with TdsServer(reply) as server:
        assert tablehaul("copy", server.url(), "-", "--query", "select").text == "id,amount\n1,\n2,\n"


def then(payload=b"", raw=b"", drop=False):
    def reply(session):
        session.send(START + payload, last=False)
        session.send_raw(raw)
        if drop:
            session.drop()

    return reply


def reset(session):
    session.send(START, last=False)
    session.socket.setsockopt(1, 13, struct.pack("ii", 1, 0))  # SO_LINGER
    session.drop()


END = tokens.done(200_001)
FAULTS = {
    "dropped between rows": (then(drop=True), "closed the connection"),
    "dropped inside a row": (
        then(tokens.row(COLUMNS, ["2", "123456.78"])[:-2], drop=True),
        "closed the connection",
    ),
    "dropped before the last packet": (then(tokens.done(200_000), drop=True), "closed the connection"),
    "reset": (reset, "connection"),
    "error after rows": (START + tokens.failure(8134, "Divide by zero error encountered."), "Divide by zero"),
    "error, then dropped": (
        then(tokens.error(596, "The session is in the kill state."), drop=True),
        "kill state",
    ),
    "error after the result": (
        START + tokens.done(200_000, tokens.MORE) + tokens.failure(50000, "late"),
        "late",
    ),
    "failure without a message": (START + tokens.done(status=tokens.FAILED), "before it was complete"),
    "second result set": (START + tokens.done(200_000, tokens.MORE) + ONE_ROW, "second result set"),
    "no result set": (tokens.done(3), "no result set"),
    "wrong row count": (START + END, "counts 200001 rows, but sent 200000"),
    "no last token": (START, "malformed"),
    "more promised": (START + tokens.done(200_000, tokens.MORE), "malformed"),
    "unknown token": (START + b"\x42" + END, "malformed"),
    "row before columns": (tokens.row(COLUMNS, ["1", None]) + END, "malformed"),
    "impossible value": (
        START + tokens.row(COLUMNS, [b"\x01\x02\x03", None]) + END,
        'row 200001, column "id"',
    ),
    "short packet": (then(raw=b"\x04\0\0\x03\0\0\0\0"), "malformed"),
    "not TDS": (then(raw=b"HTTP/1.1 400 Bad Request\r\n"), "malformed"),
    "silence": (then(), "timed out"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_reply_publishes_nothing_and_keeps_earlier_data(fault, tmp_path):
    reply, message = FAULTS[fault]
    with TdsServer(ONE_ROW) as server:
        url = server.url("encrypt=off&query_timeout=2" if fault == "silence" else "encrypt=off")
        tablehaul("copy", url, f"{tmp_path}/old/", "--query", "select").succeeded()
        before = files_in(tmp_path)
        server.reply = reply
        for destination in [["old/", "--mode", "replace", "--split-rows", "20k"], ["new/"], ["new.csv"]]:
            tablehaul("copy", url, *destination, "--query", "select", cwd=tmp_path).failed(message)
            assert files_in(tmp_path) == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("encrypt", ["off", "mandatory"])
def test_an_interrupt_cancels_the_query_and_removes_the_parts(tmp_path, certificate, stop, encrypt):
    with TdsServer(then(), certificate=certificate) as server:
        url = server.url(f"encrypt={encrypt}&ca_file={certificate.file}")
        process = start("copy", url, f"{tmp_path}/", "--query", "select", "--split-rows", "20k")
        wait_until(lambda: list(tmp_path.glob("part-*")))
        assert PASSWORD not in Path(f"/proc/{process.pid}/cmdline").read_text()
        sockets = subprocess.getoutput(f"cat /proc/{process.pid}/net/tcp").splitlines()
        timers = [
            line.split()[5][:2]
            for line in sockets[1:]
            if line.split()[2:4] == [f"0100007F:{server.port:04X}", "01"]
        ]
        assert timers == ["02"], "the keep-alive timer runs"
        process.send_signal(stop)
        assert finish(process).failed("interrupted").err == "tablehaul: error: interrupted\n"
        assert server.cancelled.wait(10)
    assert files_in(tmp_path) == {}


def under_nocount(values, count):
    """A SELECT whose count is there, but marked as not valid."""
    return (
        tokens.metadata(COLUMNS) + tokens.rows(COLUMNS, values) + struct.pack("<BHHQ", 0xFD, 0, 0xC1, count)
    )


def test_an_error_that_a_catch_block_hides_under_nocount_fails_the_run(tmp_path):
    two = [["1", "2.00"]] * 2

    def copy(count, probed):
        replies = {"NOCOUNT": under_nocount(two[:1], probed)}
        with TdsServer(under_nocount(two, count), replies=replies) as server:
            outcome = tablehaul(
                "copy", server.url(), "a.csv", "--query", "select", "--mode", "replace", cwd=tmp_path
            )
        return outcome, len(server.queries)

    copy(count=0, probed=1)[0].failed("CATCH")
    assert files_in(tmp_path) == {}
    # A whole result needs no second query, and a server that never fills the count in proves nothing.
    for count, probed, queries in [(2, 1, 1), (0, 0, 2)]:
        outcome, sent = copy(count, probed)
        assert (outcome.code, sent) == (0, queries)
        assert files_in(tmp_path) == {"a.csv": b"id,amount\n1,2.00\n1,2.00\n"}
