"""run, status and the report."""

import html.parser
import json

import pytest

from tests.support.program import wait_until

from .conftest import ids_in


def states(outcome):
    return {table["name"].partition(".")[2]: table["status"] for table in json.loads(outcome.out)["tables"]}


def test_patterns_templates_variables_and_overrides(db):
    for name, rows in [("small", 3), ("large", 5000), ("tmp_1", 1), ('"../up"', 1)]:
        db.fill(name, rows)
    (db.folder / "job.yaml").write_text(f"""
name: sales
connections:
  db: ${{URL}}
  lake: out/
source: "@db"
destination: "@lake/{{table}}/"
include: [{db.name}.*]
exclude: [tmp_*]
defaults: {{out-format: tsv, verify: true}}
tables:
  {db.name}.small: {{out-format: csv, where: id > 1}}
""")
    db.env = {"URL": db.url}
    assert list(states(db.run("run", "job.yaml", "--json").succeeded())) == ["large", "../up", "small"]
    assert ids_in(db.files("out/small")) == [2, 3]
    assert sorted(path.name for path in (db.folder / "out").iterdir()) == [
        "%2E.%2Fup",
        "_job-sales",
        "large",
        "small",
    ]
    assert "5,000" in db.run("status", "job.yaml").text


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("paralel: 4", ["line 4", "Did you mean parallel?"]),
        ("defaults:\n  out_format: csv", ["line 5", "Did you mean out-format?"]),
        ("defaults:\n  mode: apend", ["line 5", "append"]),
        ("mode: append", ["line 4", "under defaults"]),
        ("source: '@sale'\nconnections: {sales: a}", ["line 4", "Did you mean sales?"]),
        ("source: ${UNSET}", ["line 4", "UNSET is not set"]),
        ("source: @sales", ["line 4", "quotes"]),
        ("name: again", ["line 4", "twice"]),
        ("source: a.csv", ["would both be written"]),
    ],
)
def test_a_mistake_has_its_line(db, text, phrases):
    (db.folder / "job.yaml").write_text(f"name: a\ndestination: out/\ntables: [a, b]\n{text}\n")
    db.run("run", "job.yaml").failed(*phrases, code=2)
    assert not db.files()


def test_loads_follow_foreign_keys_between_their_hooks(db, other):
    db.fill("child", 5000)
    db.sql("CREATE TABLE parent AS SELECT 1 id", "ALTER TABLE child ADD up int DEFAULT 1")
    other.sql(
        "CREATE TABLE parent (id int PRIMARY KEY)",
        "CREATE TABLE child (id int, v text, up int REFERENCES parent)",
    )
    tables = {
        f"{db.name}.child": {"after": "INSERT INTO log SELECT count(*) FROM child"},
        f"{db.name}.parent": None,
    }
    job = db.job(
        destination=other.url,
        before="CREATE TABLE log (n int)",
        after=["INSERT INTO log VALUES (0)"],
        tables=tables,
    )
    assert list(states(db.run("run", job, "--json").succeeded())) == ["parent", "child"]
    assert other.sql("TABLE log").split() == ["5000", "0"]


def test_a_failed_table_stops_no_other_and_is_all_that_a_rerun_does(db, other):
    for name in "ab":
        db.fill(name, 10)
    other.sql("CREATE TABLE a (id int CHECK (id < 5), v text)")
    job = db.job(
        destination=other.url,
        include=f"{db.name}.*",
        defaults={"mode": "append"},
        after="CREATE TABLE ended ()",
    )
    assert states(db.run("run", job, "--json").failed("a_id_check")) == {"a": "failed", "b": "done"}
    assert states(db.run("status", job, "--json")) == {"a": "waiting", "b": "done"}
    assert "ended" not in other.tables()
    other.sql("ALTER TABLE a DROP CONSTRAINT a_id_check")
    db.run("run", job).succeeded()
    assert other.sql("SELECT count(*) FROM a", "SELECT count(*) FROM b", "TABLE ended").split() == [
        "10",
        "10",
    ]


def test_a_complete_job_begins_anew(db):
    db.fill(rows=1)
    job = db.job(destination="out/{table}.csv", tables=[f"{db.name}.t"], defaults={"mode": "replace"})
    db.run("run", job).succeeded()
    db.sql("UPDATE t SET v = 'new'")
    db.run("run", job).succeeded()
    assert db.files()["t.csv"] == b"id,v\n1,new\n"


def test_the_report_holds_names_and_values_as_text(db, other):
    name = "<script>x<"
    db.fill(f'"{name}"', 10)
    tables = {
        f"{db.name}.*": {"verify": True, "after": f"UPDATE \"{name}\" SET v = '<img src=x>' WHERE id = 2"}
    }
    db.run("run", db.job(destination=other.url, tables=tables), "--report", "run.html").failed("differs")
    tags, texts = set(), []
    parser = html.parser.HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed((db.folder / "run.html").read_text())
    assert "svg" in tags
    assert not tags & {"script", "img", "link"}
    assert all(phrase in "".join(texts) for phrase in [name, "<img src=x>", "different", "unfinished"])


def test_a_report_overwrites_only_a_report(db):
    (db.folder / "a.csv").write_text("id\n1\n")
    (db.folder / "mine.html").write_text("<!DOCTYPE html><title>mine</title>")
    job = db.job(source="{table}.csv", destination="out/{table}/", tables=["a"])
    for name in ["a.csv", "mine.html", job]:
        before = (db.folder / name).read_bytes()
        db.run("run", job, "--report", name).failed("is not a report")
        assert (db.folder / name).read_bytes() == before
    db.run("run", job, "--report", "pages/").failed("must be a file", code=2)
    assert not (db.folder / "out").exists()

    page = db.folder / "run.html"
    page.touch()
    db.run("run", job, "--report", page).succeeded()
    page.write_text(page.read_text() + "stale")
    db.run("status", job, "--report", page).succeeded()
    assert page.read_text().endswith("</html>\n")
    assert "tablehaul report" in db.run("status", job, "--report", "-").text


def test_a_resumed_job_checks_the_tables_that_are_done(db, other):
    (db.folder / "a.csv").write_text("id\n1\n")
    job = db.job(source="{table}.csv", destination=other.url, tables=["a", "b"])
    db.run("run", job).failed("b.csv")
    other.sql("DROP TABLE a")
    db.run("run", job).failed("its rows are gone")
    assert other.sql("TABLE a") == "1"
    (db.folder / "a.csv").write_text("id\n22\n")
    db.run("run", job).failed("source files have changed")


@pytest.mark.parametrize("to", ["out/{table}.csv", "out/{table}/"])
def test_sql_that_fails_after_a_table_is_all_that_runs_again(db, to):
    db.fill(rows=2)
    job = db.job(destination=to, tables={f"{db.name}.t": {"source-after": "INSERT INTO log VALUES (1)"}})
    db.run("run", job).failed("log")
    db.sql("CREATE TABLE log (n int)")
    db.run("run", job).succeeded()
    assert db.sql("TABLE log") == "1"


def test_a_job_does_not_run_twice_at_once(db, other):
    db.fill(rows=1)
    job = db.job(
        destination=other.url,
        tables=[f"{db.name}.t"],
        before=["CREATE TABLE begun ()", "SELECT pg_sleep(60)"],
    )
    with db.start("run", job) as first:
        wait_until(other.tables)
        second = db.run("run", job)
        first.terminate()
    second.failed("running already")


def test_heirs_are_not_copied_twice(db):
    db.sql("CREATE TABLE a AS SELECT 1 id", "CREATE TABLE b () INHERITS (a)", "INSERT INTO b VALUES (2)")
    db.run("run", db.job(destination="out/{table}/", include=f"{db.name}.*")).succeeded()
    assert (ids_in(db.files("out/a")), ids_in(db.files("out/b"))) == ([1], [2])
