"""Progress of long work, as lines that read as well in a log file as on a terminal."""

import logging
import time

log = logging.getLogger(__name__)


class Progress:
    """A progress log: call it with the amount done so far. It logs at most one line in ``interval`` seconds.

    The time left is estimated from the pace since the first call, so a slow start, such as loading a model, does not
    count.
    """

    def __init__(self, label: str, total: int, unit: str, interval: float = 20) -> None:
        self._label = label
        self._total = total
        self._unit = unit
        self._interval = interval
        self._first_call: tuple[float, int] | None = None  # its time, and the amount done by then
        self._last_logged = time.monotonic()

    def __call__(self, done: int, detail: str = "") -> None:
        now = time.monotonic()
        if self._first_call is None:
            self._first_call = (now, done)
        start_time, done_at_start = self._first_call
        if now - self._last_logged < self._interval or done == done_at_start:
            return
        self._last_logged = now
        seconds_per_unit = (now - start_time) / (done - done_at_start)
        minutes_left = seconds_per_unit * (self._total - done) / 60
        log.info(
            "%s: %d/%d %s%s, about %.1f min left", self._label, done, self._total, self._unit, detail, minutes_left
        )
