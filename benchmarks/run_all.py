"""`make bench`: simulates the data once, then prints the speed table of docs/figures.md."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
LIVE = ["streaming", "control_loop", "snapshots", "start_up", "replicas", "kills", "soak"]


def main():
    parts = ["training", "reading", "viewer", *LIVE]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=HERE / "work", help="needs 25 GB free, and keeps 2.5 GB")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    given = parser.parse_args()
    flow, models = given.work / "stall.nc", given.work / "models"
    given.work.mkdir(exist_ok=True)
    # Where these are set, they hold OpenBLAS to an older kernel and make Python compile every module at every start.
    slowing = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")
    environment = {k: v for k, v in os.environ.items() if k not in slowing}

    def python(*arguments, **options):
        subprocess.run([sys.executable, *map(str, arguments)], check=True, env=environment, **options)

    if not flow.exists():
        python("-m", "flumecast_offline.simulator", "stall", flow, "--frames", 11_000, stdout=sys.stderr)
    with_lift = ["--probe-log", flow.with_suffix(".forces.csv"), "--predict", "lift"]
    for name, flags in {"control": [], "lift": with_lift}.items():
        if not (models / name).exists():
            command = ["train", flow, "-o", models / name, "--channels", 14, "--frames", ":9000", *flags]
            python("-m", "flumecast", *command, stdout=sys.stderr)
    print("| path | measured | beside | target | met |\n|---|---|---|---|---|", flush=True)
    options = {"training": [flow, "--models", models], "reading": []}
    for part in parts:
        if part in given.only or (part == "training" and not (models / "paper").exists()):
            python(HERE / f"{part}.py", *options.get(part, ["--models", models, "--flow", flow]))


if __name__ == "__main__":
    main()
