"""What a test needs from the machine, beyond Python packages."""

import os
import shutil

import pytest


def require(is_present, reason):
    """Without it a test skips, except in CI, where a skip would pass unnoticed."""
    if is_present:
        return
    if os.environ.get("CI"):
        pytest.fail(f"{reason} (CI is set, so this test may not skip)", pytrace=False)
    pytest.skip(reason)


def require_program(name):
    """Returns its path."""
    path = shutil.which(name)
    require(path, f"needs the {name} program on PATH")
    return path
