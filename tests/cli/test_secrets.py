"""A secret in every place that takes one, and none in any output, file, object or child's arguments."""

import base64
import gzip
import json
import socket
import subprocess
import sys
import uuid
from pathlib import Path
from urllib.parse import parse_qs, quote, unquote_to_bytes

import pytest

from tests.support import sct
from tests.support import tds_tokens as tokens
from tests.support import tds_types as t
from tests.support.azurite import azurite as start_azurite
from tests.support.program import finish, start, wait_until
from tests.support.proxy import Response, proxy, s3_error
from tests.support.reading import files_in
from tests.support.redshift import redshift
from tests.support.tds_load_server import Column, LoadServer, Table
from tests.support.teradata import integer, record

MARK = "plant3d"
ANY_FAILURE = {1, 2}


def planted(place):
    """Each piece has the mark, so that one which a parser has cut off is found too."""
    return f"{MARK}{place}@{MARK};{MARK}}}'\"/:%{MARK}"


def braced(text):
    return "{" + text.replace("}", "}}") + "}"


def encoded(text):
    return quote(text, safe="")


def spellings(secret):
    raw = secret.encode()
    yield from [raw, raw.hex().encode(), secret.encode("utf-16-le")]
    for shift in range(3):
        whole = raw[shift:]
        yield base64.b64encode(whole[: len(whole) // 3 * 3])


class Watch:
    """Runs the program in an empty folder, and searches all that it prints or leaves there."""

    def __init__(self, root):
        self.given, self.folder = root / "given", root / "work"
        self.given.mkdir()
        self.folder.mkdir()
        self.secrets = [MARK]
        self.env = {"PATH": f"{self.given}:/usr/bin:/bin", "TMPDIR": str(self.folder)}
        self.csv = self.file("in.csv", "id\n1\n")

    def file(self, name, text):
        (self.given / name).write_text(text)
        return self.given / name

    def job(self, **settings):
        return self.file("job.yaml", json.dumps({"name": "j" + uuid.uuid4().hex[:8]} | settings))

    def program(self, name, script):
        """A child that leaves its arguments in the folder."""
        self.file(name, f'#!/bin/sh\necho "$@" >> {self.folder}/{name}.arguments\n{script}\n').chmod(0o755)

    def search(self, found):
        for name, data in found.items():
            text = name.encode() + b"\n" + (gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data)
            both = (text + unquote_to_bytes(text)).lower()
            for secret in self.secrets:
                assert not any(one.lower() in both for one in spellings(secret)), text[:2000]

    def run(self, *arguments, code=0):
        outcome = finish(start(*arguments, env=self.env, cwd=self.folder), 30)
        self.search({"out": outcome.out, "err": outcome.err.encode()} | files_in(self.folder))
        assert outcome.code in (code if isinstance(code, set) else {code}), (arguments, outcome)
        return outcome

    def as_source(self, source, *options, table, code=0):
        """Through every verb that reads a database."""
        read = ["--table", table, *options]
        self.run("copy", source, "rows/", *read, "--dry-run", code=code)
        self.run("copy", source, "rows/", *read, "--for", "redshift", "--json", code=code)
        self.run("inspect", source, *read, code=code)
        self.run("doctor", source, *read, code=code)
        self.run("verify", self.csv, "--against", source, *read, "--json", code=code)

    def as_destination(self, destination, *options, table, code=0):
        load = ["copy", self.csv, destination, "--into", table, "--mode", "append", *options]
        self.run(*load, "--dry-run", code=code)
        self.run(*load, "--json", code=code)

    def as_job(self, code=0, **settings):
        """Through every verb that takes a job."""
        job = self.job(**settings)
        self.program("sbatch", f"cat >> {self.folder}/sbatch.scripts; echo 7")
        self.run("run", job, "--dry-run", "--json", code={0, code})
        self.run("submit", job, "--engine", "kubernetes", "--image", "x")
        self.run("submit", job, "--engine", "slurm", "--shards", 1, code=code)
        self.run("plan", job, "--shards", 1, "--json", code=code)
        self.run("run", job, "--shard", "0/1", code=code)
        self.run("status", job, code=code)
        self.run("finalize", job, "--report", "report.html", "--json", code=code)

    def as_store(self, folder, suffix="", code=0, warehouse="polybase"):
        """Through every verb that reads or writes files."""
        dataset, other = (f"{folder}{name}/{suffix}" for name in "tu")
        write = ["copy", self.csv, dataset, "--for", warehouse]
        self.run(*write, "--dry-run", code=code)
        self.run(*write, "--json", code=code)
        self.run("doctor", dataset, "--json", code=code)
        if code != 0:
            return
        self.run(*write, code=1)
        self.run("inspect", dataset)
        self.run("verify", dataset, "--json")
        self.run("sql", dataset, "--for", warehouse)
        self.run("recode", dataset, other, "--json")
        bad = self.file("bad.csv", "a,b\n1,2\n3\n4,5\n")
        self.run("copy", bad, "-", "--max-rejects", 1, "--rejects", f"{folder}rejects{suffix}", code=3)


@pytest.fixture
def watch(tmp_path):
    return Watch(tmp_path)


@pytest.fixture(scope="module")
def closed():
    """A loopback port that is ours, and refuses connections."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]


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


def one_table(**options):
    row = tokens.result({"id": t.INT}, [["1"]])
    replies = {"WHERE (1 = 0)": tokens.result({"id": t.INT}, []), "SELECT * FROM [": row}
    return LoadServer(tables={"t": Table([Column("id", "int")])}, replies=replies, **options)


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
    watch.program(tool, f'exec {sys.executable} {Path(__file__).parent}/teradata/stand_in.py "$@"')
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


@pytest.mark.parametrize("way", ["variables", "profile", "process"])
def test_s3(watch, minio, bucket, way):
    watch.secrets += [minio.key, minio.secret]
    watch.env |= minio.env if way == "variables" else {"AWS_ENDPOINT_URL": minio.endpoint}
    answer = {"Version": 1, "AccessKeyId": minio.key, "SecretAccessKey": minio.secret}
    watch.program("keys", f"echo '{json.dumps(answer)}'")
    keys = f"aws_access_key_id = {minio.key}\naws_secret_access_key = {minio.secret}"
    profile = {"profile": keys, "process": "credential_process = keys"}.get(way, "")
    file = str(watch.file("profile", f"[default]\n{profile}\n"))
    watch.env |= {"AWS_CONFIG_FILE": file, "AWS_SHARED_CREDENTIALS_FILE": file}
    watch.as_store(f"s3://{bucket}/", warehouse="redshift" if way == "variables" else "polybase")
    watch.search(minio.objects(bucket))


@pytest.mark.parametrize(
    "changed",
    [
        {"AWS_SECRET_ACCESS_KEY": planted("key")},
        {"AWS_SESSION_TOKEN": planted("token")},
        {"AWS_ENDPOINT_URL": "http://CLOSED"},
        {"AWS_ENDPOINT_URL": f"http://key:{MARK}@CLOSED"},
        {"AWS_ENDPOINT_URL": f"http://CLOSED/?X-Amz-Signature={MARK}"},
        {"http_proxy": f"http://me:{encoded(planted('proxy'))}@CLOSED"},
        {"http_proxy": f"http://me:{planted('proxy')}@CLOSED"},
        {"http_proxy": f"me:{planted('proxy')}@CLOSED"},
        {"http_proxy": f"unknown://me:{MARK}@CLOSED"},
    ],
    ids=lambda changed: " ".join(*changed.items()),
)
def test_s3_refusals_and_proxies(watch, minio, bucket, closed, changed):
    watch.secrets.append(minio.secret)
    watch.env |= minio.env | {"AWS_MAX_ATTEMPTS": "1"}
    watch.env |= {name: value.replace("CLOSED", f"127.0.0.1:{closed}") for name, value in changed.items()}
    watch.as_store(f"s3://{bucket}/", code=ANY_FAILURE)


def test_a_store_that_quotes_the_session_token(watch, minio):
    token = planted("token")
    refusal = s3_error(400, "InvalidToken")
    refusal.body = refusal.body.replace(b"</Error>", f"<Token-0>{token}</Token-0></Error>".encode())
    with proxy(minio.port, lambda _: refusal) as endpoint:
        watch.env |= minio.env | {"AWS_ENDPOINT_URL": endpoint, "AWS_SESSION_TOKEN": token}
        watch.as_store("s3://lake/", code=1)


def test_redshift_and_exports_of_sct(watch, postgres, minio, bucket):
    watch.secrets += [minio.secret, sct.SECRET, "AKIAPLANTED"]
    watch.env |= minio.env
    table, lake = f"t{uuid.uuid4().hex[:8]}", f"s3://{bucket}/"
    sct.upload(minio, bucket, "sct/", sct.task(lake + "sct/", f"public.{table}", [[b"id\n2\n"]]))
    with redshift(postgres, minio) as cluster:
        url = cluster.url.replace("postgres@", f"postgres:{planted('redshift')}@")
        watch.as_destination(url, "--stage", lake + "stage/", table=table)
        merge = ["manifest", lake + "sct/", lake + "out/merged/"]
        watch.run(*merge, "--execute", url, "--mode", "replace", "--dry-run")
        watch.run(*merge, "--execute", url, "--mode", "replace", "--json")
        watch.run("copy", lake + "sct/", lake + "out/rows/", "--for", "redshift")
        watch.run(*merge, "--execute", url.replace("redshift:", "postgres:"), code=2)
        watch.run(*merge, "--copy-options", f"CREDENTIALS 'aws_secret_access_key={MARK}'", code=2)
        watch.run(*merge, "--copy-options", f"SESSION_TOKEN {MARK}", code=2)
        watch.run(*merge, "--iam-role", f"aws_access_key_id={MARK}", code=2)
        watch.run(*merge, "--mode", "replace", "--location", f"s3://key:{MARK}@lake/", code=2)

        # The journal's hash of the options must not be one of the password, which may change.
        entry = {"verb": "manifest", "source": merge[1], "destination": lake + "out/job/", "mode": "replace"}
        failing = {"source": "none.csv", "destination": "none/"}
        for secret in [planted("old"), planted("new")]:
            execute = cluster.url.replace("postgres@", f"postgres:{secret}@")
            tables = {"merged": entry | {"execute": execute}, "other": failing}
            job = watch.job(name="merge", journal="journal/", tables=tables)
            watch.run("run", job, code=1).failed("1 of 2 tables done")
        watch.search({"statements": "\n".join(cluster.statements).encode()})
    watch.search(minio.objects(bucket, "out/"))


def azure_logins(azurite, origin, key, sas):
    """Each is what follows a URL, and the variables."""
    endpoint = f"{origin}/{azurite.account}"
    account = {"AZURE_STORAGE_ACCOUNT": azurite.account, "AZURE_STORAGE_SERVICE_ENDPOINT": endpoint}
    string = f"AccountName={azurite.account};AccountKey={key};BlobEndpoint={endpoint}"
    return {
        "key": ("", account | {"AZURE_STORAGE_KEY": key}),
        "key in the string": ("", {"AZURE_STORAGE_CONNECTION_STRING": string}),
        "sas": ("", account | {"AZURE_STORAGE_SAS_TOKEN": "?" + sas}),
        "sas in the string": ("", azurite.env_through(origin, sas)),
        "sas in the endpoint": ("", account | {"AZURE_STORAGE_SERVICE_ENDPOINT": f"{endpoint}/?{sas}"}),
        "sas in the url": ("?" + sas, account),
    }


@pytest.mark.parametrize(
    "way", ["key", "key in the string", "sas", "sas in the string", "sas in the endpoint", "sas in the url"]
)
def test_azure(watch, azurite, container, closed, way):
    sas = azurite.sas(container)
    watch.secrets += [azurite.key, parse_qs(sas)["sig"][0]]
    folder, usual = f"az://{container}/", watch.env
    suffix, env = azure_logins(azurite, azurite.origin, azurite.key, sas)[way]
    watch.env = usual | env
    watch.as_store(folder, suffix)
    if suffix:
        watch.as_job(source=str(watch.csv), destination=f"{folder}{{table}}/{suffix}", tables=["a"])
        watch.run("copy", watch.csv, "rows/", "--for", "synapse", "--location", folder + suffix)
    watch.search(azurite.objects(container))

    wrong = base64.b64encode(MARK.encode() * 3).decode()
    for origin, key in [
        (azurite.origin, wrong),
        (azurite.origin, planted("key")),
        (f"http://127.0.0.1:{closed}", wrong),
    ]:
        suffix, env = azure_logins(azurite, origin, key, sas.replace("sig=", f"sig={MARK}"))[way]
        watch.env = usual | env
        watch.run("inspect", f"{folder}t/{suffix}", "--json", code=ANY_FAILURE)


@pytest.mark.parametrize(
    "changed",
    [
        {"http_proxy": f"me:{planted('proxy')}@CLOSED"},
        {"AZURE_STORAGE_CONNECTION_STRING": f"AccountKey={MARK}"},
        {"AZURE_STORAGE_CONNECTION_STRING": f"BlobEndpoint=http://CLOSED/lake AccountKey={MARK}"},
        {"AZURE_STORAGE_CONNECTION_STRING": f"BlobEndpoint=http://me:{MARK}@CLOSED/lake;AccountKey=AAAA"},
    ],
    ids=lambda changed: " ".join(*changed.items()),
)
def test_azure_refusals_and_proxies(watch, azurite, container, closed, changed):
    watch.env |= azurite.env
    watch.env |= {name: value.replace("CLOSED", f"127.0.0.1:{closed}") for name, value in changed.items()}
    watch.run("doctor", f"az://{container}/", "--json", code=ANY_FAILURE)


def test_a_service_principal(watch, certificate, closed):
    """Its authority is on loopback, under a certificate that only SSL_CERT_FILE vouches for."""
    asked = []

    def authority(request):
        asked.append(parse_qs(request.body.decode())["client_secret"])
        if asked[-1] != [planted("client")]:
            return Response(401, b'{"error": "invalid_client"}')
        return Response(200, json.dumps({"access_token": token, "expires_in": 3600}).encode())

    with start_azurite(certificate) as store, proxy(closed, authority, certificate) as origin:
        token = store.token()
        watch.secrets.append(token)
        watch.env |= {
            "SSL_CERT_FILE": str(certificate.file),
            "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
            "AZURE_AUTHORITY_HOST": origin,
            "AZURE_TENANT_ID": "tenant",
            "AZURE_CLIENT_ID": "client",
            "AZURE_STORAGE_ACCOUNT": store.account,
            "AZURE_STORAGE_SERVICE_ENDPOINT": store.endpoint,
        }
        folder = f"az://{store.new_container()}/"
        with one_table(certificate=certificate, token=token) as server:
            for secret, code in [(planted("client"), 0), (planted("wrong"), 1)]:
                watch.env["AZURE_CLIENT_SECRET"] = secret
                watch.run("doctor", folder, code=code)
                url = (
                    f"mssql://client:{secret}@127.0.0.1:{server.port}/?authentication=entra_service_principal"
                )
                watch.run("inspect", url, "--table", "t", "--json", code=code)
                assert asked[-2:] == [[secret]] * 2


MISTYPED_DATABASES = [
    "mssql://u:SECRET@127.0.0.1:x/db",
    "mssql://u:SECRET/db",
    "mssql://u:SECRET@HOST/db?typo=1",
    "mssql://u:a@127.0.0.1?SECRET=b@HOST/db",
    "mssql://u@HOST/db?trustServerCertificate=true&password=a@SECRET&b",
    "mssql://u:a@HOST/db;password=SECRET",
    "mssql://u:a@HOST/db&password=SECRET",
    "mssql://u:a@HOST/db?user=u;password=SECRET",
    "mssql://u,password=SECRET:a@HOST/db",
    "sqlserver://u:a@127.0.0.1;database=db;password=SECRET",
    "Server=HOST;Pwd=a;SECRET=b",
    "Server=HOST;User=u Password=SECRET",
    "Server=HOST;User=u;Pwd=a;Database=db,Password=SECRET",
    "jdbc:sqlserver://127.0.0.1?password=SECRET;user=u;pwd=a",
    "postgres://u:SECRET@HOST/db?typo=1",
    "postgres://u@HOST/db?password=a&SECRET",
    "postgres://u:a@127.0.0.1?SECRET=b@HOST/db",
    "postgres://u@HOST/db password=SECRET",
    "postgres://u@HOST/db?application_name=a;password=SECRET",
    "teradata://u@td/dw,password=SECRET",
    "teradata://u@td/dw?log_table=a;password=SECRET",
]
MISTYPED_PATHS = [
    "Sever=HOST;Password=SECRET",
    "host=127.0.0.1 user=u password=SECRET",
    "mysql://u:SECRET@HOST/db",
    "mssql:/u:SECRET@HOST/db",
    "mssql//u:SECRET@HOST/db",
    "postgres:u:SECRET@HOST/db",
    "u:SECRET@HOST/db",
    " mssql://u:SECRET@HOST/db",
    "sql-server://u:SECRET@HOST/db",
    "sqlite://u:SECRET@HOST/db",
    "sqlite:a.db?password=SECRET",
    "s3://key:SECRET@lake/a",
    "s3://lake/a.csv?X-Amz-Signature=SECRET",
    "s3://lake/a/?secret_key=SECRET",
    "az://exports/a.csv?sv=1&amp;sig=SECRET",
    "az://exports/a.csv&sig=SECRET",
    "az:/exports/a.csv?sig=SECRET",
    "exports/a.csv?sv=1&sig=SECRET",
]


def filled(text, closed):
    return text.replace("SECRET", MARK).replace("HOST", f"127.0.0.1:{closed}")


@pytest.mark.parametrize("endpoint", MISTYPED_DATABASES)
def test_a_mistyped_database(watch, closed, endpoint):
    """A rehearsed --query connects to nothing, whatever is taken for the host."""
    schema = ["--schema", "(id INTEGER)"] if endpoint.startswith("teradata") else []
    query = ["--query", "SELECT 1", "--dry-run", "--json", *schema]
    watch.run("copy", filled(endpoint, closed), "-", *query, code=2)


@pytest.mark.parametrize("endpoint", MISTYPED_PATHS)
def test_a_mistyped_endpoint_is_not_taken_for_a_path(watch, azurite, minio, closed, endpoint):
    watch.env |= azurite.env | minio.env
    into = ["--into", "t"] if endpoint.startswith("sqlite") else []
    watch.run("copy", watch.csv, filled(endpoint, closed), *into, "--json", code=2)
    watch.run("doctor", filled(endpoint, closed), code=2)


def test_an_at_sign_in_a_password_among_the_settings(watch, closed):
    for scheme in ["mssql", "postgres"]:
        url = f"{scheme}://127.0.0.1:{closed}?user=u&password=a@{MARK}"
        outcome = watch.run("copy", url, "-", "--query", "SELECT 1", "--dry-run", "--json")
        assert f"u@127.0.0.1:{closed}" in outcome.err + outcome.out.decode()


@pytest.mark.parametrize(
    "name", ["token=1/a.csv", "day=1/sort_key=2/a.csv", "12:00/me@work.csv", "a;b=c.csv", "./a:b@c/d.csv"]
)
def test_an_honest_name_is_still_a_path(watch, name):
    watch.run("copy", watch.csv, name)
    assert files_in(watch.folder) == {str(Path(name)): b"id\n1\n"}


@pytest.mark.parametrize(
    "command",
    [
        "URL",
        "copy in.csv - URL",
        "copy in.csv - --password=SECRET",
        "copy in.csv - -PSECRET",
        "copy --mode URL -",
        "copy --schema URL -",
        "copy --threads URL -",
        "copy in.csv - --rejects URL",
        "copy in.csv rows/ --for redshift --location s3://key:SECRET@lake/",
        "copy in.csv rows/ --for polybase --location s3://lake/ --s3-endpoint http://key:SECRET@HOST",
        "copy mssql://u@HOST/db - --table t --password-file SECRET",
        "copy mssql://HOST/db - --table t --access-token-file SECRET",
        "doctor odbc:Driver=/no/such.so,PWD=SECRET",
        "recode URL -",
        "recode in.csv URL",
        "sql URL --for redshift",
        "manifest URL out/",
        "run URL",
        "submit URL --engine slurm",
    ],
)
def test_a_secret_in_the_wrong_place(watch, closed, command):
    words = filled(command.replace("URL", "mssql://u:SECRET@HOST/db"), closed).split()
    is_missing = "-file" in command or "odbc:" in command
    watch.run(*(watch.csv if word == "in.csv" else word for word in words), code=1 if is_missing else 2)


@pytest.mark.parametrize(
    "text",
    [
        "source: 'mssql://u:SECRET@HOST/db",
        'source: "mssql://u:SECRET\\q@HOST/db"',
        "mssql://u:SECRET@HOST/db: x",
        "defaults: {source: mssql://u:a,SECRET@HOST/db}",
        "connections: {a: mssql://u:a,SECRET@HOST/db, SECRET@HOST/db}",
        "source: '@u:SECRET@HOST/db'",
        "source: mssql://u:a${SECRET@HOST/db}",
        "source: in.csv\ndestination: out/\ndefaults: {mode: 'mssql://u:SECRET@HOST/db'}",
    ],
)
def test_a_mistyped_job(watch, closed, text):
    job = watch.file("job.yaml", f"name: a\ntables: [t]\n{filled(text, closed)}\n")
    watch.run("run", job, "--json", code=2)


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
