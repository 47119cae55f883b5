"""torch.use_deterministic_algorithms(), for the calls that cannot promise the same bits."""

import warnings

import torch

from .._native import Error


def refuse_if_deterministic(what: str, remedy: str) -> None:
    if not torch.are_deterministic_algorithms_enabled():
        return
    text = (
        f"{what} does not have a deterministic implementation, but "
        f"torch.use_deterministic_algorithms(True) is set: {remedy}"
    )
    if not torch.is_deterministic_algorithms_warn_only_enabled():
        raise Error(text)
    warnings.warn(text, stacklevel=2)
