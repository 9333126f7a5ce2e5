"""The installed program stands alone, and takes its certificates, Kerberos settings and drivers from the host."""

import http.server
import json
import re
import shutil
import ssl
import sys
import threading
from pathlib import Path

import pytest

from tests.support import servers
from tests.support import tds_tokens as tokens
from tests.support import tds_types as t
from tests.support.azurite import azurite
from tests.support.kerberos import kdc
from tests.support.reading import read_dataset
from tests.support.tds_server import USER, TdsServer

from .installed import BUILT_IN, Installed, needs, output_of

ONE_ROW = tokens.result({"n": t.INT}, [["1"]])
TO_OUTPUT = ["-", "--query", "select 1 n"]
NO_METADATA = {"AWS_EC2_METADATA_DISABLED": "true"}
HOST_BUNDLES = {
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
}

needs_driver = pytest.mark.skipif(
    not Path("/usr/lib/x86_64-linux-gnu/odbc/psqlodbcw.so").exists(), reason="the host has no odbc-postgresql"
)


def binaries(prefix):
    return [prefix / "bin/tablehaul", *(prefix / "lib/tablehaul").iterdir()]


def through_host_driver(postgres, settings=""):
    return re.sub(r"Driver=[^;]*", "Driver=PostgreSQL Unicode", postgres.odbc(settings))


def export_orders(installed, minio, bucket, certificate, through=()):
    rows = [[str(n), f"é{n}"] for n in range(2500)]
    reply = tokens.result({"id": t.INT, "name": t.nvarchar(20)}, rows)
    with TdsServer(reply, certificate=certificate) as server:
        options = ["--query", "select", "--out-format", "escaped", "--split-rows", "1000"]
        url = server.url(f"ca_file={certificate.file}")
        installed(
            "copy", url, f"s3://{bucket}/", *options, env=minio.env | NO_METADATA, through=through
        ).succeeded()
    manifest, parts = read_dataset(minio.objects(bucket))
    assert [(part["path"][-3:], part["rows"]) for part in manifest["parts"]] == [
        (".gz", n) for n in (1000, 1000, 500)
    ]
    assert [line.split("\t") for line in b"".join(parts).decode().splitlines()] == rows


def test_it_runs_the_main_job(installed, minio, bucket, certificate):
    export_orders(installed, minio, bucket, certificate)


def test_it_runs_the_main_job_on_the_oldest_glibc(installed, minio, bucket, certificate):
    old = Path(sys.prefix, "x86_64-conda-linux-gnu/sysroot/lib64")
    loader = [old / "ld-2.28.so", "--library-path", old]
    assert f"libc.so.6 => {old}/" in output_of(*loader, "--list", installed.program)
    export_orders(installed, minio, bucket, certificate, through=loader)


def test_it_runs_with_no_variables_and_through_links(prefix, tmp_path):
    (tmp_path / "in.csv").write_bytes("name\ncafé\n".encode("cp850"))
    (tmp_path / "first").symlink_to(prefix / "bin/tablehaul")
    (tmp_path / "second").symlink_to("first")
    linked = Installed(tmp_path / "second", tmp_path)
    linked("copy", "in.csv", "out.parquet", "--in-encoding", "cp850").succeeded()
    linked("copy", "out.parquet", "sqlite:shop.db", "--into", "names").succeeded()
    assert linked("copy", "sqlite:shop.db", "-", "--table", "names").text == "name\ncafé\n"


def test_another_programs_library_path_does_not_reach_it(installed, tmp_path):
    for name in ["libodbc.so.2", "libcrypto.so.3", "libz.so.1"]:
        (tmp_path / name).write_text("not a library")
    assert installed("--version", env={"LD_LIBRARY_PATH": str(tmp_path)}).text.startswith("tablehaul ")


def test_binaries_are_stripped_and_name_no_folder_of_the_build(prefix):
    for binary in binaries(prefix):
        assert not re.search(re.escape(f"{BUILT_IN}/").encode() + b"|/opt/conda/var", binary.read_bytes()), (
            binary
        )
    described = output_of("x86_64-conda-linux-gnu-readelf", "--sections", "--version-info", *binaries(prefix))
    assert not re.search(r"\.symtab|\.debug_", described)
    assert max(int(minor) for minor in re.findall(r"Name: GLIBC_2\.(\d+)", described)) <= 28


@needs("strace")
def test_sql_server_is_checked_against_the_hosts_authorities(installed, certificate):
    with TdsServer(ONE_ROW, certificate=certificate) as server:
        installed("copy", server.url("encrypt=mandatory"), *TO_OUTPUT).failed("certificate")
    assert installed.paths & HOST_BUNDLES


@needs("strace")
def test_postgres_is_checked_against_the_hosts_authorities(installed, postgres):
    installed("copy", postgres.url(settings="sslmode=verify-full"), *TO_OUTPUT).failed("certificate")
    assert installed.paths & HOST_BUNDLES


@needs("strace")
def test_s3_is_checked_against_the_hosts_authorities(installed):
    with servers.minio(tls=True) as minio:
        installed("inspect", f"s3://{minio.new_bucket()}/a.csv", env=minio.env | NO_METADATA).failed(
            "AWS_CA_BUNDLE"
        )
    assert installed.paths & HOST_BUNDLES


def test_an_sdks_own_login_trusts_what_the_program_does(installed, certificate):
    class Authority(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            answer = json.dumps({"access_token": storage.token(), "expires_in": 3600}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate.file, certificate.key)
    with azurite(certificate) as storage, http.server.HTTPServer(("127.0.0.1", 0), Authority) as authority:
        authority.socket = tls.wrap_socket(authority.socket, server_side=True)
        threading.Thread(target=authority.handle_request, daemon=True).start()
        container = storage.new_container()
        storage.put(container, "a.csv", b"n\n1\n")
        env = {
            "AZURE_STORAGE_ACCOUNT": storage.account,
            "AZURE_STORAGE_SERVICE_ENDPOINT": storage.endpoint,
            "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
            "AZURE_AUTHORITY_HOST": f"https://127.0.0.1:{authority.server_port}/",
            "AZURE_TENANT_ID": "tenant",
            "AZURE_CLIENT_ID": "client",
            "AZURE_CLIENT_SECRET": "test-client-secret",
            "SSL_CERT_FILE": str(certificate.file),
        }
        assert installed("copy", f"az://{container}/a.csv", "-", env=env).text == "n\n1\n"


@needs("strace")
def test_kerberos_logs_in_and_otherwise_reads_the_hosts_settings(installed, certificate, tmp_path):
    with (
        kdc(tmp_path) as realm,
        TdsServer(ONE_ROW, certificate=certificate, accept_kerberos=realm.accept) as server,
    ):
        url = f"mssql://localhost:{server.port}/sales?ca_file={certificate.file}&authentication=kerberos"
        realm.add_principal(USER)
        realm.add_principal(f"MSSQLSvc/localhost:{server.port}")
        realm.run("kinit", "-k", USER)
        own = {name: realm.env[name] for name in ["KRB5_CONFIG", "KRB5CCNAME"]}
        assert installed("copy", url, *TO_OUTPUT, env=own).text == "n\n1\n"
        assert "/etc/krb5.conf" not in installed.paths
        # With neither a ticket nor a key, it asks no KDC.
        nothing = {"KRB5CCNAME": f"{tmp_path}/none", "KRB5_CLIENT_KTNAME": f"{tmp_path}/none"}
        installed("copy", url, *TO_OUTPUT, env=nothing).failed("Kerberos")
        assert "/etc/krb5.conf" in installed.paths


@needs_driver
def test_the_hosts_driver_loads_and_reads_over_tls(installed, postgres, tmp_path):
    url = through_host_driver(postgres, "SSLmode=require")
    (tmp_path / "in.csv").write_text("id,name\n1,é😀\n2,\n", encoding="utf-8")
    installed("copy", "in.csv", url, "--into", "through_host").succeeded()
    query = "SELECT t.*, ssl FROM through_host t, pg_stat_ssl WHERE pid = pg_backend_pid() ORDER BY id"
    outcome = installed("copy", url, "-", "--query", query, "--quiet")
    assert (outcome.text, outcome.err) == ("id,name,ssl\n1,é😀,1\n2,,1\n", "")


@needs_driver
@needs("strace")
def test_a_driver_that_asks_openssl_gets_the_hosts_authorities(installed, postgres):
    url = through_host_driver(postgres, "SSLmode=verify-full;pqopt={sslrootcert=system}")
    installed("copy", url, *TO_OUTPUT).failed("certificate verify failed")
    assert "/etc/pki/tls/cert.pem" in installed.paths
    assert any(re.fullmatch(r"/etc/ssl/certs/\w{8}\.0", path) for path in installed.paths)


@needs_driver
def test_a_users_own_dsn_is_found(installed, postgres, tmp_path):
    settings = f"Servername=127.0.0.1\nPort={postgres.port}\nDatabase=postgres\nUsername=postgres"
    (tmp_path / "odbc.ini").write_text(f"[shop]\nDriver=PostgreSQL Unicode\n{settings}\n")
    assert (
        installed("copy", "odbc:DSN=shop", *TO_OUTPUT, env={"ODBCINI": f"{tmp_path}/odbc.ini"}).text
        == "n\n1\n"
    )


def test_only_a_cloud_needs_its_module(prefix, tmp_path, minio):
    shutil.copytree(prefix, tmp_path / "tree", ignore=shutil.ignore_patterns("libtablehaul-*", "share"))
    partial = Installed(tmp_path / "tree/bin/tablehaul", tmp_path)
    (tmp_path / "in.csv").write_text("a\n1\n")
    partial("copy", "in.csv", "out.parquet").succeeded()
    outcome = partial("copy", "in.csv", "s3://lake/t.csv", env=minio.env | NO_METADATA)
    assert outcome.code == 1
    assert "a part of the program is missing: libtablehaul-aws.so" in outcome.err


def test_everything_in_it_has_its_licence(prefix):
    folder = prefix / "share/licenses/tablehaul"
    rows = [
        line.strip("| ").split(" | ")
        for line in (folder / "README.md").read_text().splitlines()
        if "|" in line
    ]
    packages = {row[0]: row[3].split(", ") for row in rows[2:]}
    listed = {library for libraries in packages.values() for library in libraries}
    shipped = {path.name for path in (prefix / "lib/tablehaul").iterdir()}
    assert {name.partition(".")[0] for name in shipped - listed} == {"libtablehaul-aws", "libtablehaul-azure"}
    assert {"cli11", "nlohmann_json", "xxhash"} <= packages.keys()
    assert "gtest" not in packages
    for name in packages.keys() - {"libsqlite"}:
        texts = b"".join(path.read_bytes() for path in (folder / name).rglob("*") if path.is_file())
        assert re.search(rb"(?i)warrant", texts), name
    assert "GNU GENERAL PUBLIC LICENSE" in (folder / "libstdcxx/COPYING3").read_text()
