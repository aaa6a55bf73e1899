"""How many cores this process may use, which in a container can be fewer than the machine has."""

import math
import os
import sys
from pathlib import Path

_QUOTA = Path("/sys/fs/cgroup/cpu.max")  # where `docker run --cpus` sets its limit


def usable_cores(quota_file: Path = _QUOTA) -> int:
    """Those that it may run on, or fewer if a quota gives it the time of only so many."""
    allowed = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    quota, period = quota_file.read_text().split() if quota_file.exists() else ("max", "")
    return allowed if quota == "max" else min(allowed, math.ceil(int(quota) / int(period)))


CORES = usable_cores()
