"""Compiles on all cores, in forked processes that fill Triton's cache on the disk.

Much of a compile holds Python's lock, so threads would slow each other and the timing down.
"""

import contextlib
import gc
import os
import signal
import time
import warnings
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing import connection
from types import SimpleNamespace
from typing import NoReturn

from triton.errors import TritonError
from triton.runtime import driver

from .._tune.choices import Row
from .._tune.trials import CompileFailure

DEADLINE_SECONDS, POLL_SECONDS = 120, 0.002


@dataclass
class _Worker:
    process: int
    pipe: connection.Connection
    row: Row | None = None
    started: float = 0


def _serve(pipe: connection.Connection, compile_row: Callable[[Row], object]) -> None:
    while True:
        row, failure = pipe.recv(), ""
        try:
            compile_row(row)
        except TritonError as error:
            failure = f"{type(error).__name__}: {error}"
        except Exception:  # perhaps for want of the GPU, so the program's own process tries it
            pass
        pipe.send(failure)


class Compilers:
    def __init__(self, compile_row: Callable[[Row], object]) -> None:
        self._compile_row = compile_row
        self._workers: list[_Worker] = []
        self._queue: deque[Row] = deque()
        self._failures: dict[Row, str | None] = {}  # None until it ends; empty if it compiled
        self._advanced = 0.0
        self._cores = len(os.sched_getaffinity(0))

    def is_pending(self, row: Row) -> bool:
        """The first call starts it."""
        if row not in self._failures:
            self._failures[row] = None
            self._queue.append(row)
            self._advance(0)
        elif time.monotonic() - self._advanced > POLL_SECONDS:
            self._advance(0)
        return self._failures[row] is None

    def wait(self, row: Row) -> None:
        """Returns at once for one that was not started."""
        if row in self._queue:
            self._queue.remove(row)
            self._queue.appendleft(row)
        while self._failures.get(row, "") is None:
            self._advance(0.1)
        if self._failures.get(row):
            raise CompileFailure(self._failures[row])

    def close(self) -> None:
        while self._workers:
            self._end(self._workers[-1], "")

    def _advance(self, timeout: float) -> None:
        busy = [worker for worker in self._workers if worker.row is not None]
        ready = connection.wait([worker.pipe for worker in busy], timeout) if busy else []
        for worker in busy:
            if worker.pipe in ready:
                self._collect(worker)
            elif time.monotonic() - worker.started > DEADLINE_SECONDS:
                self._end(worker, f"still compiling after {DEADLINE_SECONDS} s")
        self._advanced = time.monotonic()
        idle = [worker for worker in self._workers if worker.row is None]
        while self._queue and (idle or len(self._workers) < self._cores):
            try:
                worker = idle.pop() if idle else self._fork()
            except OSError:  # no room for a process, so the program's own compiles it
                self._failures[self._queue.popleft()] = ""
                continue
            worker.row, worker.started = self._queue.popleft(), time.monotonic()
            with contextlib.suppress(OSError):  # its end is noticed above
                worker.pipe.send(worker.row)

    def _collect(self, worker: _Worker) -> None:
        assert worker.row is not None
        try:
            self._failures[worker.row], worker.row = worker.pipe.recv(), None
        except (EOFError, OSError):
            self._end(worker, "the compiler crashed")

    def _end(self, worker: _Worker, failure: str) -> None:
        self._workers.remove(worker)
        if worker.row is not None:
            self._failures[worker.row] = failure
        worker.pipe.close()
        with contextlib.suppress(ProcessLookupError, ChildProcessError):
            os.killpg(worker.process, signal.SIGKILL)
            os.waitpid(worker.process, 0)

    def _fork(self) -> _Worker:
        ours, theirs = connection.Pipe()
        device, target = driver.active.get_current_device(), driver.active.get_current_target()
        without_gpu = SimpleNamespace(
            get_current_device=lambda: device,
            get_current_stream=lambda device: 0,
            get_current_target=lambda: target,
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # of a fork beside other threads
            process = os.fork()
        if process == 0:
            ours.close()
            self._become_worker(theirs, without_gpu)
        theirs.close()
        with contextlib.suppress(ProcessLookupError):
            os.setpgid(process, process)  # so that ptxas ends with it, and Ctrl-C reaches neither
        self._workers.append(_Worker(process, ours))
        return self._workers[-1]

    def _become_worker(self, pipe: connection.Connection, without_gpu: object) -> NoReturn:
        try:
            gc.freeze()  # the program's objects may own GPU memory
            for worker in self._workers:
                worker.pipe.close()
            driver.set_active(without_gpu)
            _serve(pipe, self._compile_row)
        finally:
            os._exit(0)
