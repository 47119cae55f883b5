"""torch.ops.segops: each shipped call as a kernel, and as the shapes that tracing needs."""

from typing import Any

import torch

from .._calls import CALLS, Call
from .framework import TORCH
from .shapes import Tracer

library = torch.library.Library("segops", "DEF")
ops = torch.ops.segops


def define(schema: str, kernel: Any, fake: Any) -> None:
    name = schema.partition("(")[0]
    library.define(schema, tags=torch.Tag.pt2_compliant_tag)
    # For every device, so that a CPU tensor gets the extension's advice.
    library.impl(name, kernel, "CompositeExplicitAutograd")
    torch.library.register_fake(f"segops::{name}", fake, lib=library)


def _define_call(call: Call) -> None:
    # The dispatcher leaves out trailing arguments that have their default values.
    def kernel(*args: Any, check: bool = False) -> Any:
        return call.run(TORCH.checked if check else TORCH.plain, args + call.defaults[len(args) :])

    def fake(*args: Any, check: bool = False) -> Any:
        return call.body(Tracer(), *args, *call.defaults[len(args) :])

    define(f"{call.name}({call.arguments}, *, bool check=False) -> {call.result}", kernel, fake)


for _call in CALLS.values():
    _define_call(_call)
