"""An MIT KDC on a loopback port, and the server's side of a Kerberos exchange."""

import contextlib
import ctypes
import socket
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .servers import clean_environment, free_port, running

REALM = "EXAMPLE.TEST"


class _Token(ctypes.Structure):
    _fields_ = [("length", ctypes.c_size_t), ("value", ctypes.c_void_p)]


def _accept(token: bytes) -> bytes:
    gssapi = ctypes.CDLL(f"{sys.prefix}/lib/libgssapi_krb5.so.2")
    data = ctypes.create_string_buffer(token)
    given, answer = _Token(len(token), ctypes.addressof(data)), _Token()
    minor, context = ctypes.c_uint32(), ctypes.c_void_p()
    ref = ctypes.byref
    major = gssapi.gss_accept_sec_context(
        ref(minor), ref(context), None, ref(given), None, None, None, ref(answer), None, None, None
    )
    assert major == 0, (major, minor)
    return ctypes.string_at(answer.value, answer.length)


@dataclass
class Kdc:
    folder: Path
    port: int

    @property
    def env(self) -> dict[str, str]:
        return clean_environment() | {
            "KRB5_CONFIG": f"{self.folder}/krb5.conf",
            "KRB5_KDC_PROFILE": f"{self.folder}/krb5.conf",
            "KRB5CCNAME": f"{self.folder}/tickets",
            "KRB5_KTNAME": f"{self.folder}/keytab",
            "KRB5RCACHETYPE": "none",
        }

    def run(self, *command: str, given: bytes = b"") -> bytes:
        return subprocess.run(command, env=self.env, input=given, capture_output=True, check=True).stdout

    def add_principal(self, name: str) -> None:
        self.run("kadmin.local", "addprinc", "-randkey", name)
        self.run("kadmin.local", "ktadd", name)

    def accept(self, token: bytes) -> bytes:
        """In another process, since the library takes its settings from the environment."""
        return self.run(
            "env", f"PYTHONPATH={Path(__file__).parents[2]}", sys.executable, "-m", __name__, given=token
        )

    def is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@contextlib.contextmanager
def kdc(folder: Path) -> Iterator[Kdc]:
    server = Kdc(folder, free_port())
    (folder / "krb5.conf").write_text(f"""
[libdefaults]
default_realm = {REALM}
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
[realms]
{REALM} = {{
  kdc = 127.0.0.1:{server.port}
  kdc_listen = 127.0.0.1:{server.port}
  kdc_tcp_listen = 127.0.0.1:{server.port}
  database_name = {folder}/principals
  key_stash_file = {folder}/stash
}}
""")
    server.run("kdb5_util", "create", "-s", "-P", "master-key")
    with running(["krb5kdc", "-n"], server.env, server.is_ready):
        yield server


if __name__ == "__main__":
    sys.stdout.buffer.write(_accept(sys.stdin.buffer.read()))
