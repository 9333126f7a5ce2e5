"""A database's secret in every place that takes one, and none in any output, file or child's arguments."""

import base64
import gzip
import json
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from tests.support.program import finish, start, wait_until
from tests.support.teradata import integer, record

from .watch import MARK, braced, encoded, one_table, planted


def test_the_search_finds_each_spelling(watch):
    secret = planted("any")
    watch.secrets = [secret]
    raw = secret.encode()
    spelled = [raw, encoded(secret).encode(), base64.b64encode(b"u:" + raw), secret.encode("utf-16")]
    for data in [*spelled, raw.hex().upper().encode(), gzip.compress(raw)]:
        with pytest.raises(AssertionError):
            watch.search({"file": data})


def mssql_logins(watch, port, secret):
    """Each is an endpoint, its options and its variables."""
    at, settings = f"127.0.0.1:{port}/sales", "encrypt=off"
    bare = f"mssql://etl@{at}?{settings}"
    doubled = secret.replace('"', '""')
    return {
        "url": (f"mssql://etl:{secret}@{at}?{settings}", [], {}),
        "encoded": (f"sqlserver://etl:{encoded(secret)}@{at}?{settings}", [], {}),
        "parameter": (f"{bare}&pwd={secret}", [], {}),
        "jdbc": (f"jdbc:sqlserver://127.0.0.1:{port};user=etl;password={braced(secret)};{settings}", [], {}),
        "ado": (f'Server=127.0.0.1,{port};Password = "{doubled}";User ID=etl;{settings}', [], {}),
        "file": (bare, ["--password-file", watch.file("secret", secret)], {}),
        "variable": (bare, [], {"TABLEHAUL_PASSWORD": secret}),
        "sqlcmd": (bare, [], {"SQLCMDPASSWORD": secret}),
    }


@pytest.mark.parametrize("way", ["url", "encoded", "parameter", "jdbc", "ado", "file", "variable", "sqlcmd"])
def test_sql_server(watch, closed, way):
    with one_table(password=planted(way)) as server:
        for port, secret in [
            (server.port, planted(way)),
            (server.port, planted("x")),
            (closed, planted(way)),
        ]:
            endpoint, options, env = mssql_logins(watch, port, secret)[way]
            watch.env |= env
            if (port, secret) == (server.port, server.password):
                watch.as_source(endpoint, *options, table="t")
                watch.as_destination(endpoint, *options, table="t")
            else:
                watch.run("inspect", endpoint, "--table", "t", *options, code=1)
                watch.run("doctor", endpoint, "--json", *options, code=1)


@pytest.mark.parametrize("way", ["parameter", "file", "variable", "az"])
def test_entra_tokens(watch, certificate, way):
    token = f"eyJ{MARK}.{MARK}{way}.{MARK}"
    watch.program("az", f"""echo '{{"accessToken": "{token}", "expires_on": 4000000000}}'""")
    watch.env |= {"TABLEHAUL_ACCESS_TOKEN": token} if way == "variable" else {}
    options = ["--access-token-file", watch.file("token", token)] if way == "file" else []
    setting = {"parameter": f"access_token={token}", "az": "authentication=entra_cli"}.get(way, "")
    with one_table(certificate=certificate, token=token) as server:
        url = f"mssql://127.0.0.1:{server.port}/sales?ca_file={certificate.file}&{setting}"
        watch.as_source(url, *options, table="t")
        watch.run("doctor", url + "&encrypt=off", *options, code=1)
        server.token = "another"
        watch.run("doctor", url, "--json", *options, code=1)


@pytest.mark.parametrize("answer", ['WARNING: upgrade {"accessToken": "%s"}', '{"accessToken":"%s"'])
def test_a_broken_answer_of_the_azure_cli(watch, closed, answer):
    watch.program("az", f"echo '{answer % MARK}'")
    watch.run("doctor", f"mssql://127.0.0.1:{closed}/sales?authentication=entra_cli", code=1).failed("Entra")
    watch.env["AZURE_STORAGE_SERVICE_ENDPOINT"] = f"https://127.0.0.1:{closed}/lake"
    watch.run("inspect", "az://exports/a.csv", "--json", code=1).failed("Entra")


@pytest.mark.parametrize("flags", [["-U", "etl", "-P", planted("bcp")], ["-Uetl", "-P" + planted("bcp")]])
def test_bcp(watch, closed, flags):
    with one_table(password=planted("bcp")) as server:
        login = ["-S", f"127.0.0.1,{server.port}", "-Yo", *flags]
        watch.run("bcp", "t", "out", "t.dat", "-c", "-o", "messages", *login)
        watch.run("bcp", "t", "in", "t.dat", "-c", "-e", "errors", "--json", *login)
        watch.run("bcp", "t", "format", "nul", "-n", "-x", "-f", "t.xml", *login)
        watch.run("bcp", "select", "queryout", "-", "-c", "--dry-run", *login)
        watch.run("bcp", "t", "sideways", "t.dat", "-c", *login, code=2)
        server.password = "another"
        watch.run("bcp", "t", "out", "t.dat", "-c", *login, code=1)
    login = ["-S", f"127.0.0.1,{closed}"]
    watch.run("bcp", "t", "out", "t.dat", "-c", *login, *flags, code=1)
    # An unset variable leaves a flag without its value; and -G takes a file's name, not the token.
    watch.run("bcp", "t", "out", "t.dat", "-c", *login, "-U", "-P" + MARK, code=2)
    watch.run("bcp", "t", "out", "t.dat", "-c", *login, "-G", "-P", "eyJ" + MARK, code=1)


@pytest.fixture
def user(postgres):
    """Its name, and that of its table."""
    name = f"u{uuid.uuid4().hex[:8]}"
    postgres.sql(
        f"CREATE USER {name} SUPERUSER PASSWORD $${planted(name)}$$",
        f"CREATE TABLE {name} AS SELECT 1 AS id",
    )
    return name


def postgres_logins(watch, postgres, user, secret):
    bare, odbc = postgres.url(user), postgres.odbc().replace("UID=postgres", f"UID={user}")
    pgpass = watch.file("pgpass", "*:*:*:*:" + secret.replace(":", "\\:"))
    pgpass.chmod(0o600)
    return {
        "url": (postgres.url(f"{user}:{secret}"), [], {}),
        "parameter": (f"{bare}&sslpassword={MARK}key&password={encoded(secret)}", [], {}),
        "file": (bare, ["--password-file", watch.file("secret", secret)], {}),
        "libpq": (bare, [], {"PGPASSWORD": secret}),
        "pgpass": (bare, [], {"PGPASSFILE": str(pgpass)}),
        "odbc": (f"{odbc}PWD={braced(secret)}", [], {}),
        # Other drivers' names for a secret. This one passes over them.
        "odbc keys": (
            f"{odbc}SecretAccessKey={MARK};ApiKey={MARK};Passcode={MARK}",
            [],
            {"TABLEHAUL_PASSWORD": secret},
        ),
    }


@pytest.mark.parametrize("way", ["url", "parameter", "file", "libpq", "pgpass", "odbc", "odbc keys"])
def test_postgres_and_odbc(watch, postgres, closed, user, way):
    endpoint, options, env = postgres_logins(watch, postgres, user, planted(user))[way]
    watch.env |= env
    watch.as_source(endpoint, *options, table=user)
    watch.as_destination(endpoint, *options, table=user)
    watch.run("doctor", endpoint.replace(str(postgres.port), str(closed)), *options, code=1)
    endpoint, options, env = postgres_logins(watch, postgres, user, planted("wrong"))[way]
    watch.env |= env
    watch.run("inspect", endpoint, "--table", user, "--json", *options, code=1).failed("password")


@pytest.mark.parametrize("is_right", [True, False])
def test_jobs_and_their_journals(watch, postgres, user, is_right):
    secret = planted(user if is_right else "wrong")
    watch.env |= {"OWN": secret, "TABLEHAUL_INTO_PASSWORD": secret}
    code = 0 if is_right else 1
    named = {"connections": {"db": postgres.url(user + ":${OWN}")}, "source": "@db", "tables": [user]}
    split = {"verify": True, "split-by": "id", "consistency": "per-range"}
    watch.as_job(code, **named, destination="lake/{table}/", defaults=split)
    into = {"into": "{table}_copy", "watermark": "id", "mode": "append"}
    watch.as_job(code, **named, destination=postgres.url(user), defaults=into)
    if is_right:
        journal = postgres.sql("SELECT * FROM _tablehaul_journal", "DROP TABLE _tablehaul_journal")
        assert "format_version" in journal
        assert (watch.folder / "sbatch.scripts").exists()
        watch.search({"journal": journal.encode()})


@pytest.mark.parametrize(
    ("settings", "variable"),
    [
        ("sslmode=disable", "TABLEHAUL_PASSWORD"),
        ("sslmode=disable", "PGPASSWORD"),
        ("sslmode=disable&application_name=me@work", "TABLEHAUL_PASSWORD"),
        (f"sslmode=disable&sslpassword={MARK}", "TABLEHAUL_PASSWORD"),
    ],
)
def test_the_destination_is_not_sent_the_sources_password(watch, postgres, user, settings, variable):
    """It has the same one here, so it would log in if it were."""
    postgres.sql(f"CREATE USER {user}_2 SUPERUSER PASSWORD $${planted(user)}$$")
    watch.env[variable] = planted(user)
    ends = [postgres.url(user, settings), postgres.url(f"{user}_2")]
    copy = ["copy", *ends, "--table", user, "--into", f"{user}_2"]
    watch.run(*copy, code=1).failed("no password")
    watch.run(*copy, "--into-password-file", watch.file("secret", planted(user)))


@pytest.mark.parametrize("tool", ["fexp", "tbuild"])
@pytest.mark.parametrize("way", ["url", "parameter", "variable"])
def test_teradata(watch, tool, way):
    secret = planted(way)
    watch.program(tool, f'exec {sys.executable} {Path(__file__).parents[1]}/teradata/stand_in.py "$@"')
    watch.env |= {"STAND_IN": str(watch.given)} | (
        {"TABLEHAUL_PASSWORD": secret} if way == "variable" else {}
    )
    url = {"url": f"me:{secret}@td/dw?", "parameter": f"me@td/dw?password={secret}&"}.get(way, "me@td/dw?")
    copy = ["copy", f"teradata://{url}tool={tool}", "rows/", "--table", "t", "--schema", "(id INTEGER)"]
    (watch.given / "data").write_bytes(record([(integer(1, 4), False)]))
    watch.run(*copy, "--dry-run")
    # The stand-in echoes its whole script, and then the password as either script quotes it.
    quoted = [secret.replace(quote, 2 * quote) for quote in ["'", '"']]
    watch.file("orders", json.dumps({"code": 8, "says": f"error near {secret} {' '.join(quoted)}"}))
    watch.run(*copy, code=1).failed("error near")
    watch.file("orders", json.dumps({"rows": 1}))
    watch.run(*copy, "--json")
    given = json.loads((watch.given / "given").read_text())
    assert MARK in given["script"]
    watch.search({"arguments and variables": json.dumps(given["visible"]).encode()})


def test_the_process_list(watch, postgres, azurite):
    logins = [*mssql_logins(watch, 1, planted("a")).values()]
    logins += postgres_logins(watch, postgres, "u", planted("b")).values()
    words = [endpoint for endpoint, _, _ in logins] + [
        f"--against=redshift://u:{planted('c')}@127.0.0.1/db",
        f"teradata://u:{planted('d')}@td/dw",
        f"mssql://127.0.0.1/db?access_token={MARK}",
        f"postgres://127.0.0.1/db?scram_client_key={MARK}",
        "az://exports/t/?" + azurite.sas("exports").replace("sig=", f"sig={MARK}"),
    ]
    bcp = ["bcp", "t", "in", "-", "-c", "-U", "u", "-P", planted("e"), "-P" + planted("f")]
    # Each waits for its schema, and so gets no further than its command line.
    for arguments in [["verify", "--schema", "-", *words], [*bcp, "--schema=-"]]:
        process = start(*arguments, stdin=subprocess.PIPE)
        shown = Path(f"/proc/{process.pid}/cmdline")
        try:
            wait_until(
                lambda shown=shown: b"***" in shown.read_bytes() and MARK.encode() not in shown.read_bytes(),
                5,
            )
        finally:
            process.kill()
            finish(process)
