"""teradata://, with a stand-in for Teradata's programs."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.support.program import finish, start, wait_until

from .test_files import GOOD, SHOW_TABLE, STOCK

PASSWORD = "pl&an'ted;9"


class Teradata:
    def __init__(self, folder, tool):
        self.folder, self.tool = folder, tool
        (folder / "tmp").mkdir()
        (folder / "stock.sql").write_text(SHOW_TABLE)
        (folder / tool).write_text(
            f'#!/bin/sh\nexec {sys.executable} {Path(__file__).with_name("stand_in.py")} "$@"\n'
        )
        (folder / tool).chmod(0o755)

    def start(self, destination, *options, data=GOOD, **orders):
        (self.folder / "orders").write_text(json.dumps(orders))
        (self.folder / "data").write_bytes(data)
        env = {
            "PATH": str(self.folder),
            "STAND_IN": str(self.folder),
            "TMPDIR": str(self.folder / "tmp"),
            "TABLEHAUL_PASSWORD": PASSWORD,
        }
        rows = [] if "--query" in options else ["--table", "stock"]
        return start(
            "copy",
            "teradata://me@td/dw?sessions=8",
            destination,
            "--schema",
            "stock.sql",
            *rows,
            *options,
            env=env,
            cwd=self.folder,
        )

    def copy(self, *arguments, **orders):
        outcome = finish(self.start(*arguments, **orders), 30)
        assert "ted;9" not in outcome.err + outcome.out.decode()
        assert not list((self.folder / "tmp").iterdir())
        return outcome

    @property
    def given(self):
        return json.loads((self.folder / "given").read_text())


@pytest.fixture(params=["fexp", "tbuild"])
def teradata(request, tmp_path):
    return Teradata(tmp_path, request.param)


def test_rows_stream_through_and_the_password_reaches_only_the_script(teradata):
    assert (
        teradata.copy("-", data=GOOD * 50_000, rows=100_000).text == STOCK + STOCK.partition("\n")[2] * 49_999
    )
    assert "ted;9" not in str(teradata.given["visible"])
    select = 'SELECT "id", "unit cost", "code", "note", "sold" FROM "dw"."stock";'
    phrases = {
        "fexp": [
            """.LOGON td/me,"pl&&an'ted;9";""",
            "SESSIONS 8 DECIMALDIGITS 38",
            "MODE INDICATOR FORMAT FASTLOAD",
            '.LOGTABLE "dw"."tablehaul_',
        ],
        "tbuild": [
            "SourceUserPassword = 'pl&an''ted;9'",
            "MaxSessions = 8",
            "MaxDecimalDigits = 38",
            "IndicatorMode = 'Yes'",
        ],
    }
    assert all(phrase in teradata.given["script"] for phrase in [select, *phrases[teradata.tool]])


@pytest.mark.parametrize(
    ("orders", "phrase"),
    [
        ({"opens": False, "code": 8, "says": "UTY1006 CLI failure: 8017, The UserId is invalid"}, "UTY1006"),
        ({"opens": False, "code": "killed"}, "signal 9"),
        ({"opens": False}, "how many rows"),
        ({"rows": 2, "code": 12}, "exit code 12"),
        ({"rows": 3}, "reports 3 rows, but 2 arrived"),
        ({"rows": 2, "data": GOOD[:-3]}, "record 2"),
    ],
    ids=range(6),
)
def test_a_failure_leaves_the_table_as_it_was(teradata, postgres, orders, phrase):
    options = [postgres.url(), "--into", f"stock_{os.getpid()}", "--mode", "replace"]
    teradata.copy(*options, data=GOOD * 2, rows=4).succeeded()
    teradata.copy(*options, **orders).failed(phrase)
    assert postgres.sql(f"SELECT count(*) FROM stock_{os.getpid()}") == "4"


def test_no_rows_and_a_warning(teradata):
    outcome = teradata.copy("-", opens=False, rows=0, code=4, says="Warning: fewer sessions")
    assert outcome.text == STOCK.partition("\n")[0] + "\n"
    assert "fewer sessions" in outcome.err


def test_an_interruption_ends_the_program(teradata):
    process = teradata.start("out.csv", sleeps=600)
    wait_until(lambda: (teradata.folder / "given").exists() and (teradata.folder / "given").stat().st_size)
    process.terminate()
    finish(process, 20).failed("interrupted")
    assert not Path(f"/proc/{teradata.given['pid']}").exists()


def test_a_dry_run_prints_the_script_and_sql_stays_one_statement(teradata):
    shown = teradata.copy(
        "out.csv", "--dry-run", "--columns", "SOLD,id", "--where", "id > 1 -- why\nAND id<>5"
    ).text
    assert 'SELECT "sold", "id" FROM "dw"."stock" WHERE (id > 1 AND id<>5' in shown
    teradata.copy("out.csv", "--query", "SELECT 1;\n.SYSTEM 'id'").failed("one SELECT", code=2)
    assert not (teradata.folder / "given").exists()
