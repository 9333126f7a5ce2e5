"""A secret that is typed wrongly, or in the wrong place, is not shown either."""

from pathlib import Path

import pytest

from tests.support.reading import files_in

from .watch import MARK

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
