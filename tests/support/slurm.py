"""A real Slurm of one node, on loopback, with a key and folders of its own."""

import contextlib
import getpass
import os
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .servers import clean_environment, free_port, running


@contextlib.contextmanager
def slurm() -> Iterator[dict[str, str]]:
    """Yields the variables that its commands need."""
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder, host = Path(name), socket.gethostname().partition(".")[0]
        folder.chmod(0o755)
        (folder / "key").write_bytes(os.urandom(128))
        (folder / "key").chmod(0o400)
        settings = f"""ClusterName=test SlurmctldHost={host}(127.0.0.1) SlurmctldPort={free_port()} SlurmdPort={free_port()}
            SlurmUser={getpass.getuser()} SlurmdUser={getpass.getuser()} AuthInfo=socket={folder}/munge
            CommunicationParameters=NoInAddrAny,NoCtldInAddrAny ProctrackType=proctrack/linuxproc TaskPlugin=task/none
            SelectType=select/cons_tres SelectTypeParameters=CR_CPU SlurmdParameters=config_overrides MpiDefault=none
            StateSaveLocation={folder} SlurmdSpoolDir={folder} SlurmctldPidFile={folder}/1.pid SlurmdPidFile={folder}/2.pid
            SchedulerParameters=batch_sched_delay=0,sched_interval=1 MailProg=/bin/true""".split()
        settings += [f"NodeName={host} NodeAddr=127.0.0.1 CPUs=4", "PartitionName=all Nodes=ALL Default=YES"]
        (folder / "slurm.conf").write_text("\n".join(settings) + "\n")
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        own = {"SLURM_CONF": str(folder / "slurm.conf")}
        env = clean_environment() | own

        def says(command: str, word: bytes) -> bool:
            return word in subprocess.run(command.split(), env=env, capture_output=True).stdout

        files = [f"--{kind}-file={folder}/{kind}" for kind in ["key", "pid", "seed"]]
        stack.enter_context(
            running(["munged", "-F", f"--socket={folder}/munge", *files], env, (folder / "munge").exists)
        )
        stack.enter_context(running(["slurmctld", "-D", "-c"], env, lambda: says("scontrol ping", b"UP")))
        stack.enter_context(running(["slurmd", "-D"], env, lambda: says("sinfo", b"idle")))
        yield own
