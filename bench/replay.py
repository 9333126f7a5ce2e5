"""A TDS server that replays prepared bytes, so that only the client is measured."""

from pathlib import Path

from tests.support import tds_tokens as tokens
from tests.support.tds_server import Session, TdsServer

from .shapes import Shape

DISTINCT_ROWS = 200_000


def replay_server(shape: Shape, rows: int, seed: int, folder: Path) -> TdsServer:
    """Past DISTINCT_ROWS the rows repeat, much further apart than any codec here looks back."""
    columns = {name: kind for name, (kind, _) in shape.columns.items()}
    distinct = min(rows, DISTINCT_ROWS)
    body = tokens.rows(columns, shape.rows(distinct, seed))
    repeats = rows // distinct

    def reply(session: Session) -> None:
        path = folder / f"{shape.name}-{distinct}-{session.packet_size}.tds"
        if not path.exists():
            path.write_bytes(tokens.packets(body, session.packet_size, last=False))
        session.send(tokens.metadata(columns), last=False)
        with path.open("rb") as packets:
            for _ in range(repeats):
                session.socket.sendfile(packets, 0)
        session.send(tokens.done(distinct * repeats))

    return TdsServer(reply, replies={"FMTONLY ON": tokens.result(columns, [])})
