"""What a task of a forecaster costs."""

from icldyn.stages.shared.stage import Cost, Machine
from icldyn.store.task import Task

TIME_SERIES_SECONDS = 0.3  # a state, for Chronos-2 on one slow core


def forecaster_cost(task: Task, machine: Machine) -> Cost:
    states = task.options.get("states", 0)
    if "fetched" in task.options:
        return Cost(TIME_SERIES_SECONDS * states, TIME_SERIES_SECONDS * states / 20, 60, 5000, 4, 400 * states)
    slow = "file" in task.options or task.options.get("name") == "authors_network"
    starts = task.params.get("forecaster", {}).get("settings", {}).get("starts", 1)
    return Cost((120 * starts if slow else 15) * max(1, states / 1000) ** 2, start_up=5, disk_bytes=400 * states)
