"""Two TDS clients that are known to work with Microsoft's server."""

import json
import subprocess

from tests.support.program import ROOT
from tests.support.servers import clean_environment
from tests.support.tds_server import PASSWORD, USER


def read_by_tedious(server, sql="select", **options):
    config = {
        "sql": sql,
        "server": "127.0.0.1",
        "authentication": options.pop(
            "authentication", {"type": "default", "options": {"userName": USER, "password": PASSWORD}}
        ),
        "options": {"port": server.port, "encrypt": False, "database": "sales"} | options,
    }
    command = ["node", ROOT / "tests/clients/read.js", json.dumps(config)]
    return json.loads(
        subprocess.run(
            command, env=clean_environment(), stdout=subprocess.PIPE, check=True, timeout=20
        ).stdout
    )


def read_by_freetds(server, folder):
    """The second column, as tsql prints it."""
    settings = ["tds version = 7.4", "client charset = UTF-8", "encryption = off"]
    (folder / "conf").write_text("\n".join(["[global]", *settings, ""]))
    login = ["-S", f"127.0.0.1:{server.port}", "-U", USER, "-P", PASSWORD, "-D", "sales"]
    command = ["tsql", "-o", "fhq", "-t", "<f>", "-r", "<r>", *login]
    env = clean_environment() | {"FREETDSCONF": str(folder / "conf")}
    printed = subprocess.run(
        command, input=b"select\ngo\n", env=env, check=True, timeout=20, capture_output=True
    ).stdout
    return [row.partition("<f>")[2] for row in printed.decode().split("<r>")[:-1]]
