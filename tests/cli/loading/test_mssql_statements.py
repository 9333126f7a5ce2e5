"""What is said to SQL Server where no real server at hand can show the effect."""

import pytest

from tests.support import tds_tokens as tokens
from tests.support.tds_load_server import Column, LoadServer, Table

CHANGES = ("INSERT", "CREATE", "ALTER", "DROP", "DELETE", "TRUNCATE", "BEGIN", "COMMIT", "EXEC")


def table(**options):
    return {
        "t": Table(
            [Column("id", "int", nullable=False), Column("v", "varchar(3)", collation="Japanese_CI_AS")],
            **options,
        )
    }


@pytest.fixture
def load(convert):
    def run(server, *options, content="id,v\n1,a\n2,b\n", settings="encrypt=off"):
        return convert(
            content, *([] if "--into" in options else ["--into", "t"]), *options, to=server.url(settings)
        )

    return run


def verbs(server):
    return [" ".join(sql.split()[:2]) for sql in server.statements(*CHANGES) if "_commit" not in sql]


@pytest.mark.parametrize(
    ("key", "options", "hints"),
    [
        (None, [], "KEEP_NULLS, CHECK_CONSTRAINTS, TABLOCK"),
        ("id", [], "KEEP_NULLS, CHECK_CONSTRAINTS"),
        (None, ["--tablock", "no", "--check-constraints", "no"], "KEEP_NULLS"),
        (
            "id",
            ["--tablock", "yes", "--fire-triggers", "--order", "id, [a,b] desc"],
            "KEEP_NULLS, CHECK_CONSTRAINTS, FIRE_TRIGGERS, TABLOCK, ORDER([id] ASC, [a,b] DESC)",
        ),
    ],
)
def test_hints(load, key, options, hints):
    with LoadServer(tables=table(clustered_key=key)) as server:
        load(server, *options).succeeded()
    assert (
        server.loads[0].statement
        == f"INSERT BULK [dbo].[t] ([id] int, [v] varchar(3) COLLATE Japanese_CI_AS) WITH ({hints})"
    )


def test_batches_have_their_size_and_share_one_transaction(load):
    with LoadServer(tables=table()) as server:
        load(server, "--batch-size", "100k", content="id,v\n" + "1,a\n" * 250_000).succeeded()
    assert [len(bulk.rows) for bulk in server.loads] == [100_000, 100_000, 50_000]
    assert verbs(server) == ["BEGIN TRANSACTION", *["INSERT BULK"] * 3, "COMMIT TRANSACTION"]


def test_each_packet_has_a_tls_record_of_its_own(load, certificate):
    with LoadServer(tables=table(), certificate=certificate) as server:
        load(
            server, content="id,v\n" + "1,a\n" * 50_000, settings="trust_server_certificate=true"
        ).succeeded()
    assert len(server.loads[0].rows) == 50_000


def test_generated_columns_are_not_sent(load):
    columns = [Column("a", "int"), Column("version", "timestamp"), Column("b", "int"), Column("c", "int")]
    others = [
        Column("id", "int", identity=True, nullable=False),
        Column("v", "int"),
        Column("twice", "int", computed=True),
    ]
    with LoadServer(tables={"t": Table(columns), "u": Table(others)}) as server:
        load(server, "--in-header", "no", content="1,2,3\n").succeeded()
        load(server, "--into", "u", content="v\n5\n").succeeded()
    sent = [
        {column["name"]: value[1] for column, value in zip(bulk.columns, bulk.rows[0], strict=True)}
        for bulk in server.loads
    ]
    assert sent == [{"a": 1, "b": 2, "c": 3}, {"v": 5}]


def test_a_count_that_differs_is_not_committed(load):
    with LoadServer(tables=table(), count_rows=lambda rows: rows - 1) as server:
        load(server).failed("given 2 rows, but the server counts 1")
    assert "COMMIT TRANSACTION" not in verbs(server)


def test_a_refusal_in_mid_stream_is_shown_in_the_servers_words(load):
    def refuse(session):
        session.send(tokens.done())
        session.socket.recv(1000)
        session.send(tokens.failure(4815, "Received an invalid column length."))
        session.receive = session.drop

    with LoadServer(tables=table(), replies={"INSERT BULK": refuse}) as server:
        load(server, content="id,v\n" + "1,a\n" * 3_000_000).failed("invalid column length", "4815")


def test_widening_says_again_what_sql_server_would_reset(load):
    columns = [
        Column("v", "varchar(3)", collation="Japanese_CI_AS", nullable=False),
        Column("w", "char(2)"),
        Column("n", "tinyint"),
    ]
    with LoadServer(tables={"t": Table(columns)}) as server:
        load(server, "--drift", content="v,w,n,new\n" + "x" * 9000 + ",Ж,256,1.5\n").succeeded()
    assert [sql.removeprefix("ALTER TABLE [dbo].[t] ") for sql in server.statements("ALTER")] == [
        "ALTER COLUMN [v] varchar(max) COLLATE Japanese_CI_AS NOT NULL",
        "ALTER COLUMN [w] nvarchar(2)",
        "ALTER COLUMN [n] smallint",
        "ADD [new] decimal(18,1) NULL",
    ]


def test_new_tables_have_exact_types(load):
    same = "bit,tinyint,smallint,int,bigint,decimal(9,2),real,float,date,time(3),datetime2(7),datetimeoffset(0),binary(2),varbinary(9),char(2),varchar(9),nchar(2),nvarchar(9),nvarchar(max),uniqueidentifier"
    kinds = {kind: kind for kind in same.replace(",2)", ";2)").split(",")} | {
        "money": "decimal(19,4)",
        "text": "nvarchar(255)",
        "nvarchar(5000)": "nvarchar(max)",
    }
    schema = ", ".join(f"c{index} {kind}" for index, kind in enumerate(kinds)).replace(";", ",")
    with LoadServer() as server:
        load(
            server, "--schema", schema, "--in-header", "no", content="," * (len(kinds) - 1) + "\n"
        ).succeeded()
    expected = ", ".join(f"[c{index}] {kind} NULL" for index, kind in enumerate(kinds.values())).replace(
        ";", ","
    )
    assert server.statements("CREATE TABLE [dbo].[t]") == [f"CREATE TABLE [dbo].[t] ({expected})"]


def test_default_sizes(load):
    defaults = ["char(9)", "binary(4)", "float(24)", "time(1)", "datetimeoffset(2)", "decimal(20,4)"]
    options = [f"--default-type={kind}" for kind in defaults] + [
        "--type",
        "b=varbinary",
        "--type",
        "o=datetimeoffset",
    ]
    with LoadServer() as server:
        load(server, *options, content="s,b,f,t,o,d\nx,00,1.5e3,10:00:00,,1.5\n").succeeded()
    assert (
        server.loads[0]
        .statement.replace(" COLLATE SQL_Latin1_General_CP1_CI_AS", "")
        .startswith(
            "INSERT BULK [dbo].[t] ([s] char(9), [b] binary(4), [f] real, [t] time(1), [o] datetimeoffset(2), [d] decimal(20,4))"
        )
    )


def test_an_external_table_is_written_from_a_stage_outside_the_transaction(load):
    with LoadServer(tables=table(external=True)) as server:
        load(server, "--mode", "append").succeeded()
        assert verbs(server) == ["CREATE TABLE", "INSERT BULK", "INSERT INTO", "DROP TABLE"]
        assert server.statements("INSERT INTO")[0].startswith("INSERT INTO [dbo].[t] ([id], [v]) SELECT ")
        for content in ["id,v,new\n1,a,b\n", "id,v\n1,toolong\n"]:
            load(server, "--mode", "append", "--drift", content=content).failed(
                "external table's columns cannot change"
            )
        load(server, "--mode", "replace").failed("external table")


@pytest.mark.parametrize(
    ("version", "statements"), [(15, ["CREATE EXTERNAL", "INSERT INTO"]), (16, ["CREATE EXTERNAL"])]
)
def test_new_external_tables(load, version, statements):
    place = [
        "--external-location",
        "/it's/",
        "--external-data-source",
        "lake",
        "--external-file-format",
        "a]b",
    ]
    with LoadServer(version=version) as server:
        load(server, "--into", "t_{v}", *place, content="id,v\n1,../x\n").failed("folder")
        server.queries.clear()
        load(server, "--into", "t_{v}", *place, content="id,v\n1,a\n").succeeded()
    assert verbs(server)[4:-1] == statements
    assert (
        "WITH (LOCATION = N'/it''s/t_a/', DATA_SOURCE = [lake], FILE_FORMAT = [a]]b])"
        in server.statements("CREATE EXTERNAL")[0]
    )


def test_a_lost_commit_without_a_receipt_is_reported_as_unknown(load):
    replies = {
        "_commit": tokens.failure(262, "CREATE TABLE permission denied."),
        "COMMIT TRANSACTION": lambda session: session.drop(),
    }
    with LoadServer(tables=table(), replies=replies) as server:
        load(server, "--mode", "append").failed("may or may not", "before you append again")
    assert len(server.loads) == 1
