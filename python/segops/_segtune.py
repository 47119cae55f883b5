"""The segtune command. The program stays in the package, to find the caches beside it."""

import os
import signal
import sys
from pathlib import Path

PROGRAM = Path(__file__).with_name("segtune")


def main() -> None:
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(PROGRAM, [str(PROGRAM), *sys.argv[1:]])
