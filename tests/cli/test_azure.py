"""Real Azurite, with faults from a proxy between."""

import collections
import json
import signal
import threading
import time

import pytest

from tests.support.azurite import azurite as start_azurite
from tests.support.program import finish, start, tablehaul
from tests.support.proxy import proxy, s3_error

THREE_BLOCKS = b"caf\xe9 0123456789\n" * 1_200_000
IN_UTF8 = THREE_BLOCKS.decode("latin1").encode()


def recode_through(azurite, container, intercept, *options):
    azurite.put(container, "raw/a", THREE_BLOCKS)
    with proxy(azurite.port, intercept) as origin:
        return tablehaul(
            "recode",
            f"az://{container}/raw/",
            f"az://{container}/out/",
            "--in-encoding",
            "latin1",
            *options,
            env=azurite.env_through(origin),
        )


def cut_short(request):
    response = request.forward()
    response.body = response.body[: len(response.body) // 2]
    response.headers["connection"] = "close"
    return response


FIRST_TRIES = {
    "503": lambda _: s3_error(503, "ServerBusy"),
    "500": lambda _: s3_error(500, "InternalError"),
    "reset": lambda _: None,
    "answer lost": lambda request: None if request.forward() else None,
    "cut short": cut_short,
    "stall": lambda request: (
        time.sleep(20) if "comp=list" in request.path or "blocklist" in request.path else request.forward()
    ),
}


@pytest.mark.parametrize("fault", FIRST_TRIES)
def test_every_request_survives_failing_once(azurite, container, fault):
    tries = collections.Counter()

    def intercept(request):
        key = request.method, request.path, request.headers.get("x-ms-range")
        tries[key] += 1
        return FIRST_TRIES[fault](request) if tries[key] == 1 else request.forward()

    recode_through(azurite, container, intercept, "--store-timeout", 2).succeeded()
    assert azurite.objects(container, "out/")["a"] == IN_UTF8


def test_blocks_have_checksums_and_are_invisible_until_their_list(azurite, container):
    checksums, visible = [], []

    def intercept(request):
        if "comp=blocklist" in request.path:
            visible.extend(azurite.objects(container, "out/a"))
        elif "comp=block" in request.path:
            checksums.append(request.headers["content-md5"])
        return request.forward()

    recode_through(azurite, container, intercept).succeeded()
    assert (len(checksums), visible) == (3, [])


def test_a_blob_that_changes_while_it_is_read_fails(azurite, container):
    def intercept(request):
        response = request.forward()
        if request.headers.get("x-ms-range", "").startswith("bytes=0-"):
            azurite.put(container, "raw/a", THREE_BLOCKS.upper())
        return response

    recode_through(azurite, container, intercept).failed("changed it meanwhile")
    assert azurite.objects(container, "out/") == {}


def test_an_interruption_ends_a_stalled_request(azurite, container):
    has_asked = threading.Event()
    with proxy(azurite.port, lambda _: has_asked.set() or time.sleep(60)) as origin:
        process = start("inspect", f"az://{container}/a.csv", env=azurite.env_through(origin))
        assert has_asked.wait(30)
        process.send_signal(signal.SIGINT)
        assert finish(process, 20).code != 0


@pytest.mark.parametrize(
    "url",
    [
        "az://{}/t/",
        "az://{}/t/*.csv",
        "abfss://{}@lake.dfs.core.windows.net/t",
        "wasbs://{}@lake.blob.core.windows.net/t/a b.csv",
        "https://lake.blob.core.windows.net/{}/t/a%20b.csv",
    ],
)
def test_each_form_of_url_and_the_folders_of_adls(azurite, container, url):
    azurite.put(container, "t/a b.csv", b"a\n1\n")
    for name in ["t", "t/empty"]:
        azurite.put(container, name, b"", hdi_isfolder="true")
    assert tablehaul("copy", url.format(container), "-", env=azurite.env).text == "a\n1\n"


def test_a_destination_inside_the_source_is_refused_under_another_url(azurite, container):
    azurite.put(container, "raw/a", b"1")
    inside = f"abfss://{container}@lake.dfs.core.windows.net/raw/utf8/"
    tablehaul("recode", f"az://{container}/raw/", inside, env=azurite.env).failed("never changed", code=2)


def test_a_key_that_climbs_out_of_the_destination_is_refused(azurite, container, tmp_path):
    azurite.put(container, "raw/zz/a", b"1")

    def intercept(request):
        response = request.forward()
        response.body = response.body.replace(b"raw/zz/a", b"raw//tmp")
        return response

    with proxy(azurite.port, intercept) as origin:
        tablehaul("recode", f"az://{container}/raw/", tmp_path, env=azurite.env_through(origin)).failed(
            "empty, . or .. name"
        )


def test_refusals_name_their_cause(azurite, container, sqlite):
    def cause(url, env):
        outcome = tablehaul("copy", sqlite, url, "--query", "SELECT 1", "--json", env=env)
        return json.loads(outcome.out)["error"]["cause"]

    url = f"az://{container}/t/"
    assert cause("az://missing/t/", azurite.env) == "missing"
    assert cause(url, azurite.env_through(azurite.origin, azurite.sas(container, "rl"))) == "permission"
    assert cause(url, azurite.env_through(azurite.origin, azurite.sas(container, hours=-1))) in {
        "login",
        "permission",
    }
    assert cause(url, {}) == cause("az://Bad_Name/t/", azurite.env) == "usage"
    assert (
        cause(url, {"AZURE_STORAGE_ACCOUNT": "lake", "AZURE_STORAGE_SERVICE_ENDPOINT": azurite.endpoint})
        == "tls"
    )


def test_an_entra_token_over_verified_tls(certificate, tmp_path):
    with start_azurite(certificate) as server:
        container = server.new_container()
        server.put(container, "a.csv", b"a\n1\n")
        answer = {"accessToken": server.token(), "expires_on": int(time.time()) + 3600}
        (tmp_path / "az").write_text(f"#!/bin/sh\necho '{json.dumps(answer)}'\n")
        (tmp_path / "az").chmod(0o755)
        env = {
            "AZURE_STORAGE_ACCOUNT": server.account,
            "AZURE_STORAGE_SERVICE_ENDPOINT": server.endpoint,
            "PATH": f"{tmp_path}:/usr/bin:/bin",
        }
        copy = ["copy", f"az://{container}/a.csv", "-"]
        assert tablehaul(*copy, env=env | {"SSL_CERT_FILE": str(certificate.file)}).text == "a\n1\n"
        tablehaul(*copy, env=env).failed("SSL")
