"""How many cores this process may use, which in a container can be fewer than the machine has."""

import os
import sys

CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
