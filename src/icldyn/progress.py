"""Progress of long work, as lines that read as well in a log file as on a terminal."""

import logging
import time

log = logging.getLogger(__name__)


class Progress:
    """Call it with the amount done so far; it speaks at most once in ``interval`` seconds."""

    def __init__(self, label: str, total: int, unit: str, interval: float = 20) -> None:
        self._label, self._total, self._unit, self._interval = label, total, unit, interval
        self._first: tuple[float, int] | None = None
        self._last = time.monotonic()

    def __call__(self, done: int, detail: str = "") -> None:
        now = time.monotonic()
        self._first = self._first or (now, done)
        if now - self._last < self._interval or done == self._first[1]:
            return
        self._last = now
        left = (now - self._first[0]) / (done - self._first[1]) * (self._total - done)
        log.info("%s: %d/%d %s%s, about %.1f min left", self._label, done, self._total, self._unit, detail, left / 60)
