"""The scripted TDS server, with a catalog of tables that take bulk loads."""

import re
import socket
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import tds_tokens as tokens
from . import tds_types as t
from .tds_server import Session, TdsServer

TRANSACTION = b"\x11\x22\x33\x44\x55\x66\x77\x88"
DEFAULT_COLLATION = "SQL_Latin1_General_CP1_CI_AS"
COLLATIONS = {
    DEFAULT_COLLATION: "cp1252",
    "Cyrillic_General_CI_AS": "cp1251",
    "Japanese_CI_AS": "cp932",
    "Latin1_General_100_CI_AS_SC_UTF8": "utf-8",
}
CLR_TYPES = ["hierarchyid", "geometry", "geography"]


@dataclass
class Column:
    name: str
    declaration: str
    kind: t.SqlType | None = None  # for clients that learn the table from a SELECT
    collation: str = DEFAULT_COLLATION
    nullable: bool = True
    identity: bool = False
    computed: bool = False
    default: bool = False

    def in_catalog(self) -> list[object]:
        """Its row of sys.columns, as the program asks for it."""
        name, *sizes = re.findall(r"\w+", self.declaration)
        first = -1 if sizes == ["max"] else int(sizes[0]) if sizes else 0
        length = 2 * first if name in ("nchar", "nvarchar") and first > 0 else first
        is_text = "char" in name or "text" in name
        return [
            *(self.name, None if name in CLR_TYPES else name, name, 8 if name == "timestamp" else length),
            *(first, sizes[-1] if sizes else 0, self.collation if is_text else None),
            *map(int, (self.nullable, self.identity, self.computed, self.default, 0)),
        ]


@dataclass
class Table:
    columns: list[Column]
    clustered_key: str | None = None
    external: bool = False
    has_rows: bool = False


@dataclass
class BulkLoad:
    statement: str
    columns: list[dict[str, Any]]  # each one's name, flags and type
    rows: list[list[bytes]]  # each value as it was sent, framing and all
    ending: bytes


def _type_size(data: bytes, at: int) -> int:
    kind = data[at]
    if kind in (0x22, 0x23, 0x63):
        size = 5 if kind == 0x22 else 10
        return size + 2 + 2 * int.from_bytes(data[at + size : at + size + 2], "little")
    sizes = {0x28: 1, 0x6A: 4, 0x6C: 4, 0xA5: 3, 0xAD: 3, 0x62: 5} | dict.fromkeys(b"\xa7\xaf\xe7\xef", 8)
    return sizes.get(kind, 2)


def _value_size(kind: bytes, data: bytes, at: int) -> int:
    def number(offset: int, size: int) -> int:
        return int.from_bytes(data[at + offset : at + offset + size], "little")

    if kind[0] in (0x22, 0x23, 0x63):
        return 29 + number(25, 4) if data[at] else 1
    if kind[0] == 0x62:
        return 4 + number(0, 4)
    if kind[0] < 0xA5:
        return 1 + data[at]
    if kind[1:3] != b"\xff\xff":
        return 2 + number(0, 2) % 0xFFFF
    size = 8
    while number(0, 8) != 2**64 - 1:
        chunk = number(size, 4)
        size += 4 + chunk
        if chunk == 0:
            break
    return size


def parse_bulk_load(statement: str, data: bytes) -> BulkLoad:
    assert data[0] == 0x81
    load, at = BulkLoad(statement, [], [], b""), 3
    for _ in range(int.from_bytes(data[1:3], "little")):
        name_at = at + 6 + _type_size(data, at + 6)
        end = name_at + 1 + 2 * data[name_at]
        name = data[name_at + 1 : end].decode("utf-16-le")
        load.columns.append({"name": name, "flags": data[at + 4], "type": data[at + 6 : name_at]})
        at = end
    while data[at : at + 1] == b"\xd1":
        at += 1
        load.rows.append([])
        for column in load.columns:
            size = _value_size(column["type"], data, at)
            load.rows[-1].append(data[at : at + size])
            at += size
    load.ending = data[at:]
    return load


def _text_result(rows: Sequence[Sequence[object]], width: int = 1) -> bytes:
    columns = {f"c{index}": t.nvarchar(200) for index in range(len(rows[0]) if rows else width)}
    return tokens.result(columns, [[None if value is None else str(value) for value in row] for row in rows])


def discard_message(connection: socket.socket) -> None:
    """Reads a message without keeping it, in few calls, so that only the client is measured."""
    buffer, header, left, is_last = bytearray(1 << 20), b"", 0, False
    while left or not is_last:
        size, at = connection.recv_into(buffer), 0
        if size == 0:
            raise ConnectionAbortedError
        while at + left < size:
            at += left
            piece = buffer[at : min(at + 8 - len(header), size)]
            header, at, left = header + piece, at + len(piece), 0
            if len(header) == 8:
                is_last, left, header = bool(header[1] & 1), struct.unpack(">H", header[2:4])[0] - 8, b""
        left -= size - at


@dataclass
class LoadServer(TdsServer):
    """It keeps what it is sent, but runs no SQL: the tables never change."""

    tables: dict[str, Table] = field(default_factory=dict)
    version: int = 16
    discarded_rows: int | None = None  # if set, rows are not looked at, and this is their count
    count_rows: Callable[[int], int] = lambda rows: rows
    loads: list[BulkLoad] = field(default_factory=list)

    def statements(self, *starts: str) -> list[str]:
        return [sql for sql in self.queries if sql.startswith(starts)]

    def answer(self, session: Session, sql: str) -> None:
        if any(phrase in sql for phrase in self.replies):
            super().answer(session, sql)
        elif sql.lower().startswith("insert bulk"):
            session.send(tokens.done())
            session.send(tokens.done(self._take_rows(session, sql)))
        else:
            session.send(self._reply_to(session, sql))

    def _take_rows(self, session: Session, sql: str) -> int:
        if self.discarded_rows is not None:
            discard_message(session.socket)
            return self.discarded_rows
        kind, payload = session.receive()
        assert kind == 7
        load = parse_bulk_load(sql, payload)
        self.loads.append(load)
        return self.count_rows(len(load.rows))

    def _reply_to(self, session: Session, sql: str) -> bytes:
        named = re.findall(r"OBJECT_ID\(N'+(?:\[dbo\]\.)?\[(.+?)\]'|(?i:from) (?:\[dbo\]\.)?\[?(\w+)", sql)
        name = next((name for pair in named for name in pair if name in self.tables), None)
        if "BEGIN TRANSACTION" in sql or "COMMIT TRANSACTION" in sql:
            session.transaction = TRANSACTION if "BEGIN" in sql else bytes(8)
            return tokens.transaction_change(TRANSACTION, "BEGIN" in sql) + tokens.done()
        if "SCHEMA_NAME()" in sql:
            return _text_result([["dbo", DEFAULT_COLLATION, f"db1:{self.port}/sales", self.version, 3, None]])
        if "TOP 0" in sql:
            codec = COLLATIONS[sql.partition("COLLATE ")[2] or DEFAULT_COLLATION]
            return tokens.result({"": t.varchar(1, codec)}, [])
        if "sp_getapplock" in sql or "HAS_PERMS_BY_NAME(N'[dbo].[_tablehaul" in sql:
            return _text_result([[1]])
        if sql.startswith("INSERT INTO"):
            return tokens.done(sum(len(load.rows) for load in self.loads))
        return self._describe(name, sql) if name else tokens.done()

    def _describe(self, name: str, sql: str) -> bytes:
        table = self.tables[name]
        if "FMTONLY" in sql:
            return tokens.result({column.name: column.kind for column in table.columns if column.kind}, [])
        answers: dict[str, list[list[object]]] = {
            "SELECT OBJECT_SCHEMA_NAME(OBJECT_ID": [["dbo", name]],
            "SELECT name, CASE": [column.in_catalog() for column in table.columns],
            "SELECT i.type": [[1, 1, table.clustered_key] if table.clustered_key else [0, 0, None]],
            "IF OBJECT_ID('sys.external_tables')": [["external"]] * table.external,
            "SELECT TOP 1 1": [[1]] * table.has_rows,
        }
        return next(
            (_text_result(rows) for start, rows in answers.items() if sql.startswith(start)), tokens.done()
        )
