"""Running a study's tasks in this process, with no Snakemake and the same records."""

from icldyn.planning.study import Study
from icldyn.running import preparation
from icldyn.running.job import run_tasks
from icldyn.running.messages import say
from icldyn.running.status import Status
from icldyn.store.lock import locked
from icldyn.store.task import Task


def run_here(study: Study, tasks: list[Task], command: dict[str, object] | None = None) -> list[Task]:
    """Returns those that had to be computed. ``command`` stands for the configuration in the manifest."""
    with locked(outdir := study.outdir):
        status, manifest = Status(study.plan, outdir), study.manifest(tasks) | ({"config": command} if command else {})
        pending = status.pending(tasks)
        status.refuse_overwrites(pending, manifest["config"].get("command"))
        say(*status.other_versions(tasks))
        preparation.check_device(outdir, models := status.running_models(pending))
        for first, *_ in preparation.by_model(models).values():
            preparation.fetch_weights(outdir, [first, *preparation.one_of_each_model(study.plan.tasks.values())])
        status.shelve_model_work()
        preparation.start(outdir, pending, manifest)
        run_tasks(outdir, pending)
    return status.to_compute(tasks)
