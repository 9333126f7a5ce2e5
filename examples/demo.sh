#!/usr/bin/env bash
# Exports a sample SQLite database to gzip parts with a manifest. Usage: demo.sh PROGRAM FOLDER
set -euo pipefail
program=$1
folder=$2

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

mkdir -p "$folder"
rm -f "$folder/shop.db"
python3 -c 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.stdin.read())' \
  "$folder/shop.db" <"$(dirname "$0")/shop.sql"

show "$program" copy "sqlite:$folder/shop.db" "$folder/orders/" --table orders --split-rows 40k --mode replace
show ls -l "$folder/orders/"
show cat "$folder/orders/_manifest.json"
parts=("$folder"/orders/part-*)
printf '\nThe first rows of %s:\n' "${parts[0]}"
gzip -dc "${parts[0]}" | sed -n 1,7p
