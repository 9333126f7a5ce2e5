"""Each database as a destination, read back by a client that is not ours."""

import json
import sqlite3
import subprocess
import uuid
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from tests.support.program import start, tablehaul

from ..other_clients import Tedious


class Database:
    """SQL here is written with "double quotes", which all three take."""

    parallel = 3
    text = "text"

    def __init__(self, url):
        self.url = url

    def value(self, sql):
        return self.rows(sql)[0][0]

    def differs(self, reason, *products):
        if self.product in products:
            pytest.skip(f"{self.product} {reason}")


class Sqlite(Database):
    product = "SQLite"
    identity = "integer PRIMARY KEY"
    tables_sql = "SELECT name FROM sqlite_master WHERE type = 'table'"

    def rows(self, sql):
        connection = sqlite3.connect(self.url.removeprefix("sqlite:"), timeout=30, isolation_level=None)
        try:
            return [list(row) for row in connection.execute(sql)]
        finally:
            connection.close()

    execute = rows

    def computed(self, expression):
        return f"int GENERATED ALWAYS AS ({expression}) STORED"

    def columns(self, table):
        return {
            name: kind.lower()
            for name, kind in self.rows(f"SELECT name, type FROM pragma_table_xinfo('{table}')")
        }


class Postgres(Database):
    product = "PostgreSQL"
    identity = "int GENERATED ALWAYS AS IDENTITY PRIMARY KEY"
    tables_sql = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    computed = Sqlite.computed

    def __init__(self, server):
        super().__init__(server.url())
        self.execute = server.sql

    def rows(self, sql):
        # As pairs, since columns may share a name.
        found = json.loads(self.execute(f"SELECT json_agg(t) FROM ({sql}) t") or "[]", object_pairs_hook=list)
        return [[value for _, value in row] for row in found]

    def columns(self, table):
        return dict(
            self.rows(
                f"SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = '\"{table}\"'::regclass AND attnum > 0 ORDER BY attnum"
            )
        )


class Odbc(Postgres):
    product = "ODBC"

    def __init__(self, server):
        super().__init__(server)
        self.url = server.odbc()


class SqlServer(Database):
    text = "nvarchar(max)"
    identity = "int IDENTITY PRIMARY KEY"
    tables_sql = "SELECT name FROM sys.tables"

    def __init__(self, url):
        super().__init__(url)
        parts = urlsplit(url)
        settings = {name: values[0] for name, values in parse_qs(parts.query).items()}
        login = {"userName": unquote(parts.username), "password": unquote(parts.password)}
        options = {
            "port": parts.port or 1433,
            "database": parts.path[1:],
            "encrypt": settings.get("encrypt") != "off",
            "trustServerCertificate": True,
            "requestTimeout": 120_000,
        }
        self.client = Tedious(
            {
                "server": parts.hostname,
                "authentication": {"type": "default", "options": login},
                "options": options,
            }
        )
        self.execute = self.rows = self.client.rows
        self.product = (
            "Babelfish" if self.value("SELECT CAST(SERVERPROPERTY('Babelfish') AS int)") else "SQL Server"
        )

    def computed(self, expression):
        return f"AS ({expression}) PERSISTED"

    def columns(self, table):
        size = "CASE WHEN DATA_TYPE LIKE '%char' OR DATA_TYPE LIKE '%binary' THEN CONCAT('(', CHARACTER_MAXIMUM_LENGTH, ')') WHEN DATA_TYPE = 'decimal' THEN CONCAT('(', NUMERIC_PRECISION, ',', NUMERIC_SCALE, ')') END"
        return dict(
            self.rows(
                f"SELECT COLUMN_NAME, CONCAT(DATA_TYPE, {size}) FROM INFORMATION_SCHEMA.COLUMNS WHERE TABLE_NAME = '{table}' ORDER BY ORDINAL_POSITION"
            )
        )


@pytest.fixture(scope="session")
def sql_server(real_mssql):
    server = SqlServer(real_mssql)
    with server.client:
        yield server


@pytest.fixture(params=["sqlite", "postgres", "odbc", "real mssql"])
def db(request, tmp_path):
    if request.param == "sqlite":
        return Sqlite(f"sqlite:{tmp_path}/target.db")
    if request.param in ("postgres", "odbc"):
        return (Odbc if request.param == "odbc" else Postgres)(request.getfixturevalue("postgres"))
    return request.getfixturevalue("sql_server")


@pytest.fixture
def pg(postgres):
    return Postgres(postgres)


@pytest.fixture
def lite(tmp_path):
    return Sqlite(f"sqlite:{tmp_path}/target.db")


class Target:
    """One table, and others whose names start with its own."""

    def __init__(self, db, folder):
        self.db, self.folder, self.name = db, folder, f"t{uuid.uuid4().hex[:8]}"

    def create(self, columns, *rows):
        self.db.execute(f"CREATE TABLE {self.name} ({columns})")
        for row in rows:
            self.db.execute(f"INSERT INTO {self.name} VALUES ({row})")
        return self

    def arguments(self, source, options):
        into = [] if "--into" in options else ["--into", self.name]
        return ["copy", source, self.db.url, *into, *options]

    def write(self, content):
        """Text is CSV, and a list is JSON records."""
        is_csv = isinstance(content, str)
        file = self.folder / ("in.csv" if is_csv else "in.jsonl")
        file.write_text(
            content if is_csv else "".join(json.dumps(record) + "\n" for record in content), newline=""
        )
        return file

    def load(self, content, *options):
        return tablehaul(*self.arguments(self.write(content), options), cwd=self.folder)

    def pipe(self, content, *options):
        with (
            self.write(content).open("rb") as file,
            subprocess.Popen(["cat"], stdin=file, stdout=subprocess.PIPE) as cat,
        ):
            return tablehaul(*self.arguments("-", options), stdin=cat.stdout, cwd=self.folder)

    def start(self, source, *options, **streams):
        return start(*self.arguments(source, options), **streams)

    def rows(self, columns="*", suffix=""):
        return self.db.rows(f'SELECT {columns} FROM "{self.name}{suffix}" ORDER BY 1')

    def count(self):
        return self.db.value(f"SELECT count(*) FROM {self.name}")

    def columns(self, suffix=""):
        return self.db.columns(self.name + suffix)

    def family(self):
        names = [name for (name,) in self.db.rows(self.db.tables_sql)]
        return sorted(name.removeprefix(self.name) for name in names if name.lower().startswith(self.name))

    def export(self, *options):
        return tablehaul(
            "copy", self.db.url, "-", "--query", f'SELECT * FROM "{self.name}" ORDER BY 1', *options
        ).text


@pytest.fixture
def target_in(tmp_path):
    made = []

    def make(db):
        made.append(Target(db, tmp_path))
        return made[-1]

    yield make
    for target in made:
        if isinstance(target.db, SqlServer):
            for suffix in reversed(target.family()):
                target.db.execute("DROP TABLE [" + (target.name + suffix).replace("]", "]]") + "]")


@pytest.fixture
def t(db, target_in):
    return target_in(db)


def summary(outcome, code=0):
    assert outcome.code == code, outcome.err
    return json.loads(outcome.out)
