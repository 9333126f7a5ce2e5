#!/usr/bin/env bash
# Installs the last commit from a clone, deletes the clone, and tests what is left. It compiles everything.
set -euo pipefail
cd "$(dirname "$0")/../.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

git clone --quiet "file://$PWD" "$scratch/clone"
# As a user would run it: without this checkout's tools, or the settings of the make that runs this.
env -u MAKEFLAGS PATH="$(tr : '\n' <<<"$PATH" | grep -vF "$PWD/.env" | paste -sd :)" \
  make -C "$scratch/clone" install PREFIX="$scratch/installed here"
rm -rf "$scratch/clone"

TABLEHAUL_PREFIX="$scratch/installed here" TABLEHAUL_BUILT_IN="$scratch/clone" \
  python -m pytest -q tests/package/test_installed.py tests/package/test_reference.py
