"""PostgreSQL as Redshift. A proxy passes every statement on but COPY, whose files it fetches from MinIO."""

import contextlib
import gzip
import io
import json
import re
import socket
import struct
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

import pyarrow.parquet as pq

from .servers import Minio, Postgres

FUNCTIONS = """
CREATE OR REPLACE FUNCTION pg_last_copy_count() RETURNS bigint LANGUAGE sql
    AS $$ SELECT current_setting('copy.count')::bigint $$;
CREATE OR REPLACE FUNCTION pg_last_copy_id() RETURNS int LANGUAGE sql AS $$ SELECT pg_backend_pid() $$;
CREATE TABLE IF NOT EXISTS sys_load_error_detail
    (query_id int, file_name text, line_number int, column_name text, error_message text);
CREATE TABLE IF NOT EXISTS stl_load_errors (query int, filename char(256), line_number int, colname char(127),
    err_reason char(100), raw_field_value char(1024), raw_line char(1024));
"""

Row = list[str | None]


def read_as_copy(text: str, options: str) -> list[Row]:
    """By the rules in Redshift's guide, for text with ESCAPE."""
    named = re.search(r"DELIMITER '(.+?)'", options)
    delimiter = re.escape(named[1].replace("\\t", "\t") if named else "|")
    quoted = r'"((?:\\.|[^"\\])*)"|' if "REMOVEQUOTES" in options else "(?!)()|"
    rows: list[Row] = [[]]
    for match in re.finditer(rf"(?:{quoted}((?:\\.|[^\\\n{delimiter}])*))({delimiter}|\n)", text, re.S):
        value = re.sub(r"\\(.)", r"\1", match[2] if match[1] is None else match[1], flags=re.S)
        rows[-1].append(None if match[2] == "\\N" or value == "\\N" else value)
        if match[3] == "\n":
            rows.append([])
    return rows[int("IGNOREHEADER 1" in options) : -1]


@dataclass
class Redshift:
    postgres: Postgres
    minio: Minio
    port: int = 0
    statements: list[str] = field(default_factory=list)
    drops_rows: int = 0  # so many are lost in each COPY
    bad_row: str | None = None  # the table of errors in which to report one
    cut: str | None = None  # whether the next COMMIT is lost "before" or "after" it takes effect

    @property
    def url(self) -> str:
        return f"redshift://postgres@127.0.0.1:{self.port}/postgres?sslmode=disable"

    def _read(self, url: str) -> bytes:
        bucket, key = url.removeprefix("s3://").split("/", 1)
        return bytes(self.minio.client.get_object(Bucket=bucket, Key=key)["Body"].read())

    def _rows(self, url: str, options: str) -> Iterator[Row]:
        assert "MANIFEST" in options
        for entry in json.loads(self._read(url))["entries"]:
            data = self._read(entry["url"])
            assert entry["mandatory"] is True
            assert entry["meta"]["content_length"] == len(data)
            if "PARQUET" in options:
                for record in pq.read_table(io.BytesIO(data)).to_pylist():
                    yield [None if value is None else str(value) for value in record.values()]
            else:
                yield from read_as_copy(
                    (gzip.decompress(data) if "GZIP" in options else data).decode(), options
                )

    def substitute(self, sql: str, backend: int) -> str:
        self.statements.append(sql)
        copy = re.fullmatch(r"COPY (.+)\nFROM '(.+?)'\n((?:.|\n)*)", sql)
        if not copy:
            return sql
        if self.bad_row:
            shown = ", 'x1', '7|x1'" if self.bad_row == "stl_load_errors" else ""
            self.postgres.sql(
                f"INSERT INTO {self.bad_row} VALUES ({backend}, 's3://b/k', 3, 'qty', 'Invalid digit'{shown})"
            )
            if "MAXERROR" not in sql:
                return "DO $$ BEGIN RAISE 'Load into table failed. Check the system table.'; END $$"
        rows = list(self._rows(copy[2], copy[3]))[self.drops_rows :]
        values = (
            "(" + ", ".join("NULL" if v is None else "'" + v.replace("'", "''") + "'" for v in row) + ")"
            for row in rows
        )
        insert = f"INSERT INTO {copy[1]} VALUES {', '.join(values)};" if rows else ""
        return f"{insert} SET copy.count = {len(rows)}"

    def relay(self, client: socket.socket) -> None:
        backend: list[int] = []

        def downward() -> None:
            with contextlib.suppress(OSError), server.makefile("rb") as replies:
                while head := replies.read(5):
                    body = replies.read(int.from_bytes(head[1:]) - 4)
                    if head[:1] == b"K":
                        backend.append(int.from_bytes(body[:4]))
                    client.sendall(head + body)

        with (
            contextlib.suppress(ConnectionError),
            client,
            client.makefile("rb") as requests,
            socket.create_connection(("127.0.0.1", self.postgres.port)) as server,
        ):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=downward, daemon=True).start()
            size = requests.read(4)
            server.sendall(size + requests.read(int.from_bytes(size) - 4))
            while head := requests.read(5):
                body = requests.read(int.from_bytes(head[1:]) - 4)
                if head[:1] == b"Q":
                    body = self.substitute(body[:-1].decode(), backend[0]).encode() + b"\0"
                cut = self.cut if body == b"COMMIT\0" else None
                if cut:
                    self.cut = None
                    client.shutdown(socket.SHUT_RDWR)
                if cut != "before":
                    server.sendall(head[:1] + struct.pack(">I", len(body) + 4) + body)
            server.shutdown(socket.SHUT_WR)


@contextlib.contextmanager
def redshift(postgres: Postgres, minio: Minio) -> Iterator[Redshift]:
    postgres.sql(FUNCTIONS)

    def accept() -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=cluster.relay, args=[listener.accept()[0]], daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        cluster = Redshift(postgres, minio, listener.getsockname()[1])
        threading.Thread(target=accept, daemon=True).start()
        yield cluster
        listener.shutdown(socket.SHUT_RDWR)
