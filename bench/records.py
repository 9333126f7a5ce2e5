"""bcp's command line, and its and Teradata's binary files."""

import shlex
from collections.abc import Callable
from pathlib import Path

from tests.support import servers, teradata
from tests.support import tds_tokens as tokens
from tests.support.program import PROGRAM
from tests.support.tds_server import PASSWORD, USER, TdsServer

from .inputs import write_input
from .load import IN_SQL_SERVER, discarding_server
from .measure import Run, compare, copy_command, print_row, print_speedup, run_once
from .replay import DISTINCT_ROWS, replay_server
from .shapes import NARROW, TEXT, Shape


def _bcp(server: TdsServer, arguments: str) -> str:
    return f"{shlex.quote(str(PROGRAM))} bcp t {arguments} -S 127.0.0.1,{server.port} -U {USER} -P {PASSWORD} -u -Yo"


def bcp_beside_copy(run: Run) -> None:
    env, separators = servers.clean_environment(), "-c -t 0x0102 -r 0x0103"
    for shape in [NARROW, TEXT]:
        with replay_server(shape, run.rows, run.seed, run.folder) as server:
            url = server.url()
            options = "--table t --out-format bcp --out-delimiter 0x0102 --out-row-terminator 0x0103"
            commands = {
                "bcp": _bcp(server, f"out {run.folder}/bcp {separators}"),
                "copy": copy_command(url, run.folder / "copy", options),
            }
            cost = compare(commands, env, run.runs, run.remove)
        print_speedup(f"bcp out, {shape.name}", cost["bcp"].wall, "tablehaul copy", cost["copy"].wall, 0.95)
        file, rows = write_input(run, shape, "in.bcp")
        with discarding_server(shape, rows) as loaded:
            loaded.replies["WHERE (1 = 0)"] = tokens.result(
                {name: kind for name, (kind, _) in shape.columns.items()}, []
            )
            url = loaded.url()
            options = "--into t --in-format bcp --in-delimiter 0x0102 --in-row-terminator 0x0103"
            commands = {
                "bcp": _bcp(loaded, f"in {file} {separators} -k"),
                "copy": copy_command(file, shlex.quote(url), options),
            }
            cost = compare(commands, env, run.runs, lambda _: None)
        print_speedup(f"bcp in, {shape.name}", cost["bcp"].wall, "tablehaul copy", cost["copy"].wall, 0.95)


# For each type in PostgreSQL: Teradata's, and how it stores a value.
IN_TERADATA: dict[str, tuple[str, Callable[[str], bytes]]] = {
    "bigint": ("BIGINT", lambda text: teradata.integer(int(text), 8)),
    "int": ("INTEGER", lambda text: teradata.integer(int(text), 4)),
    "numeric(15,2)": ("DECIMAL(15,2)", lambda text: teradata.integer(int(text.replace(".", "")), 8)),
    "char(1)": ("CHAR(1) CHARACTER SET LATIN", lambda text: text.encode().ljust(2)),
    "date": ("DATE", teradata.day),
    "varchar(44)": ("VARCHAR(44)", lambda text: teradata.varying(text.encode())),
    "text": ("VARCHAR(400) CHARACTER SET UNICODE", lambda text: teradata.varying(text.encode())),
    "timestamp(3)": ("TIMESTAMP(3)", str.encode),
}


def _write_teradata(run: Run, shape: Shape, file: Path) -> str:
    kinds = [IN_TERADATA[sql] for _, sql in shape.columns.values()]
    rows = shape.rows(min(run.rows, DISTINCT_ROWS), run.seed)
    records = (
        teradata.record(
            [(store(value or ""), value is None) for (_, store), value in zip(kinds, row, strict=True)]
        )
        for row in rows
    )
    file.write_bytes(b"".join(records) * (run.rows // shape.weight // len(rows) or 1))
    return ", ".join(f"{name} {kind}" for name, (kind, _) in zip(shape.columns, kinds, strict=True))


def binary_files_to_csv(run: Run) -> None:
    env = servers.clean_environment()
    for shape in [NARROW, TEXT]:
        schema = ", ".join(
            f"{name} {IN_SQL_SERVER.get(sql, sql)}" for name, (_, sql) in shape.columns.items()
        )
        native, exported = run.folder / "native", run.folder / "exported"
        run_once(
            copy_command(
                write_input(run, shape, "in.csv")[0],
                native,
                f"--out-format bcp-native --schema '{schema}' --mode replace",
            ),
            env,
        )
        for name, file, columns in [
            ("bcp-native", native, schema),
            ("teradata", exported, _write_teradata(run, shape, exported)),
        ]:
            command = copy_command(
                file, run.folder / "out.csv", f"--in-format {name} --schema '{columns}' --threads 1"
            )
            rate = (
                file.stat().st_size
                / compare({"out.csv": command}, env, run.runs, run.remove)["out.csv"].wall
                / 1e6
            )
            print_row(
                f"{name} to CSV, {shape.name}, one thread",
                f"{rate:.0f} MB/s",
                "",
                "",
                "500 MB/s",
                rate >= 500,
            )


BENCHMARKS = [bcp_beside_copy, binary_files_to_csv]
