"""Names for the machine that runs a model."""

import functools
import platform
from pathlib import Path

from robustsurg_deploy.support.cores import usable_cores


def is_arm() -> bool:
    return platform.machine().lower().startswith(("arm", "aarch"))


@functools.cache
def cpu_name() -> str:
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    name = names[0] if names else platform.processor() or platform.machine()
    return f"{name} ({usable_cores()}-core)"
