"""Merging the manifests of an export of AWS SCT's."""

import json
import shlex

from tests.support import sct, servers
from tests.support.program import PROGRAM, ROOT
from tests.support.reading import write_files

from .measure import Run, compare, peak_memory_of, run_once
from .results import Figure

UNITS_IN_TASK, CHUNKS, TABLES, SAMPLE = 10, 8, 10, 20
AWS = ROOT / ".env/apart/bin/aws"


def merge_manifests(run: Run) -> None:
    tasks = max(run.rows // 200 // UNITS_IN_TASK, SAMPLE // UNITS_IN_TASK)
    manifests = tasks * UNITS_IN_TASK
    with servers.minio(parent=str(run.folder)) as minio:
        bucket, env = minio.new_bucket(), servers.clean_environment() | minio.env
        source, s5cmd = f"s3://{bucket}/april/", f"s5cmd --log error --endpoint-url {minio.endpoint}"
        for number in range(tasks):
            units = [
                [b"%d|%d|%d|%d\n" % (run.seed, number, unit, n) for n in range(CHUNKS)]
                for unit in range(UNITS_IN_TASK)
            ]
            write_files(run.folder / "april", sct.task(source, f"dw.table{number % TABLES}", units, number))
        run_once(f"{s5cmd} --numworkers 16 cp {run.folder}/april/ {source}", env)
        run.remove("april")

        arguments = ["manifest", source, f"s3://{bucket}/merged/", "--quiet"]
        commands = {
            "ours": shlex.join([str(PROGRAM), *arguments]),
            "peer": f"{s5cmd} cp '{source}*/unit.manifest' {run.folder}/peer/",
        }

        def reset(name: str) -> None:
            run.remove(name)
            for key in minio.objects(bucket, "merged/") if name == "ours" else []:
                minio.client.delete_object(Bucket=bucket, Key=f"merged/{key}")

        cost = compare(commands, env, 1, reset)
        merged = [
            json.loads(data)
            for name, data in minio.objects(bucket, "merged/").items()
            if name.endswith(".manifest")
        ]
        assert sum(len(table["entries"]) for table in merged) == CHUNKS * manifests
        assert len(list((run.folder / "peer").rglob("unit.manifest"))) == manifests

        # The script lists once, and then starts the AWS CLI for each manifest.
        listing = run_once(f"{AWS} s3 ls --recursive {source} | grep unit.manifest > {run.folder}/keys", env)
        fetch = f"{AWS} s3 cp s3://{bucket}/$key - < /dev/null"
        sample = run_once(
            f"head -{SAMPLE} {run.folder}/keys | while read _ _ _ key; do {fetch}; done | jq -s '{{entries: map(.entries[])}}'",
            env,
        )
        route, ours = f"Merging {manifests:,} manifests", cost["ours"].wall
        script = listing.wall + sample.wall * manifests / SAMPLE
        run.record_ratio(f"{route} beside aws-cli and jq, as timed on {SAMPLE}", ours, script, 50)
        ratio = ours / cost["peer"].wall
        name = f"{route}: time beside s5cmd, which only lists and downloads them"
        run.record(Figure(name, f"{ratio:.2f}×", "at most 1.5×", ratio <= 1.5))
        run.record_memory(f"Memory, {route.lower()}", peak_memory_of(arguments, minio.env), 256)


BENCHMARKS = [merge_manifests]
