"""What a run's jobs ask a cluster for. The jobs of one group are submitted as one, and take turns in it."""

from functools import cache
from typing import Any

from icldyn.cluster.resources import Request
from icldyn.planning.plan import Job
from icldyn.running.driver import Driver

MOST_MEMBERS = 100_000
TURN = "icldyn_turn"  # a resource, of which a submitted job has one


class Submission:
    def __init__(self, driver: Driver) -> None:
        self._driver, self._workflow = driver, driver.workflow
        self._members = cache(self._group_of)  # each resource is asked for by itself
        self._requests: dict[tuple[Job, ...], Request] = {}

    def _computes(self, job: Job) -> bool:
        return job in self._driver.plan.jobs and bool(self._driver.status.may_compute(self._driver.plan.jobs[job]))

    def group(self, job: Job) -> str | None:
        """One that only links files joins none, so that it holds no GPU."""
        if not (job.group and self._computes(job)):
            return None
        settings = self._workflow.group_settings
        settings.group_components = {job.group: MOST_MEMBERS, **settings.group_components}
        return job.group

    @property
    def _running(self) -> dict[Job, Any]:
        """Ours, with Snakemake's."""
        return {ours: job for job in self._workflow.dag.needrun_jobs() if (ours := self._driver.job_of(job))}

    def keep_linking_local(self) -> None:
        """A rule that computes nothing in this run need not wait in a queue. After a checkpoint, any might compute."""
        if any(rule.is_checkpoint for rule in self._workflow.rules):
            return
        computing = {job.rule for ours, job in self._running.items() if self._computes(ours)}
        for rule in {job.rule for job in self._running.values()} - computing:
            rule.group = None
            self._workflow.localrules(rule.name)

    def resources(self, job: Job, rule: str, attempt: int) -> dict[str, Any]:
        """Snakemake adds up a group's times, so its first member asks for all of it."""
        driver, name = self._driver, self.group(job) or job
        if not self._workflow.scheduler:  # it asks again as it is about to submit
            return {}
        members = self._members(job)
        if members not in self._requests:
            computed = [driver.status.may_compute(driver.plan.jobs[each]) for each in members]
            self._requests[members] = driver.estimator().request(computed, driver.outdir, driver.asked.slurm)
        # Snakemake counts every failure against the retries. Count only those since the job last got further.
        request, retried = self._requests[members], self._workflow.get_rule(rule)
        allowed = request.last_attempt_after_progress(attempt) - 1 + self._workflow.execution_settings.retries
        retried.restart_times = max(retried.restart_times, allowed)
        asked = request.resources(attempt) | self._set_by_the_profile(name, attempt)
        return asked if job == members[0] else asked | {"runtime": None}

    def _group_of(self, job: Job) -> tuple[Job, ...]:
        """As Snakemake is about to submit it."""
        if not self.group(job):
            return (job,)
        return tuple(sorted(each for each in self._running if each.group == job.group and self.group(each)))

    def _set_by_the_profile(self, group: Job | str, attempt: int) -> dict[str, Any]:
        """``set-resources`` for a name such as extract_mine, which is a whole group's."""
        overrides = self._workflow.resource_settings.overwrite_resources
        for rule in self._workflow.rules:
            if getattr(rule.params.get("target"), "group", None) == group:
                values = rule.expand_resources({}, [], attempt) if rule.name in overrides else {}
                return {name: values[name] for name in overrides.get(rule.name, ())}
        return {}
