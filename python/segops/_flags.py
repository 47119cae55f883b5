"""Bad values that kernels flag: which call met them, and who hears of it."""

import array
import atexit
import os
import sys
import threading
import warnings
from collections.abc import Callable
from functools import cache
from types import CodeType, FrameType
from typing import NamedTuple

from . import _native
from ._native import DataError

# SEGOPS_FLAG_*
_OUT_OF_RANGE, _UNSORTED = 1, 2
GRADIENT_OF = "the gradient of "


class _Site(NamedTuple):
    call: str
    place: str = ""
    code: CodeType | None = None  # held, so that no other code gets its id


_sites: list[_Site] = []
_lock = threading.Lock()


@cache
def _is_users(module: str | None) -> bool:
    """The code that PyTorch generates is in its package, or in no module."""
    return module is not None and module.partition(".")[0] not in ("segops", "torch")


def word_finder(call: str, *, on_host: bool = False) -> Callable[[], int]:
    """Makes a function that gives the status word for the line where the user made this call.

    The next call sees a word `on_host` without waiting for the GPU.
    """
    anywhere = len(_sites)
    _sites.append(_Site(call))
    known: dict[tuple[int, int] | None, int] = {}

    def add_site(frame: FrameType | None) -> int:
        _report_at_exit()
        with _lock:
            if frame is None:  # in autograd's thread
                return known.setdefault(None, anywhere)
            if len(_sites) == _native.MAX_SITES:
                return anywhere
            code = frame.f_code
            _sites.append(_Site(call, f" at {code.co_filename}:{frame.f_lineno}", code))
            return known.setdefault((id(code), frame.f_lasti), len(_sites) - 1)

    def find_word() -> int:
        frame: FrameType | None = sys._getframe(2)
        while frame and not _is_users(frame.f_globals.get("__name__")):
            frame = frame.f_back
        site = known.get(frame and (id(frame.f_code), frame.f_lasti))
        return 2 * (site or add_site(frame)) + on_host

    return find_word


def _describe(flags: int) -> str:
    if not flags & _UNSORTED:
        return "a value, id or offset was out of range, and was dropped or clamped"
    fault = "out of range and not sorted" if flags & _OUT_OF_RANGE else "not sorted"
    return f"offsets were {fault}, or a length was negative, so there is no result"


def _describe_sites(words: bytes) -> str:
    """A line for each site that has flags, but none for a gradient that repeats a forward call."""
    flagged = [(_sites[i], flags) for i, flags in enumerate(array.array("i", words)) if flags]
    repeated: dict[str, int] = {}
    for site, flags in flagged:
        repeated[GRADIENT_OF + site.call] = repeated.get(GRADIENT_OF + site.call, 0) | flags
    return "\n".join(
        f"in {site.call}{site.place}, {_describe(flags)}"
        for site, flags in flagged
        if flags & ~repeated.get(site.call, 0)
    )


def raise_own(flags: int) -> None:
    """Called by the extension, for a call that has waited for its own flags."""
    raise DataError(_describe(flags))


def raise_earlier(words: bytes) -> None:
    """Called by the extension, when it sees that an earlier call's offsets decreased."""
    if text := _describe_sites(words):  # else another thread has raised meanwhile
        raise DataError(f"earlier, {text}")


def check() -> None:
    """Waits for the GPUs in use, and raises DataError for what was flagged since the last check.

    It covers all threads, streams and replayed graphs, and names the calls. What no check has
    raised for is reported at exit.
    """
    if text := _describe_sites(_native.take_flags()):
        raise DataError(f"since the last segops.check(), {text}")


def _report(process: int) -> None:
    if os.getpid() != process:  # a forked child cannot use its parent's GPU
        return
    try:
        words = _native.take_flags()
    except _native.Error:  # the GPU has failed, which its other users report
        return
    text = _describe_sites(words)
    if any(flags & _UNSORTED for flags in array.array("i", words)):
        raise DataError(text)
    if text:
        advice = "Call segops.check(), or pass check=True, to catch this earlier."
        warnings.warn_explicit(f"{text}\n{advice}", RuntimeWarning, "segops", 0)


@cache
def _report_at_exit() -> None:
    atexit.register(_report, os.getpid())
    # A child of multiprocessing may end without running atexit's functions.
    if (util := sys.modules.get("multiprocessing.util")) is not None:
        util.Finalize(None, _report, (os.getpid(),), exitpriority=0)
