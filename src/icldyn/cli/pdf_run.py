"""``icldyn pdf``: the workflow's tasks for one series, run in this process, with the same records."""

from pathlib import Path
from typing import Any

from icldyn.config.load import load_config
from icldyn.running.direct import run_here
from icldyn.running.messages import say
from icldyn.stages.shared.stage import plan_study

COMMAND = "icldyn pdf"


def run_pdf(out: Path, data: dict[str, Any], checkpoint: dict[str, Any], device: str, **dynamics: Any) -> None:
    """``checkpoint`` and ``data`` are as in the configuration. With no ``id``, the checkpoint is the default one."""
    if checkpoint["id"] is None:
        default = load_config({}).dynamics.checkpoints[0]
        checkpoint = checkpoint | {"id": default.id, "revision": checkpoint["revision"] or default.revision}
    dynamics |= {"checkpoints": [checkpoint], "data": {"series": data}}
    settings = {"hardware": {"device": device}, "dynamics": dynamics | {"systems": []}, "ode": {"equations": []}}
    study = plan_study(load_config(settings), online=True, alone=out)
    say(*study.notices)
    run_here(study, list(study.plan.tasks.values()), {"command": COMMAND, **dynamics})
