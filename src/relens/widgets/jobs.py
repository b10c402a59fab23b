"""Work off the GUI thread, with progress and cancelling."""

import threading
import time
from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QObject, Signal

from ..core.progress import Cancelled, Progress

Work = Callable[[Progress], Any]


class Job(QObject):
    """Its signals arrive on the GUI thread. `ended` always comes, with `result`, `error` or `cancelled` set."""

    progressed = Signal(float)
    showed = Signal(str, object)
    ended = Signal()

    def __init__(self, work: Work) -> None:
        super().__init__()
        self.result: Any = None
        self.error: Exception | None = None
        self.cancelled = False
        self._reported = 0.0
        self._thread = threading.Thread(target=self._run, args=(work,), name="relens")

    def start(self) -> None:
        self._thread.start()

    def cancel(self) -> None:
        self.cancelled = True

    def _run(self, work: Work) -> None:
        try:
            self.result = work(Progress(self._report, self.showed.emit))
        except Cancelled:
            self.cancelled = True
        except Exception as error:
            self.error = error
        if threading.main_thread().is_alive():
            self.ended.emit()

    def _report(self, fraction: float) -> None:
        if self.cancelled or not threading.main_thread().is_alive():
            raise Cancelled
        if time.monotonic() - self._reported > 0.05:
            self._reported = time.monotonic()
            self.progressed.emit(fraction)
