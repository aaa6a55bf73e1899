"""Damps the simulated wake of a cylinder by spinning it: probes in, an estimate back, a command out.

docs/control.md says how to train the model and start the server first.
"""

import argparse
import uuid

import numpy as np

from flumecast.client import Feeder, fetch_model
from flumecast.model import Status
from flumecast_offline.simulator import cylinder

GAIN = 0.6  # surface speed for each unit of `wake_v`; much more sets off another oscillation
NOISE = 0.01  # of the probes, in free-stream speeds
FRAMES_A_PERIOD = 30


def run_loop(url, flow, free_frames, controlled_frames):
    """Yields each frame's true field, spin and status. The loop is closed after the free frames."""
    model = fetch_model(url, "wake")
    least_spin, most_spin = model.channels[-1].range
    random = np.random.default_rng(0)
    spin = 0.0
    with Feeder(url, f"damping-{uuid.uuid4().hex[:6]}", "wake", reply="outputs") as feeder:
        for number in range(free_frames + controlled_frames):
            flow.step(spin)
            field = flow.velocity()
            probes = model.read_channels(field[None])[0, :-1]
            feeder.send([*random.normal(probes, NOISE), spin])
            frame = feeder.receive()
            yield field, spin, frame.status

            may_act = number + 1 >= free_frames and frame.status <= Status.DEGRADED
            spin = float(np.clip(GAIN * frame.outputs["wake_v"], least_spin, most_spin)) if may_act else 0.0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    url = parser.parse_args().url
    print("Letting the wake settle.")
    steps = run_loop(url, cylinder(stride=2).start(), 2 * FRAMES_A_PERIOD, 12 * FRAMES_A_PERIOD)
    fields, spins, statuses = map(np.array, zip(*steps, strict=True))
    free = np.nanmean(fields[: 2 * FRAMES_A_PERIOD].var(0))
    last = slice(-4 * FRAMES_A_PERIOD, None)
    controlled = np.nanmean(fields[last].var(0))
    print(f"The fluctuation energy fell by {1 - controlled / free:.0%}. The r.m.s. spin was {spins[last].std():.2f}.")
    print(f"{np.mean(statuses == Status.OK):.0%} of the frames were ok.")


if __name__ == "__main__":
    main()
