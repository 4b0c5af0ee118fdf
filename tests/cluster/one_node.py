"""A real one-node SLURM cluster from Debian's packages, which are unpacked and not installed.

Its daemons are unprivileged (``nobody``, if the tests run as root), listen on loopback only, use no cgroups, and are
stopped by their process ids. Its two GPUs are placeholders.
"""

import getpass
import os
import platform
import pwd
import shlex
import socket
import subprocess
import time
from typing import NamedTuple

PACKAGES = [
    "munge",
    "libmunge2",
    "slurmctld",
    "slurmd",
    "slurm-client",
    "slurm-wlm-basic-plugins",
    "libhwloc15",
    "liblua5.1-0",
]
CLIENTS = ["sacct", "sacctmgr", "sbatch", "scancel", "scontrol", "sinfo", "squeue", "srun", "sshare"]
GPU = "a100-80gb"
USER = pwd.getpwnam("nobody" if os.geteuid() == 0 else getpass.getuser())
UNPRIVILEGED = {"user": USER.pw_uid, "group": USER.pw_gid, "extra_groups": []} if os.geteuid() == 0 else {}


class Job(NamedTuple):
    id: int
    state: str
    rule: str  # (null) for a job of icldyn check
    limit: str
    memory: str


def wait_for(condition, what, seconds=300, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(pause)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def hand_over(folder):
    subprocess.run(["chown", "-R", f"{USER.pw_uid}:{USER.pw_gid}", folder], check=True)


class Cluster:
    def __init__(self, folder):
        self.folder, self._daemons = folder, []
        self._usr, self._bin, self._var = folder / "debian/usr", folder / "bin", folder / "var"
        self._libraries = self._usr / f"lib/{platform.machine()}-linux-gnu"
        self.environment = {
            "USER": USER.pw_name,
            "HOME": str(folder),
            "PATH": f"{self._bin}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
        }
        # So that its jobs round as the tests' own processes do.
        self.environment |= {name: value for name, value in os.environ.items() if name.startswith("OPENBLAS_")}

    def spawn(self, *words, environment=None, **options):
        options = {"cwd": self.folder, "stdin": subprocess.DEVNULL, "text": True} | UNPRIVILEGED | options
        return subprocess.Popen(list(map(str, words)), env=self.environment | (environment or {}), **options)

    def ask(self, *words):
        return self.spawn(*words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).communicate(timeout=120)[0]

    def jobs(self, states="all"):
        listing = self.ask("squeue", "--noheader", "--sort=i", f"--states={states}", "--format=%i %T %k %l %m")
        rows = map(str.split, listing.splitlines())
        return [Job(int(number), state, rule.removeprefix("rule_"), *asked) for number, state, rule, *asked in rows]

    def describe(self, job_id):
        return self.ask("scontrol", "show", "job", job_id)

    def start(self):
        for folder in (self._bin, self._var / "spool", self._var / "state"):
            folder.mkdir(parents=True)
        self._unpack()
        self._configure()
        hand_over(self.folder)
        var = self._var
        self.ask("mungekey", "--create", f"--keyfile={var}/munge.key")
        files = [f"--{name}-file={var}/munge.{name}" for name in ("key", "pid", "log", "seed")]
        self._daemon("munged", "--foreground", f"--socket={var}/munge.socket", *files)
        wait_for((var / "munge.socket").exists, "munged", 30)
        self._daemon("slurmctld", "-D")
        self._daemon("slurmd", "-D", "-N", "node", "-d", self._usr / "sbin/slurmstepd")
        wait_for(lambda: self.ask("sinfo", "--noheader", "--format=%T").strip() == "idle", f"the node; see {var}", 60)

    def drain(self):
        if active := [job.id for job in self.jobs("PENDING,RUNNING")]:
            self.ask("scancel", *active)
        wait_for(lambda: not self.jobs("PENDING,RUNNING,COMPLETING"), "the queue to empty", 90)

    def stop(self):
        try:
            if len(self._daemons) == 3:
                self.drain()
        finally:
            for daemon in reversed(self._daemons):
                daemon.terminate()
                daemon.wait(60)

    def _daemon(self, name, *words):
        with (self._var / f"{name}.out").open("w") as log:
            self._daemons.append(self.spawn(name, *words, stdout=log, stderr=log))

    def _unpack(self):
        if os.geteuid() == 0:
            subprocess.run(["apt-get", "update", "-qq"], check=True)
        subprocess.run(["apt-get", "download", "-qq", *PACKAGES], cwd=self._var, check=True)
        for package in self._var.glob("*.deb"):
            subprocess.run(["dpkg", "--extract", package, self._usr.parent], check=True)
        for name in ("slurmctld", "slurmd", "slurmstepd"):  # under Debian's names the daemons ignore the GPU
            (self._usr / "sbin" / name).unlink(missing_ok=True)
            (self._usr / "sbin" / name).symlink_to(f"{name}-wlm")
        # Snakemake drops SLURM_CONF before it calls srun, so each program gets it from a wrapper.
        settings = [
            f"SLURM_CONF={self._var}/slurm.conf",
            f"LD_LIBRARY_PATH={self._libraries}:{self._libraries}/slurm-wlm",
        ]
        for place, names in (("bin", CLIENTS), ("sbin", ["slurmctld", "slurmd", "munged", "mungekey"])):
            for name in names:
                (self._bin / name).write_text(
                    f'#!/bin/sh\nexec env {shlex.join([*settings, str(self._usr / place / name)])} "$@"\n'
                )
                (self._bin / name).chmod(0o755)

    def _configure(self):
        host, var = platform.node().partition(".")[0], self._var
        hardware = f"Gres=gpu:{GPU}:2 Features=new"
        settings = {
            "ClusterName": "icldyn",
            "SlurmctldHost": f"{host}(127.0.0.1)",
            "SlurmctldPort": free_port(),
            "SlurmdPort": free_port(),
            "CommunicationParameters": "NoInAddrAny,NoCtldInAddrAny",
            "SlurmUser": USER.pw_name,
            "SlurmdUser": USER.pw_name,
            "AuthInfo": f"socket={var}/munge.socket",
            "PluginDir": self._libraries / "slurm-wlm",
            "StateSaveLocation": var / "state",
            "SlurmdSpoolDir": var / "spool",
            "SlurmctldPidFile": var / "slurmctld.pid",
            "SlurmdPidFile": var / "slurmd.pid",
            "ProctrackType": "proctrack/linuxproc",
            "TaskPlugin": "task/none",
            "MailProg": "/bin/true",
            "SelectType": "select/cons_tres",
            "SelectTypeParameters": "CR_Core_Memory",
            "SlurmdParameters": "config_overrides",
            "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
            "EnforcePartLimits": "ALL",
            "ReturnToService": 2,
            "KillWait": 10,
            "MinJobAge": 7200,
            "GresTypes": "gpu",
            "PreemptType": "preempt/partition_prio",
            "PreemptMode": "CANCEL",
            "NodeName": f"node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000 {hardware}",
        }
        partitions = ["main Default=YES MaxTime=60", "short MaxTime=11", "urgent PriorityTier=2 PreemptMode=OFF"]
        lines = [
            *settings.items(),
            *(("PartitionName", f"{partition} Nodes=node State=UP") for partition in partitions),
        ]
        (var / "slurm.conf").write_text("".join(f"{name}={value}\n" for name, value in lines))
        (var / "gres.conf").write_text("".join(f"Name=gpu Type={GPU} File=/dev/{name}\n" for name in ("null", "zero")))
