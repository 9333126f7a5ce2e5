"""What only disks and pipes can do wrong."""

import fcntl
import os
import resource
import select
import signal
import subprocess

import pytest

from tests.support.program import finish, start, tablehaul
from tests.support.reading import files_in

from .queries import failing_after, noise, numbers


def limit(kind, amount):
    return lambda: resource.setrlimit(kind, (amount, amount))


@pytest.mark.parametrize("name", ["a.csv", "a/"])
def test_a_full_disk_keeps_the_old_data(sqlite, tmp_path, name):
    arguments = ["copy", sqlite, f"{tmp_path}/{name}", "--mode", "replace", "--query"]
    tablehaul(*arguments, numbers(1)).succeeded()
    before = files_in(tmp_path)
    tablehaul(*arguments, noise(9000), preexec_fn=limit(resource.RLIMIT_FSIZE, 1_000_000)).failed(
        "Free some space"
    )
    assert files_in(tmp_path) == before


def test_a_full_or_closed_stream_is_a_failure(sqlite):
    tablehaul("copy", sqlite, "/dev/full", "--query", numbers(1)).failed("No space left")
    process = start("copy", sqlite, "-", "--query", noise(100_000))
    process.stdout.close()
    assert process.wait(60) == 1
    assert b"Broken pipe" in process.stderr.read()


def test_a_failed_gzip_stream_does_not_look_whole(sqlite):
    cut = (
        tablehaul("copy", sqlite, "-", "--query", failing_after(200_000), "--compression", "gzip")
        .failed()
        .out
    )
    assert cut
    assert subprocess.run(["gzip", "-t"], input=cut, capture_output=True).returncode != 0


def test_an_interrupt_ends_a_write_that_nobody_reads(sqlite):
    process = start("copy", sqlite, "-", "--query", noise(100_000))
    select.select([process.stdout], [], [], 60)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 1
    assert process.stderr.read() == b"tablehaul: error: interrupted\n"


def test_a_named_pipe_is_written_and_not_replaced(sqlite, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    process = start("copy", sqlite, tmp_path / "pipe", "--query", numbers(2))
    assert (tmp_path / "pipe").read_text() == "n\n1\n2\n"
    finish(process).succeeded()
    assert (tmp_path / "pipe").is_fifo()


def test_replacing_keeps_a_link_and_private_permissions(sqlite, tmp_path):
    (tmp_path / "real.csv").touch(0o600)
    (tmp_path / "link.csv").symlink_to("real.csv")
    tablehaul("copy", sqlite, tmp_path / "link.csv", "--query", numbers(1)).succeeded()
    assert (tmp_path / "link.csv").is_symlink()
    assert ((tmp_path / "real.csv").read_text(), (tmp_path / "real.csv").stat().st_mode & 0o777) == (
        "n\n1\n",
        0o600,
    )


def test_a_closed_or_full_standard_error_harms_neither_rows_nor_the_exit_code(tmp_path):
    (tmp_path / "in.csv").write_text("a;b\n1;2\n")
    tablehaul("copy", "in.csv", "closed.csv", cwd=tmp_path, preexec_fn=lambda: os.close(2)).succeeded()
    with open("/dev/full", "w") as full:
        tablehaul("copy", "in.csv", "full.csv", cwd=tmp_path, stderr=full).succeeded()
    assert (tmp_path / "closed.csv").read_text() == (tmp_path / "full.csv").read_text() == "a,b\n1,2\n"


def test_a_lock_that_the_caller_holds_on_the_folder_is_no_obstacle(sqlite, tmp_path):
    fcntl.flock(os.open(tmp_path, os.O_RDONLY), fcntl.LOCK_EX)
    tablehaul("copy", sqlite, f"{tmp_path}/", "--query", numbers(1)).succeeded()
