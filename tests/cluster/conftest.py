import json
import shutil
import sys
import sysconfig
import tempfile
from functools import partial
from pathlib import Path

import pytest
from one_node import Cluster, hand_over
from support import bare_environment, config_file, copy_checkout, save_tiny_model


class Account:
    """A user of the cluster, with a checkout and a Python that the compute node can read."""

    def __init__(self, cluster):
        self.cluster, self.home, self._runs = cluster, copy_checkout(cluster.folder / "home"), []
        self._last_job = 0
        save_tiny_model(self.home / "tiny")
        packages = Path(sysconfig.get_path("purelib"))
        if cluster.spawn("test", "-r", packages / "numpy/__init__.py").wait():
            packages = shutil.copytree(packages, self.home / "packages")
        version = f"python{sys.version_info.major}.{sys.version_info.minor}"
        base = (
            sys._base_executable
            if cluster.spawn("test", "-x", sys._base_executable).wait() == 0
            else f"/usr/bin/{version}"
        )
        bare_environment(self.home / "venv", base, f"{self.home / 'src'}\n{packages}")
        self.new_environment = partial(bare_environment, python=base, packages=packages)
        hand_over(self.home)

    def site(self, **settings):
        """The environment that names a site's file with these settings."""
        path = self.home / f"site-{len(self._runs)}.yaml"
        path.write_text(json.dumps({"cpus": 1} | settings))
        return {"ICLDYN_SITE": str(path)}

    def start(self, config, *words, program=None, **environment):
        """``snakemake WORDS`` from the checkout's root, or ``program WORDS`` beside the results, with no network."""
        log = Path(config["outdir"]).with_suffix(f".{len(self._runs)}.log")
        with log.open("w") as stream:
            start = [program] if program else [self.home / "venv/bin/python", "-m", "snakemake"]
            words = [*start, *words, "--configfile", config_file(config)]
            words = ["env", "--default-signal=INT", *words]  # a shell's background jobs ignore Ctrl-C
            environment |= {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(self.home / "hub"), "OMP_WAIT_POLICY": "PASSIVE"}
            run = self.cluster.spawn(
                *words,
                cwd=log.parent if program else self.home,
                environment=environment,
                stdout=stream,
                stderr=stream,
                start_new_session=True,
            )
        run.said = log.read_text
        self._runs.append(run)
        return run

    def finish(self, run):
        assert run.wait(1800) == 0, run.said()[-6000:]
        return run.said()

    def fail(self, run):
        assert run.wait(600) == 1, run.said()[-6000:]
        return run.said()

    def jobs(self, rule="", states="all"):
        """This test's jobs, of the rules whose names begin so."""
        jobs = self.cluster.jobs(states)
        return [job for job in jobs if job.id > self._last_job and job.rule.startswith(rule)]

    def clean_up(self):
        for run in self._runs:
            run.kill()
            run.wait()
        self.cluster.drain()
        self._last_job = max((job.id for job in self.cluster.jobs()), default=0)


@pytest.fixture(scope="session")
def _account():
    if not shutil.which("apt-get"):
        pytest.skip("the test cluster is made from Debian's packages")
    with tempfile.TemporaryDirectory(prefix="icldyn-", dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        cluster = Cluster(Path(folder))
        try:
            cluster.start()
            yield Account(cluster)
        finally:
            cluster.stop()


@pytest.fixture
def account(_account):
    yield _account
    _account.clean_up()
