import signal
import sqlite3

from tests.support.program import finish, start, tablehaul, wait_until
from tests.support.reading import files_in


def test_a_value_keeps_its_own_type_whatever_the_column_declares(tmp_path):
    sqlite3.connect(
        tmp_path / "a.db"
    ).executescript("""CREATE TABLE t (i INTEGER, r REAL, b BLOB, d DECIMAL(5,2));
        INSERT INTO t VALUES (1, 0.1 + 0.2, x'00ff', 1.5), ('n/a', 1e999, x'', '0042x'), (2.5, NULL, NULL, 7)""")
    written = tablehaul("copy", f"sqlite:{tmp_path}/a.db", "-", "--table", "t").text
    assert written == 'i,r,b,d\n1,0.30000000000000004,00ff,1.5\nn/a,Infinity,"",0042x\n2.5,,,7\n'


def test_blobs_and_text_are_not_merged_in_a_typed_column(tmp_path):
    sqlite3.connect(tmp_path / "a.db").executescript(
        "CREATE TABLE t (b BLOB); INSERT INTO t VALUES (x'cafe'), ('cafe')"
    )
    tablehaul("copy", f"sqlite:{tmp_path}/a.db", "-", "--table", "t").failed('row 2, column "b"', "CAST")
    tablehaul("copy", f"sqlite:{tmp_path}/a.db", "-", "--table", "t", "--where", '"typo" = 1').failed("typo")
    tablehaul("copy", f"sqlite:{tmp_path}/a.db", "-", "--table", "typo", "--dry-run").failed("typo")


def test_text_that_is_not_utf8_is_refused(sqlite):
    tablehaul("copy", sqlite, "-", "--query", "SELECT CAST(x'e9' AS TEXT) AS v").failed(
        'row 1, column "v"', "UTF-8"
    )


def test_the_file_is_never_created_or_changed(sqlite, tmp_path):
    tablehaul("copy", f"sqlite:{tmp_path}/missing.db", "-", "--table", "t").failed("No such file")
    assert files_in(tmp_path) == {}
    tablehaul("copy", sqlite, "-", "--query", "CREATE TABLE t (a); SELECT 1").failed("readonly")
    (tmp_path / "text.db").write_text("not a database, " * 20)
    tablehaul("doctor", f"sqlite:{tmp_path}/text.db").failed("not a database")


def test_an_endless_query_can_be_interrupted(sqlite, tmp_path):
    endless = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT count(*) FROM r"
    process = start("copy", sqlite, f"{tmp_path}/", "--query", endless)
    wait_until(lambda: list(tmp_path.glob("_unfinished-*")))
    process.send_signal(signal.SIGINT)
    assert finish(process).failed().err == "tablehaul: error: interrupted\n"
