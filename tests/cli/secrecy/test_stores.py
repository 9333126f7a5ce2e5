"""A store's secret in every place that takes one, and none in any output, file or object."""

import base64
import json
import uuid
from urllib.parse import parse_qs

import pytest

from tests.support import sct
from tests.support.azurite import azurite as start_azurite
from tests.support.proxy import Response, proxy, s3_error
from tests.support.redshift import redshift

from .watch import ANY_FAILURE, MARK, encoded, one_table, planted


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
