"""``icldyn pdf``: the workflow's tasks for one series, run in this process, with plain names and the same records."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from icldyn.analysis.catalogue import catalogue
from icldyn.config.load import load_config
from icldyn.errors import InputError
from icldyn.planning.checkpoints import Checkpoints
from icldyn.planning.job import run_tasks
from icldyn.planning.plan import JOBS, Plan
from icldyn.planning.products import of_forecasts, plan_product
from icldyn.planning.user_series import PATHS, UserSeriesPlanner
from icldyn.store import lock
from icldyn.store.records import MANIFEST, read_sealed

COMMAND = "icldyn pdf"


class Standalone:
    """``checkpoint`` and ``data`` are as in the configuration. With no ``id``, the checkpoint is the default one."""

    def __init__(
        self, out: Path, data: dict[str, Any], checkpoint: dict[str, Any], device: str, **dynamics: Any
    ) -> None:
        default = load_config({}).dynamics.checkpoints[0]
        if checkpoint["id"] is None:
            checkpoint = checkpoint | {"id": default.id, "revision": checkpoint["revision"] or default.revision}
        dynamics |= {"checkpoints": [checkpoint], "data": {"series": data}}
        config = load_config({"hardware": {"device": device}, "dynamics": dynamics})
        self._out, self._plan, self._settings = out, Plan(), {"command": COMMAND, **dynamics}
        checkpoints = Checkpoints(config, out / JOBS / "memo", online=False)
        planner = UserSeriesPlanner(self._plan, config, checkpoints, {kind: f"{kind}.h5" for kind in PATHS})
        (self.forecasts,), self.notices = planner.forecasts(), planner.notices
        for name, (_, product) in catalogue().items():
            if product.study == "data":
                plan_product(self._plan, config, name, of_forecasts(name, self.forecasts), name)
        self._protect(Path(data["file"]))

    def _protect(self, source: Path) -> None:
        """Nothing is overwritten but what this command wrote."""
        outputs = [self._out / name for task in self._plan.tasks.values() for name in task.outputs]
        ours = False
        with suppress(InputError, OSError):
            ours = read_sealed(self._out, MANIFEST)["config"].get("command") == COMMAND
        for path in (*outputs, self._out / MANIFEST):
            if path.exists() and (not ours or path.samefile(source)):
                raise InputError(f"{path} would be overwritten; choose another folder for --out")

    def run(self) -> None:
        from icldyn.planning.preflight import preflight  # needs torch

        tasks, held = list(self._plan.tasks.values()), lock.acquire(self._out)
        try:
            preflight([task for task in tasks if "checkpoint" in task.params], self._out, local=True)
            self._plan.write_manifest(self._out, self._settings, self._plan.batches.values())
            run_tasks(tasks, self._out)
        finally:
            held.unlink()
