"""Reaching a SQL Server: TLS, each kind of login, instances, redirects and time-outs."""

import json
import os
import pty
import socket
import threading

import pytest

from tests.support import tds_tokens as tokens
from tests.support import tds_types as t
from tests.support.certificates import make_certificate
from tests.support.kerberos import kdc
from tests.support.program import finish, start, tablehaul
from tests.support.tds_server import PASSWORD, USER, TdsServer

from .other_clients import read_by_freetds, read_by_tedious

ONE_ROW = tokens.result({"n": t.INT, "v": t.INT}, [["1", "2"]])
TOKEN = "eyJ0.c2VjcmV0." + "x" * 5000


def copy(url, *options, **keywords):
    return tablehaul("copy", url, "-", "--query", "select", *options, **keywords)


def reads(url, *options, **keywords):
    return copy(url, *options, **keywords).text == "n,v\n1,2\n"


@pytest.mark.parametrize(
    ("encrypt", "forced", "is_login_encrypted", "packet_size"),
    [
        ("mandatory", False, True, 16383),
        ("mandatory", True, True, 16383),
        ("strict", False, True, 16383),
        ("optional", False, True, 32767),
        ("optional", True, True, 16383),
        ("off", False, False, 32767),
    ],
)
def test_each_kind_of_encryption(certificate, encrypt, forced, is_login_encrypted, packet_size):
    rows = [[str(n)] for n in range(300_000)]
    reply = tokens.result({"n": t.INT}, rows)
    with TdsServer(
        reply, certificate=certificate, strict=encrypt == "strict", force_encryption=forced
    ) as server:
        assert copy(server.url(f"encrypt={encrypt}&ca_file={certificate.file}")).text.split()[1:] == [
            n for (n,) in rows
        ]
    assert (server.logins[0]["encrypted"], server.logins[0]["packet_size"]) == (
        is_login_encrypted,
        packet_size,
    )


@pytest.mark.parametrize("settings", ["", "encrypt=strict", "encrypt=optional"])
def test_an_unknown_certificate_is_refused_before_the_password_is_sent(certificate, settings):
    with TdsServer(ONE_ROW, certificate=certificate, strict="strict" in settings) as server:
        copy(server.url(settings)).failed("certificate", "trust_server_certificate")
        assert server.logins == []
        assert reads(server.url(f"{settings}&trust_server_certificate=true"))
        assert reads(server.url(settings), env={"SSL_CERT_FILE": str(certificate.file)})


def test_the_certificate_must_name_the_host(tmp_path):
    other = make_certificate(tmp_path, "DNS:*.db.example.test")
    with TdsServer(ONE_ROW, certificate=other) as server:
        url = server.url(f"ca_file={other.file}")
        copy(url).failed("mismatch", "host_name_in_certificate")
        copy(url + "&host_name_in_certificate=example.test").failed("mismatch")
        assert reads(url + "&host_name_in_certificate=one.db.example.test")
        assert reads(url + "&host_name_in_certificate=*.db.example.test")


def test_encryption_is_never_dropped_silently(certificate):
    with TdsServer(ONE_ROW) as server:
        copy(server.url("")).failed("does not offer encryption")
        copy(server.url("encrypt=strict&connect_timeout=1")).failed()
        assert server.logins == []
    with TdsServer(ONE_ROW, certificate=certificate, force_encryption=True) as server:
        copy(server.url("encrypt=off")).failed("requires encryption")


def test_a_wrong_password_is_told_and_not_shown():
    with TdsServer(ONE_ROW) as server:
        outcome = copy(server.url().replace(PASSWORD, "wr0ng-one"), "--json").failed(
            "Login failed for user 'etl'"
        )
    assert json.loads(outcome.err)["error"]["cause"] == "login"
    assert "wr0ng-one" not in outcome.err


def test_our_login_equals_the_other_clients_field_by_field(tmp_path):
    with TdsServer(ONE_ROW) as server:
        assert reads(server.url())
        read_by_tedious(server)
        read_by_freetds(server, tmp_path)
    ours, tedious, freetds = server.logins
    # [MS-TDS] 2.2.6.4 leaves these to the client, or says that the server ignores them.
    own = {"packet_size", "program", "pid", "zone", "locale", "host", "app", "library", "language", "server"}
    # Flags: tedious turns bulk copy off, and we ask for ODBC's ANSI defaults, as FreeTDS does.
    assert {name for name in ours if ours[name] != tedious[name]} - own == {"flags1", "flags2", "features"}
    assert (ours["flags1"] ^ tedious["flags1"], ours["flags2"] ^ tedious["flags2"]) == (0x10, 0x03)
    assert {name for name in ours if ours[name] != freetds[name]} - own == {"features"}
    # Both put a byte in the UTF-8 request, which the specification gives no data.
    assert ours["features"].keys() == tedious["features"].keys() == freetds["features"].keys() == {0x0A}


@pytest.mark.parametrize("password", ["p@ss/w:rd#?;é", "50%", "a b}'\"c"])
def test_passwords_with_punctuation_in_every_form_of_endpoint(password):
    with TdsServer(ONE_ROW, password=password) as server:
        braced, quoted = password.replace("}", "}}"), password.replace('"', '""')
        assert reads(server.url())
        assert reads(server.url().replace(password, "".join(f"%{byte:02X}" for byte in password.encode())))
        assert reads(
            f"jdbc:sqlserver://127.0.0.1:{server.port};databaseName=sales;user=etl;password={{{braced}}};encrypt=false;"
        )
        assert reads(
            f'Server=tcp:127.0.0.1,{server.port}; Initial Catalog=sales; User ID=etl; Password="{quoted}"; Encrypt=False'
        )
    assert {login["database"] for login in server.logins} == {"sales"}


@pytest.mark.parametrize(
    ("end", "encoding"), [("", "utf-8"), ("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")]
)
def test_the_password_comes_from_the_environment_or_a_file(tmp_path, end, encoding):
    (tmp_path / "secret").write_bytes((PASSWORD + end).encode(encoding))
    with TdsServer(ONE_ROW) as server:
        url = server.url().replace(f":{PASSWORD}", "")
        assert reads(url, "--password-file", tmp_path / "secret")
        assert reads(url, env={"TABLEHAUL_PASSWORD": PASSWORD})
        copy(url).failed("TABLEHAUL_PASSWORD", code=2)


def test_a_terminal_is_asked_for_the_password_without_echo():
    keyboard, terminal = pty.openpty()
    name = os.ttyname(terminal)
    with TdsServer(ONE_ROW) as server:
        url = server.url().replace(f":{PASSWORD}", "")
        arguments = ["copy", url, "-", "--query", "select"]
        process = start(
            *arguments, stderr=terminal, start_new_session=True, preexec_fn=lambda: os.open(name, os.O_RDWR)
        )
        assert b"Password for mssql://etl@" in os.read(keyboard, 200)
        os.write(keyboard, PASSWORD.encode() + b"\n")
        assert finish(process).text == "n,v\n1,2\n"
    assert PASSWORD.encode() not in os.read(keyboard, 1000)


def test_an_access_token_is_sent_as_tedious_sends_it(certificate, tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\n")
    with TdsServer(ONE_ROW, certificate=certificate, token=TOKEN) as server:
        url = f"mssql://127.0.0.1:{server.port}/sales?ca_file={certificate.file}"
        assert reads(url, "--access-token-file", tmp_path / "token")
        assert reads(url, env={"TABLEHAUL_ACCESS_TOKEN": TOKEN})
        authentication = {"type": "azure-active-directory-access-token", "options": {"token": TOKEN}}
        read_by_tedious(
            server,
            authentication=authentication,
            encrypt=True,
            trustServerCertificate=True,
            serverName="localhost",
        )
        assert server.logins[0]["features"][2] == server.logins[2]["features"][2]
        assert server.prelogins[0][6] == server.prelogins[2][6]
        copy(url + "&encrypt=off", env={"TABLEHAUL_ACCESS_TOKEN": TOKEN}).failed("never sent unencrypted")
        assert len(server.logins) == 3


def test_the_azure_library_gets_a_token_from_the_azure_cli(certificate, tmp_path):
    answer = json.dumps({"accessToken": "from-cli", "expires_on": 4_000_000_000})
    (tmp_path / "az").write_text(f"#!/bin/sh\necho \"$@\" > {tmp_path}/arguments\necho '{answer}'\n")
    (tmp_path / "az").chmod(0o755)
    with TdsServer(ONE_ROW, certificate=certificate, token="from-cli") as server:
        url = f"mssql://127.0.0.1:{server.port}/sales?ca_file={certificate.file}&authentication=entra_cli"
        env = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
        assert reads(url, env=env)
        assert "https://database.windows.net" in (tmp_path / "arguments").read_text()
        (tmp_path / "az").write_text("#!/bin/sh\nexit 1\n")
        copy(url, env=env).failed("cannot get an Entra token")


def test_kerberos_against_a_real_kdc(certificate, tmp_path):
    with (
        kdc(tmp_path) as realm,
        TdsServer(ONE_ROW, certificate=certificate, accept_kerberos=realm.accept) as server,
    ):
        url = f"mssql://localhost:{server.port}/sales?ca_file={certificate.file}&authentication=kerberos"
        copy(url, env=realm.env).failed("Kerberos", "kinit")
        realm.add_principal(USER)
        realm.run("kinit", "-k", USER)
        copy(url, env=realm.env).failed(f"MSSQLSvc/localhost:{server.port}", "not found")
        realm.add_principal(f"MSSQLSvc/localhost:{server.port}")
        assert reads(url, env=realm.env)
        assert (server.logins[0]["flags2"] & 0x80, server.logins[0]["user"]) == (0x80, "")

        realm.add_principal("MSSQLSvc/listener")
        assert reads(url + "&server_spn=MSSQLSvc/listener", env=realm.env)
        for forged in [b"", b"not a reply"]:
            server.accept_kerberos = lambda _, forged=forged: forged
            copy(url, env=realm.env).failed("Kerberos")


def test_a_named_instance_is_found_through_the_browser():
    with TdsServer(ONE_ROW) as server, socket.socket(type=socket.SOCK_DGRAM) as browser:
        browser.bind(("127.0.0.1", 0))

        def answer_once():
            question, sender = browser.recvfrom(100)
            text = f"ServerName;DB1;InstanceName;SALES;IsClustered;No;Version;16.0.1000.6;tcp;{server.port};;"
            browser.sendto(
                b"\x05" + t.counted(text.encode(), 2) if question == b"\x04SALES\0" else b"", sender
            )

        threading.Thread(target=answer_once, daemon=True).start()
        url = server.url(f"encrypt=off&browser_port={browser.getsockname()[1]}").replace(
            f":{server.port}", "\\SALES"
        )
        assert reads(url)
        copy(url + "&connect_timeout=1").failed("SQL Server Browser", "SALES")


def test_a_redirect_is_followed_and_its_certificate_checked(certificate, tmp_path):
    url_settings = f"ca_file={certificate.file}&application_intent=ReadOnly"
    with (
        TdsServer(ONE_ROW, certificate=certificate) as replica,
        TdsServer(certificate=certificate) as gateway,
    ):
        gateway.login_extra = tokens.redirect("localhost", replica.port)
        assert reads(gateway.url(url_settings))
        assert (gateway.queries, replica.logins[0]["server"], replica.logins[0]["type_flags"]) == (
            [],
            "localhost",
            0x20,
        )
        replica.certificate = make_certificate(tmp_path)
        copy(gateway.url(url_settings)).failed("certificate")
        gateway.login_extra = tokens.redirect("127.0.0.1", gateway.port)
        copy(gateway.url(url_settings)).failed("more than 5 times")


def test_a_silent_port_times_out():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        copy(f"mssql://u:p@127.0.0.1:{silent.getsockname()[1]}/db?connect_timeout=1").failed("timed out")


def test_a_long_query_is_split_at_the_servers_packet_size():
    sql = "select '" + "é😀" * 3000 + "'"
    with TdsServer(ONE_ROW, largest_packet=1000) as server:
        tablehaul("copy", server.url(), "-", "--query", sql).succeeded()
    assert server.queries == [sql]
