"""TDS servers that replay prepared bytes or discard what they get, so that only the client is measured."""

import functools
from pathlib import Path
from typing import Any

from tests.support import servers
from tests.support import tds_tokens as tokens
from tests.support.tds_load_server import Column, LoadServer, Table
from tests.support.tds_server import PASSWORD, USER, Session, TdsServer

from .measure import TABLEHAUL, Run
from .shapes import DISTINCT_ROWS, IN_SQL_SERVER, Shape


@functools.cache
def _row_bytes(shape: Shape, count: int, seed: int) -> tuple[bytes, int, int]:
    rows, repeats = shape.sample(count, seed, most=max(DISTINCT_ROWS // 2 // shape.weight, 20))
    return tokens.rows(shape.wire_types, rows), len(rows), repeats


def replay_server(run: Run, shape: Shape, rows: int, **options: Any) -> TdsServer:
    """The rows repeat after about 10 MB, which is further back than gzip looks."""
    body, distinct, repeats = _row_bytes(shape, rows, run.seed)

    @functools.cache
    def packets(size: int) -> Path:
        file = run.folder / f"{shape.name}-{distinct}-{size}.tds"
        file.write_bytes(tokens.packets(body, size, last=False))
        return file

    def reply(session: Session) -> None:
        session.send(tokens.metadata(shape.wire_types), last=False)
        session.send_file(packets(session.packet_size), repeats)
        session.send(tokens.done(distinct * repeats))

    return TdsServer(reply, replies={"FMTONLY ON": tokens.result(shape.wire_types, [])}, **options)


def discarding_server(shape: Shape, rows: int) -> LoadServer:
    columns = [Column(name, IN_SQL_SERVER.get(sql, sql), kind) for name, (kind, sql) in shape.columns.items()]
    return LoadServer(
        tables={"t": Table(columns)},
        discarded_rows=rows,
        replies={"WHERE (1 = 0)": tokens.result(shape.wire_types, [])},
    )


def freetds_environment(run: Run, encryption: str = "off") -> dict[str, str]:
    settings = run.folder / "freetds.conf"
    settings.write_text(f"[global]\ntds version = 7.4\nclient charset = UTF-8\nencryption = {encryption}\n")
    return servers.clean_environment() | {"FREETDSCONF": str(settings)}


def freebcp_command(server: TdsServer, arguments: str) -> str:
    return f"freebcp {arguments} -c -S 127.0.0.1:{server.port} -U {USER} -P {PASSWORD} -A 32767"


def bcp_command(server: TdsServer, arguments: str) -> str:
    return f"{TABLEHAUL} bcp t {arguments} -S 127.0.0.1,{server.port} -U {USER} -P {PASSWORD} -u -Yo"
