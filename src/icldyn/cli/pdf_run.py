"""``icldyn pdf``: the workflow's tasks for one series, run in this process, with the same records."""

from pathlib import Path
from typing import Any

from icldyn.analysis.catalogue import catalogue
from icldyn.analysis.product import UserSeriesNeeds
from icldyn.config.load import load_config
from icldyn.planning.checkpoints import Checkpoints
from icldyn.planning.forecasters import Forecasters
from icldyn.planning.job import Orders, run_tasks
from icldyn.planning.launch import check_local_device, launch, refuse_overwrites, say
from icldyn.planning.plan import Plan
from icldyn.planning.products import of_user_series, plan_product
from icldyn.planning.status import Status
from icldyn.planning.user_series import UserSeriesPlanner
from icldyn.store.lock import locked
from icldyn.store.memo import Memo

COMMAND = "icldyn pdf"


def run_pdf(out: Path, data: dict[str, Any], checkpoint: dict[str, Any], device: str, **dynamics: Any) -> None:
    """``checkpoint`` and ``data`` are as in the configuration. With no ``id``, the checkpoint is the default one."""
    if checkpoint["id"] is None:
        default = load_config({}).dynamics.checkpoints[0]
        checkpoint = checkpoint | {"id": default.id, "revision": checkpoint["revision"] or default.revision}
    dynamics |= {"checkpoints": [checkpoint], "data": {"series": data}}
    config, plan = load_config({"hardware": {"device": device}, "dynamics": dynamics | {"systems": []}}), Plan()
    checkpoints = Checkpoints(config, Memo(out, in_results=True), online=True)
    forecasters = Forecasters(config, checkpoints)
    planner = UserSeriesPlanner(plan, config, checkpoints, forecasters, alone=True)
    (run,) = planner.runs()
    say(*planner.notices)
    for name, (_, product) in catalogue().items():
        if isinstance(product.needs, UserSeriesNeeds) and (run.labels_ahead or not product.needs.ahead):
            plan_product(plan, config, name, of_user_series(name, run, forecasters.looks), name)
    with locked(out):
        status, tasks = Status(plan, out), list(plan.tasks.values())
        manifest = {"config": {"command": COMMAND, **dynamics}, "runs": []}
        refuse_overwrites(status, status.pending(tasks), manifest)
        say(*status.other_versions(tasks))
        launch(status, tasks, manifest, check_local_device)
        run_tasks(Orders(out, status.pending(tasks), []))
