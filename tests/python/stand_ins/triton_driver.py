"""Lets Triton compile without a GPU. A Python function stands in for each launch."""

from types import SimpleNamespace

import triton
from triton.backends.compiler import GPUTarget


def install(launch):
    """launch(**arguments) gets all of the kernel's arguments."""

    def launcher(source, metadata):
        names = source.fn.arg_names
        return lambda *args: launch(**dict(zip(names, args[-len(names) :], strict=True)))

    utils = SimpleNamespace(
        get_device_properties=lambda device: {"max_shared_mem": 232448},
        load_binary=lambda *args: (1, 1, 32, 0, 1024),
    )
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_device=lambda: 0,
            get_current_stream=lambda device: 0,
            get_current_target=lambda: GPUTarget("cuda", 90, 32),
            launcher_cls=launcher,
            utils=utils,
        )
    )
