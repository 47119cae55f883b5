"""With STRICT=1, `make test` fails on what pytest skips, unless that is for want of a GPU."""

import os
import shlex
import subprocess
import sys

import pytest

TESTS = """
import pytest

@pytest.mark.skipif(True, reason="needs a GPU")
@pytest.mark.parametrize("size", [1, 2])
def test_on_a_GPU(size): ...

def test_with_a_package():
    pytest.importorskip("no_such_package")

@pytest.mark.xfail
def test_that_is_known_to_fail():
    raise ValueError
"""


@pytest.mark.parametrize(
    ("strict", "chosen", "status", "totals"),
    [
        ("", "", 0, "0 passed, 0 failed, 4 skipped"),
        ("1", "::test_on_a_GPU", 0, "0 passed, 0 failed, 2 skipped"),
        ("1", "", 1, "0 passed, 2 failed, 2 skipped"),
    ],
)
def test_skips(tmp_path, strict, chosen, status, totals):
    path = tmp_path / "test_GPU.py"  # the word counts in a reason, not in a name
    path.write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "-qc", "pyproject.toml", f"{path}{chosen}"]
    ran = subprocess.run(
        ["sh", "scripts/run-tests.sh", tmp_path / "logs", "600", "pytest"],
        env={**os.environ, "STRICT": strict, "PYTEST_COMMAND": shlex.join(command)},
        capture_output=True,
        text=True,
    )
    assert (ran.returncode, ran.stdout.splitlines()[-1]) == (status, totals)
    assert "2 skipped: needs a GPU\n" in ran.stdout
