"""One call of the tuner: its progress bar, Ctrl-C and warnings."""

import contextlib
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from typing import Any

from .._binding import Json
from .._types import as_size
from . import library

BAR_WIDTH = 20


class TuningWarning(UserWarning):
    """A call runs untuned, or tuning met something that you should know."""


def warn(message: str) -> None:
    warnings.warn(message, TuningWarning, stacklevel=2)


def _setting(name: str, default: bool) -> bool:
    text = os.environ.get(name, "")
    if text not in ("", "0", "1"):
        raise ValueError(f"{name} is 0 or 1, not {text!r}")
    return text == "1" if text else default


def tuning_is_allowed() -> bool:
    return _setting("SEGOPS_TUNE", True)


def as_budget(budget: int | None) -> int:
    """0 leaves it to the space."""
    return 0 if budget is None else as_size("budget", budget, least=1)


def covers_budget(explanation: Json, budget: int) -> bool:
    """Whether the call has a winner of its own, from a search as long as this."""
    record = explanation["record"]
    return explanation["match"] == "shape" and not record["budget"] <= record["trials"] < budget


class Session:
    """A callback that meets an exception that is no candidate's puts it in `exception`."""

    def __init__(self, title: str) -> None:
        self.exception: BaseException | None = None
        self._title, self._line, self._is_interrupted = title, "", False
        self._notices: list[str] = []
        is_watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self._has_bar = _setting("SEGOPS_PROGRESS", is_watched)

    @property
    def is_stopping(self) -> bool:
        return self._is_interrupted or self.exception is not None

    def run(self, callbacks: library.Callbacks | None, **options: Any) -> Json:
        on_notice = library.OnNotice(lambda _, text: self._notices.append(text.decode()))
        own = library.Options(progress=library.OnProgress(self._tick), notice=on_notice, **options)
        try:
            with self._deferring_interrupts():
                result = library.tune(own, callbacks)
        except (library.TuningError, ValueError):
            if not self.exception:
                raise
        finally:
            self._draw("")
        if self.exception:
            raise self.exception
        self._tell(result)
        return result

    def _tell(self, result: Json) -> None:
        bucket = result["buckets"][0]
        if self._has_bar:
            print(f"{self._title}: {bucket['winner']}, {bucket['time_us']:.1f} us", file=sys.stderr)
        for notice in self._notices:
            warn(notice)
        wrong = [item for item in result["rejected"] if item["kind"] == "wrong result"]
        if wrong:
            warn(
                f"{self._title}: {len(wrong)} of the candidates gave a wrong result; with "
                f"{wrong[0]['params']}, {wrong[0]['reason']}"
            )

    def _draw(self, line: str) -> None:
        if self._has_bar and (line or self._line):
            end = "" if line else "\r"
            print(f"\r{line:{len(self._line)}}", end=end, file=sys.stderr, flush=True)
        self._line = line

    def _tick(self, _: int, pointer: Any) -> bool:
        progress = pointer.contents
        bar = "#" * round(progress.done * BAR_WIDTH)
        try:
            self._draw(
                f"{self._title} [{bar:{BAR_WIDTH}}] {progress.trials} trials, "
                f"{progress.seconds:.0f} s"
            )
        except BaseException as exception:
            self.exception = exception
        return self.is_stopping

    @contextlib.contextmanager
    def _deferring_interrupts(self) -> Iterator[None]:
        """The first Ctrl-C only stops the tuner, as ctypes could lose its exception."""
        handler = signal.getsignal(signal.SIGINT)
        if not callable(handler) or threading.current_thread() is not threading.main_thread():
            yield
            return

        def note(*_: Any) -> None:
            self._is_interrupted = True
            signal.signal(signal.SIGINT, handler)

        signal.signal(signal.SIGINT, note)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, handler)
            if self._is_interrupted and not self.exception:
                try:
                    handler(signal.SIGINT, None)
                except BaseException as exception:
                    self.exception = exception
