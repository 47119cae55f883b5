"""Reports at exit the flags that nobody asked about. The first call that can flag imports it."""

import atexit
import os
import sys
import warnings

from . import _native

_PROCESS = os.getpid()


def _report() -> None:
    if os.getpid() != _PROCESS:  # a forked child cannot use its parent's GPU
        return
    try:
        text, offsets_decreased = _native.take_flags()
    except _native.Error:  # the GPU has failed, which its other users report
        return
    if offsets_decreased:
        raise _native.DataError(text)
    if text:
        advice = "Call segops.check(), or pass check=True, to catch this earlier."
        warnings.warn_explicit(f"{text}\n{advice}", RuntimeWarning, "segops", 0)


atexit.register(_report)
# A child of multiprocessing may end without running atexit's functions.
if (_util := sys.modules.get("multiprocessing.util")) is not None:
    _util.Finalize(None, _report, exitpriority=0)
