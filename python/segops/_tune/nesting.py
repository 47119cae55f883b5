"""A function that is being tuned may call a kernel that needs tuning itself.

One is tuned at a time. So the outer one stops, the inner one is tuned, and the outer one goes on.
"""

import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from .library import TuningError

Result = TypeVar("Result")
MOST_INNER_KEYS = 256

_thread = threading.local()


class _InnerFirst(BaseException):
    """Carries the inner call's choosing."""


def outside_dynamo(function: Callable[..., Result]) -> Callable[..., Result]:
    """torch.compile must not trace the tuner. It is slow to import, and brings this module."""
    if "torch.fx.experimental.symbolic_shapes" in sys.modules:
        return sys.modules["torch"].compiler.disable(function)
    return function


def choose_for_key(choose: Callable[..., Result], *args: Any) -> Result:
    """`choose` must remember what it finds."""
    if getattr(_thread, "is_tuning", False):
        raise _InnerFirst(partial(choose, *args))
    return outside_dynamo(choose)(*args)


def tune_in_turn(tune: Callable[[], None]) -> None:
    for _ in range(MOST_INNER_KEYS):
        _thread.is_tuning = True
        try:
            return tune()
        except _InnerFirst as stopped:
            choose_inner = stopped.args[0]
        finally:
            _thread.is_tuning = False
        choose_inner()
    raise TuningError(f"the function makes tuned calls with over {MOST_INNER_KEYS} new keys")
