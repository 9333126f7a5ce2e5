"""Runs a command with MinIO started and named in its environment."""

import subprocess
import sys

from .servers import clean_environment, minio

if __name__ == "__main__":
    with minio() as store:
        env = clean_environment() | store.env | {"TABLEHAUL_TEST_BUCKET": store.new_bucket()}
        sys.exit(subprocess.run(sys.argv[1:], env=env).returncode)
