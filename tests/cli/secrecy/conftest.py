import socket

import pytest

pytest.register_assert_rewrite("tests.cli.secrecy.watch")

from .watch import Watch  # noqa: E402


@pytest.fixture
def watch(tmp_path):
    return Watch(tmp_path)


@pytest.fixture(scope="module")
def closed():
    """A loopback port that is ours, and refuses connections."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]
