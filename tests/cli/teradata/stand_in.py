"""Stands in for fexp and tbuild. STAND_IN is a folder with its orders, and gets what it was given."""

import json
import os
import re
import signal
import sys
import time
from pathlib import Path

folder = Path(os.environ["STAND_IN"])
orders = json.loads((folder / "orders").read_text())
is_tpt = "-f" in sys.argv
script = (
    "".join(Path(sys.argv[sys.argv.index(flag) + 1]).read_text() for flag in ["-f", "-v"])
    if is_tpt
    else sys.stdin.read()
)
(folder / "given").write_text(
    json.dumps({"script": script, "visible": [sys.argv, dict(os.environ)], "pid": os.getpid()})
)
print(script, "=" * 200_000, flush=True)
if orders.get("opens", True):
    named = re.search(r"FileName = '(.+)'" if is_tpt else r"OUTFILE (\S+)", script)
    assert named
    data = (folder / "data").read_bytes()
    for piece in [data[:7], data[7:]]:
        with open(named[1], "ab") as fifo:
            fifo.write(piece)
time.sleep(orders.get("sleeps", 0))
if "rows" in orders:
    print(
        f"$EXPORT: Total Rows Exported:  {orders['rows']}"
        if is_tpt
        else f"**** 12:00:00 UTY8722 {orders['rows']} total records written to output file."
    )
print(orders.get("says", ""), flush=True)
if orders.get("code") == "killed":
    os.kill(os.getpid(), signal.SIGKILL)
sys.exit(orders.get("code", 0))
