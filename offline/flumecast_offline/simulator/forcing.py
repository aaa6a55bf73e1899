"""Commands for an actuator that show a model all it can do: rests, steps and swings, one after another."""

import numpy as np

from flumecast.arrays import Floats

SPELL_PERIODS = (1, 4)  # long enough for the wake to answer, and short enough for many spells
SWING_FREQUENCIES = (0.3, 2.0)  # over the flow's own, to either side of where it locks on
REST_SHARE = 0.15  # of the spells: a rig stands still before and after its runs
STEP_SHARE = 0.25  # the others swing


def forcing(frames: int, period: float, seed: int) -> Floats:
    """One command a frame, from -1 to 1, for a flow with `period` frames in a period."""
    random = np.random.default_rng(seed)
    commands = np.zeros(frames)
    start = 0
    while start < frames:
        spell = commands[start : start + round(period * random.uniform(*SPELL_PERIODS))]
        kind = random.random()
        size = random.uniform(-1, 1)
        if kind > REST_SHARE + STEP_SHARE:
            cycles = random.uniform(*SWING_FREQUENCIES) * np.arange(len(spell)) / period + random.random()
            spell[:] = size * np.sin(2 * np.pi * cycles)
        elif kind > REST_SHARE:
            spell[:] = size
        start += len(spell)
    return commands
