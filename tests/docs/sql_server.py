"""The scripted TDS server with SQLite behind it, so that what a page loads can be read back."""

import re
import sqlite3
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from tests.support import tds_tokens as tokens
from tests.support import tds_types as t
from tests.support.tds_load_server import BulkLoad, Column, LoadServer, Table, parse_bulk_load
from tests.support.tds_server import Session

TABLE = r"(?:\[dbo\]\.)?\[([^]]+)\]"
DEFINITION = re.compile(
    r"(?:^|, )(?!PRIMARY|CONSTRAINT)\[?(\w+)\]? (\w+(?:\([\w,]+\))?)(?: COLLATE \w+)?( NOT NULL)?"
)
PLAIN = {"bit": t.BIT, "smallint": t.SMALLINT, "int": t.INT, "bigint": t.BIGINT, "date": t.DATE}
SIZED = {"decimal": t.decimal, "datetime2": t.datetime2, "varchar": t.varchar, "nvarchar": t.nvarchar}


def _kind(declaration: str) -> t.SqlType:
    name, *sizes = re.findall(r"\w+", declaration)
    return PLAIN.get(name) or SIZED[re.sub("^(n?)char", r"\1varchar", name)](
        *(None if size == "max" else int(size) for size in sizes)
    )


def _for_sqlite(sql: str) -> str:
    sql = re.sub(r"(\[\w+\]\.)?\[dbo\]\.|\bN(?=')", "", sql)
    sql = re.sub(r"SELECT TOP 1 (.+?)(\) AS q)?$", r"SELECT \1 LIMIT 1\2", sql)
    # Times are kept as text, with a space after the date.
    return re.sub(r"(?<=[<>=] '\d{4}-\d\d-\d\d)T", " ", sql)


def _columns(definitions: str) -> list[Column]:
    return [
        Column(name, declaration, _kind(declaration), nullable=not required)
        for name, declaration, required in DEFINITION.findall(definitions)
    ]


def _text_of(info: bytes, framed: bytes) -> str | None:
    if framed in (b"\0", b"\xff\xff"):
        return None
    data = framed[2:] if info[0] >= 0xA5 else framed[1:]
    match info[0]:
        case 0x26 | 0x68:
            return str(int.from_bytes(data, "little", signed=True))
        case 0x6A:
            return str(Decimal(int.from_bytes(data[1:], "little") * (1 if data[0] else -1)).scaleb(-info[3]))
        case 0x28:
            return date.fromordinal(int.from_bytes(data, "little") + 1).isoformat()
        case 0x2A:
            seconds, fraction = divmod(int.from_bytes(data[:-3], "little"), 10 ** info[1])
            moment = datetime.min + timedelta(int.from_bytes(data[-3:], "little"), seconds)
            return f"{moment}.{fraction:0{info[1]}}" if info[1] else str(moment)
    return data.decode({0xA7: "cp1252", 0xAF: "cp1252", 0xE7: "utf-16-le", 0xEF: "utf-16-le"}[info[0]])


@dataclass
class SqlServer(LoadServer):
    """It has one schema and a few types, and rolls nothing back."""

    lock: threading.RLock = field(default_factory=threading.RLock)

    def __post_init__(self) -> None:
        self.store = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        with self.lock:
            return self.store.execute(_for_sqlite(sql)).fetchall()

    def declarations(self, table: str) -> dict[str, str]:
        return {column.name: column.declaration for column in self.tables[table].columns}

    def create(self, table: str, definitions: str) -> None:
        key = re.search(r"PRIMARY KEY \(\[([^]]+)\]", definitions)
        self.tables[table] = Table([], key[1] if key else None)
        self.rows(f"CREATE TABLE [{table}] (_)")
        self._define(table, definitions)
        self.rows(f"ALTER TABLE [{table}] DROP _")

    def insert(self, table: str, names: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        with self.lock:
            self.store.executemany(
                f"INSERT INTO [{table}] ([{'], ['.join(names)}]) VALUES ({', '.join('?' * len(names))})", rows
            )

    def _define(self, table: str, definitions: str) -> None:
        columns = {column.name: column for column in self.tables[table].columns}
        for column in _columns(definitions):
            if column.name not in columns:
                affinity = "INTEGER" if "int" in column.declaration else "TEXT"
                self.rows(f"ALTER TABLE [{table}] ADD [{column.name}] {affinity}")
            columns[column.name] = column
        self.tables[table].columns = list(columns.values())

    def _keep(self, load: BulkLoad) -> int:
        types = [column["type"] for column in load.columns]
        self.insert(
            re.findall(TABLE, load.statement)[0],
            [column["name"] for column in load.columns],
            [list(map(_text_of, types, row)) for row in load.rows],
        )
        return len(load.rows)

    def _take_rows(self, session: Session, sql: str) -> int:
        return self._keep(parse_bulk_load(sql, session.receive()[1]))

    def _select(self, table: str, sql: str) -> bytes:
        kinds = {column.name: column.kind for column in self.tables[table].columns}
        found = self.store.execute(_for_sqlite(sql))
        columns = {name: kinds.get(name) or t.nvarchar(200) for name, *_ in found.description}
        return tokens.result(columns, [[None if v is None else str(v) for v in row] for row in found])

    def answer(self, session: Session, sql: str) -> None:
        try:
            super().answer(session, sql)
        except (sqlite3.Error, LookupError) as failure:
            session.send(tokens.failure(50000, f"the stand-in cannot run {sql[:500]}: {failure!r}"))

    def _reply_to(self, session: Session, sql: str) -> bytes:
        with self.lock:
            if "_commit]" in sql:
                return super()._reply_to(session, sql)
            if found := re.match(rf"CREATE TABLE {TABLE} \((.+)\)", sql, re.S):
                self.create(found[1], found[2])
            elif found := re.match(rf"ALTER TABLE {TABLE} (?:ADD|ALTER COLUMN) (.+)", sql):
                self._define(found[1], found[2])
            elif found := re.match(rf"DROP TABLE (?:IF EXISTS )?{TABLE}", sql):
                self.tables.pop(found[1], None)
                self.rows(f"DROP TABLE IF EXISTS [{found[1]}]")
            elif sql.startswith(("DELETE FROM", "INSERT INTO", "UPDATE")):
                return tokens.done(self.store.execute(_for_sqlite(sql)).rowcount)
            elif found := re.match(rf"SELECT .*FROM (?:\[\w+\]\.(?=\[dbo))?{TABLE}", sql):
                return self._select(found[1], sql)
            elif sql == "SELECT 1":
                return _strings([["1"]])
            elif "t.is_ms_shipped" in sql:
                return _strings([["dbo", name, "1"] for name in self.tables])
            elif "source_database_id" in sql and self.logins[-1]["database"].endswith("_snapshot"):
                return _strings([["database-snapshot"]])
            elif "snapshot_isolation_state" in sql:
                return _strings([["snapshot"]])
            elif "'missing'" in sql and not any(f"[{name}]" in sql for name in self.tables):
                return _strings([["missing"]])
            return super()._reply_to(session, re.sub(r"N'\[\w+\]\.(?=\[dbo)", "N'", sql))


def _strings(rows: Sequence[Sequence[str]]) -> bytes:
    return tokens.result({str(index): t.nvarchar(200) for index in range(len(rows[0]))}, rows)
