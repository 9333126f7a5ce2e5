"""Records a real server's reply as a fixture: python -m tests.support.record URL tests/fixtures/…/NAME.sql

The URL must have a port and encrypt=off. NAME.tds gets the packets as they came.
"""

import re
import select
import socket
import sys
from pathlib import Path

from .program import finish, start


def record(url: str, sql: str) -> bytes:
    address = re.search(r"@([^@/]+):(\d+)", url)
    assert address
    with socket.create_server(("127.0.0.1", 0)) as listener:
        relayed = url.replace(address[0], f"@127.0.0.1:{listener.getsockname()[1]}")
        program = start("copy", relayed, "/dev/null", "--query", sql)
        client, server = listener.accept()[0], socket.create_connection((address[1], int(address[2])))
        reply = b""
        while True:
            sender = select.select([server, client], [], [])[0][0]
            data = sender.recv(65536)
            if not data or (sender is client and data[0] == 6):  # closed, or cancelled
                break
            reply = reply + data if sender is server else b""
            (client if sender is server else server).sendall(data)
        client.close()
        finish(program)
        return reply


if __name__ == "__main__":
    for path in map(Path, sys.argv[2:]):
        path.with_suffix(".tds").write_bytes(record(sys.argv[1], path.read_text()))
