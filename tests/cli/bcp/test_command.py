"""bcp's command line, against the scripted server, and against a real one if there is one."""

import gzip
import subprocess
import uuid
from urllib.parse import unquote, urlsplit

import pytest

from tests.support import tds_types as t
from tests.support.program import PROGRAM, tablehaul
from tests.support.servers import clean_environment
from tests.support.tds_load_server import Column
from tests.support.tds_server import PASSWORD, USER

from .conftest import table_server

COLUMNS = [Column("id", "int", t.INT), Column("v", "varchar(9)", t.varchar(9))]
ROWS = [["1", "a"], ["2", ""], ["3", None], ["4", "é"]]


@pytest.fixture
def server():
    with table_server(COLUMNS, ROWS) as running:
        yield running


@pytest.fixture
def load(bcp, server, tmp_path):
    def run(content, *flags):
        (tmp_path / "in.txt").write_bytes(content)
        return bcp(server, "sales.dbo.t", "in", "in.txt", *flags)

    return run


def ids(server):
    return [[int.from_bytes(row[0][1:], "little") for row in sent.rows] for sent in server.loads]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["-c"], "1\ta\n2\t\0\n3\t\n4\té\n".encode()),
        (["-c", "-t,", "-r", "0x0d0a", "-C", "ACP"], b"1,a\r\n2,\0\r\n3,\r\n4,\xe9\r\n"),
        (["-w", "-t", "|", "-r", "0x0a00", "-F", "2", "-L3"], "2|\0\n3|\n".encode("utf-16")),
        (["-n", "-F4", "-COEM"], b"\x04\x04\0\0\0\x01\0\x82"),
    ],
    ids=range(4),
)
def test_out_writes_what_bcp_does(bcp, server, tmp_path, flags, expected):
    (tmp_path / "t.gz").write_bytes(b"old")
    bcp(server, "sales..t", "out", "t.gz", *flags).succeeded()
    assert gzip.decompress((tmp_path / "t.gz").read_bytes()) == expected
    piped = bcp(server, "SELECT * FROM [t]", "queryout", "-", *flags).succeeded()
    assert (piped.out, "rows copied." in piped.err) == (expected, True)


def test_a_link_named_bcp_and_an_object_store(server, tmp_path, minio, bucket):
    (tmp_path / "bcp").symlink_to(PROGRAM)
    login = [f"-S127.0.0.1,{server.port}", "-U", USER, "-Yo", "-d", "sales", "-c", "-o", tmp_path / "log"]
    env = clean_environment() | minio.env | {"SQLCMDPASSWORD": PASSWORD}
    for direction in ["out", "in"]:
        subprocess.run(
            [tmp_path / "bcp", "t", direction, f"s3://{bucket}/t.txt", *login], env=env, check=True
        )
        assert "\n4 rows copied.\n" in (tmp_path / "log").read_text()
    assert ids(server) == [[1, 2, 3, 4]]


def test_a_value_that_holds_a_terminator_fails(bcp, server, tmp_path):
    bcp(server, "t", "out", "t.txt", "-c", "-ta").failed('row 1, column "v"')
    assert not (tmp_path / "t.txt").exists()


def test_hints_and_defaults_are_bcps(load, server):
    load(b"1\ta\r\n", "-c").succeeded()
    load(
        b"1\ta\n",
        "-c",
        "-k",
        "-h",
        "TABLOCK, ORDER(id DESC, [v]), CHECK_CONSTRAINTS,FIRE_TRIGGERS, ROWS_PER_BATCH = 5",
    ).succeeded()
    assert server.loads[0].rows == server.loads[1].rows
    assert [sent.statement.partition(" WITH ")[2] for sent in server.loads] == [
        "(KEEP_NULLS)",
        "(KEEP_NULLS, CHECK_CONSTRAINTS, FIRE_TRIGGERS, TABLOCK, ORDER([id] DESC, [v] ASC))",
    ]


@pytest.mark.parametrize(
    ("flags", "sent"), [([], ["v"]), (["-E"], ["id", "v"]), (["-E", "-k"], ["id", "v", "d"])]
)
def test_identities_and_nulls_are_kept_only_on_request(bcp, tmp_path, flags, sent):
    columns = [Column("id", "int", t.INT, identity=True), COLUMNS[1], Column("d", "int", t.INT, default=True)]
    (tmp_path / "in.txt").write_text("5\tx\t\n")
    with table_server(columns) as server:
        bcp(server, "t", "in", "in.txt", "-c", *flags).succeeded()
    assert [column["name"] for column in server.loads[0].columns] == sent


def test_first_and_last_row(load, server):
    lines = b"id\tv\n" + b"".join(b"%d\tx\n" % n for n in range(2, 300_000)) + b"cut"
    assert "\n3 rows copied." in load(lines, "-c", "-F", "250000", "-L", "250002").text
    assert ids(server) == [[250_000, 250_001, 250_002]]


def test_no_row_is_skipped_without_m(load, server, tmp_path):
    data = b"1\ta\nx\tb\n3\tc\n"
    load(data, "-c").failed("line 2", 'column "id"')
    assert not server.statements("COMMIT")
    assert (
        b"\n2 rows copied."
        in load(data, "-c", "-m", "10", "-e", "errors").failed("Rejected 1 row", code=3).out
    )
    assert (
        tmp_path / "errors"
    ).read_text() == "#@ Row 2, Column 1: 'x' is not a value of type int @#\nx\tb\n"


def test_earlier_batches_survive_a_failure(load, server):
    load(b"1\ta\n2\ta\n3\ta\n4\ta\n5\ta\nx\ta\n", "-c", "-b", "2").failed(
        "line 6", "stay in the table: 4 rows"
    )
    assert (ids(server), len(server.statements("COMMIT"))) == ([[1, 2], [3, 4]], 2)


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (["-c", "-R"], "-R"),
        (["-c", "-D"], "-D"),
        (["-c", "-i", "answers"], "-i"),
        (["-n", "-V80"], "-V"),
        (["-c", "-z1"], "-z"),
        (["-c", "-C", "RAW"], "-C RAW"),
        (["-c", "-G"], "-G"),
        (["-c", "-y"], "-y"),
        (["-c", "-n"], "only one"),
        ([], "prompts"),
        (["-c", "-d", "other"], "three parts"),
        (["-c", "-h", "TABLOK"], "TABLOK"),
        (["-c", "-F", "3", "-L", "2"], "after the last"),
        (["-c", "--mode", "replace"], "decides --mode by its direction"),
        (["-c", "--in-format=csv"], "decides --in-format by -c, -w, -n or -N"),
        (["-c", "-m1", "--max-rejects", "2"], "decides --max-rejects by -m"),
        (["-c", "--tablock", "yes"], "decides --tablock by -h"),
    ],
    ids=str,
)
def test_what_cannot_be_honoured_is_refused_by_name(load, server, flags, phrase):
    assert PASSWORD not in load(b"", *flags).failed(phrase, code=2).err
    assert server.loads == []


def test_remedies_for_bad_rows_name_bcps_flags(load):
    load(b"x\ta\n", "-c").failed("aside, pass -m.")
    outcome = load(b"x\ta\n" * 12, "-c", "-m11", "--json").failed("one more than -m 11")
    assert b"pass -e to keep them all" in outcome.out


@pytest.mark.parametrize(
    ("flags", "env"),
    [
        (["-U", USER], {"TABLEHAUL_PASSWORD": "other", "TABLEHAUL_INTO_PASSWORD": PASSWORD}),
        (["-U", USER], {"TABLEHAUL_PASSWORD": PASSWORD}),
        (["-G", "-P", "token"], {"TABLEHAUL_ACCESS_TOKEN": "other", "TABLEHAUL_INTO_ACCESS_TOKEN": "other"}),
    ],
)
def test_every_login_of_a_load_has_the_destinations_secret(tmp_path, certificate, flags, env):
    (tmp_path / "in.txt").write_text("1\ta\n")
    (tmp_path / "token").write_text("right")
    with table_server(COLUMNS, token="right", certificate=certificate) as server:
        login = ["-S", f"127.0.0.1,{server.port}", "-u", *flags]
        tablehaul("bcp", "t", "in", "in.txt", "-c", *login, cwd=tmp_path, env=env).succeeded()
    assert ids(server) == [[1]]
    assert "other" not in [login["password"] for login in server.logins]


@pytest.mark.parametrize(("has_tls", "flag"), [(True, "-u"), (False, "-Yo")])
def test_a_refused_connection_names_the_flag_that_mends_it(tmp_path, certificate, has_tls, flag):
    with table_server(COLUMNS, certificate=certificate if has_tls else None) as server:
        command = [
            "bcp",
            "t",
            "out",
            tmp_path / "t",
            "-c",
            f"-S127.0.0.1,{server.port}",
            "-U",
            USER,
            "-P",
            PASSWORD,
        ]
        tablehaul(*command).failed(flag)
        tablehaul(*command, flag).succeeded()


@pytest.mark.parametrize("flag", ["-c", "-w", "-n", "-N"])
def test_a_real_table_goes_out_and_in(real_mssql, tmp_path, flag):
    url, name = urlsplit(real_mssql), f"t{uuid.uuid4().hex[:8]}"
    login = [
        "-S",
        f"{url.hostname},{url.port or 1433}",
        "-U",
        unquote(url.username),
        "-P",
        unquote(url.password),
        "-d",
        url.path[1:],
        "-u",
    ]

    def sql(text):
        return tablehaul("copy", real_mssql, "-", "--query", text).text

    columns = "id int NOT NULL, a varchar(9), b nvarchar(max), c decimal(9,2), d datetime2(3), e uniqueidentifier, f varbinary(4), g money"
    values = "(1, 'é ', N'😀', -.5, '2024-02-29 01:02:03.456', NEWID(), 0x00FF, 1.5), (2, '', N'', NULL, NULL, NULL, NULL, NULL)"
    sql(
        f"CREATE TABLE {name} ({columns}); CREATE TABLE {name}_2 ({columns}); INSERT INTO {name} VALUES {values}; SELECT 1"
    )
    try:
        tablehaul("bcp", name, "out", tmp_path / "t", flag, *login).succeeded()
        tablehaul("bcp", f"{name}_2", "in", tmp_path / "t", flag, "-b1", *login).succeeded()
        assert sql(f"SELECT * FROM {name}_2 ORDER BY 1") == sql(f"SELECT * FROM {name} ORDER BY 1")
    finally:
        sql(f"DROP TABLE {name}; DROP TABLE {name}_2; SELECT 1")
