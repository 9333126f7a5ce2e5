import os
import subprocess
from pathlib import Path

import pytest

from tests.cli.conftest import bucket, certificate, minio, postgres  # noqa: F401

pytest.register_assert_rewrite("tests.package.installed")

from .installed import Installed, archive  # noqa: E402


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Where TABLEHAUL_PREFIX says, or else the tarball, unpacked under an awkward name."""
    if given := os.environ.get("TABLEHAUL_PREFIX"):
        return Path(given)
    folder = tmp_path_factory.mktemp("un packed é")
    subprocess.run(["tar", "-xf", archive("*.tar.gz"), "-C", folder], check=True)
    (top,) = folder.iterdir()
    return top


@pytest.fixture
def installed(prefix, tmp_path):
    return Installed(prefix / "bin/tablehaul", tmp_path)
