"""Two TDS clients that are known to work with Microsoft's server."""

import json
import subprocess

from tests.support.program import ROOT
from tests.support.servers import clean_environment
from tests.support.tds_server import PASSWORD, USER


class Tedious:
    """One connection that runs batches."""

    def __init__(self, config):
        command = ["node", ROOT / "tests/clients/sql.js", json.dumps(config)]
        self.node = subprocess.Popen(
            command, env=clean_environment(), stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.node.communicate(timeout=20)

    def rows(self, sql):
        self.node.stdin.write(json.dumps(sql).encode() + b"\n")
        self.node.stdin.flush()
        answer = json.loads(self.node.stdout.readline())
        assert "rows" in answer, answer
        return answer["rows"]


def tedious_config(server, **options):
    login = {"type": "default", "options": {"userName": USER, "password": PASSWORD}}
    return {
        "server": "127.0.0.1",
        "authentication": options.pop("authentication", login),
        "options": {"port": server.port, "encrypt": False, "database": "sales"} | options,
    }


def read_by_tedious(server, sql="select", **options):
    with Tedious(tedious_config(server, **options)) as client:
        return client.rows(sql)


def load_by_tedious(server, loads):
    command = ["node", ROOT / "tests/clients/bulk.js", json.dumps(tedious_config(server))]
    subprocess.run(command, input=json.dumps(loads).encode(), env=clean_environment(), check=True, timeout=60)


def freetds_environment(folder):
    settings = ["tds version = 7.4", "client charset = UTF-8", "encryption = off"]
    (folder / "conf").write_text("\n".join(["[global]", *settings, ""]))
    return clean_environment() | {"FREETDSCONF": str(folder / "conf")}


def load_by_freetds(server, table, file):
    """`file` has one value in each row, which ends in <r>."""
    login = ["-S", f"127.0.0.1:{server.port}", "-U", USER, "-P", PASSWORD]
    command = ["freebcp", table, "in", file, "-c", "-r", "<r>", *login]
    subprocess.run(command, env=freetds_environment(file.parent), check=True, timeout=20, capture_output=True)


def read_by_freetds(server, folder):
    """The second column, as tsql prints it."""
    login = ["-S", f"127.0.0.1:{server.port}", "-U", USER, "-P", PASSWORD, "-D", "sales"]
    command = ["tsql", "-o", "fhq", "-t", "<f>", "-r", "<r>", *login]
    env = freetds_environment(folder)
    printed = subprocess.run(
        command, input=b"select\ngo\n", env=env, check=True, timeout=20, capture_output=True
    ).stdout
    return [row.partition("<f>")[2] for row in printed.decode().split("<r>")[:-1]]
