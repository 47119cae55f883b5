"""Three functions of libtorch that the extension may call directly.

DLPack does not say whether a tensor is lazily negated or conjugated, or requires a gradient. Asking
through Python takes twice as long as the rest of `cat`, so where these functions exist and give the
right answers on samples, they are used instead.
"""

import ctypes
from pathlib import Path

import torch

from .._frameworks import Shortcuts

# A mangled name holds the function's parameter types, so a changed function is not found.
_IS_NEG = "_ZN2at6native6is_negERKNS_6TensorE"
_IS_CONJ = "_ZN2at6native7is_conjERKNS_6TensorE"
_REQUIRES_GRAD = "_ZNK3c1010TensorImpl13requires_gradEv"
_OFFSET = object.__basicsize__  # of the at::Tensor in a Python object
_Predicate = ctypes.PYFUNCTYPE(ctypes.c_bool, ctypes.c_void_p)


def _agrees(shortcuts: Shortcuts, x: torch.Tensor) -> bool:
    tensor = id(x) + shortcuts.offset
    return (
        ctypes.c_void_p.from_address(tensor).value == x._cdata
        and _Predicate(shortcuts.is_neg)(tensor) == x.is_neg()
        and _Predicate(shortcuts.is_conj)(tensor) == x.is_conj()
        and _Predicate(shortcuts.requires_grad)(x._cdata) == x.requires_grad
    )


def find_shortcuts() -> Shortcuts | None:
    try:
        libtorch = ctypes.CDLL(str(Path(torch.__file__).with_name("lib") / "libtorch_cpu.so"))
        functions = (libtorch[name] for name in (_IS_NEG, _IS_CONJ, _REQUIRES_GRAD))
        found = Shortcuts(_OFFSET, *(ctypes.cast(f, ctypes.c_void_p).value or 0 for f in functions))
        z = torch.empty(1, dtype=torch.complex64, device="cpu")
        samples = z, z.conj(), z.conj().imag, z.detach().requires_grad_()
        return found if all(_agrees(found, x) for x in samples) else None
    except (OSError, AttributeError, RuntimeError):
        return None
