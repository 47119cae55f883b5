"""What the body of a shipped call works with."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from . import _native

if TYPE_CHECKING:
    from ._frameworks import Framework


class Runner:
    """Launches on one library's arrays. Subclasses explain or trace a call instead.

    Attributes:
        launch: (binding, *arguments, **named) queues an op. It returns the outputs that it
            allocated: one as it is, any other number as a tuple.
        read: the same, but it waits, and returns the bytes of the op's only output.
        join: (arrays, dim) reads arrays that are to be joined. It returns None if they differ in
            type; else the `list` argument, the joined shape, the bytes of the widest unit that can
            be copied, the rows, the units in a row, and whether all arrays have as many.
    """

    def __init__(self, framework: "Framework", mode: int) -> None:
        self.framework, self.shape = framework, framework.shape
        self.launch: Callable[..., Any] = partial(_native.launch, framework.native, mode)
        self.read: Callable[..., bytes] = partial(_native.launch, framework.native, _native.READ)
        self.join: Callable[..., Any] = partial(_native.join, framework.native)

    def size_from_data(self, find: Callable[..., int], *args: Any) -> int:
        """A size that only the GPU knows: find(self, *args)."""
        return find(self, *args)

    def checking(self) -> "Runner":
        """A runner whose launches wait, and raise for their own bad data."""
        return self.framework.checked
