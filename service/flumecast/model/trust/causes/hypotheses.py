"""The changes that might mend a feed. Some have a name; the rest are rivals, which keep a wrong name from winning."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.model.channels import Channel
from flumecast.model.trust.causes.pace import is_pace_of
from flumecast.model.trust.causes.suspect_frames import SuspectFrames

UNIT_FACTORS = (10, 100, 1000, 0.1, 0.01, 0.001)
RIVAL_FACTORS = (0.0002, 0.0033, 0.033, 0.3, 0.5, 0.7, 1.4, 2, 3.3, 30, 300, 5000, -0.3, -3.3)
UNIT_EXAMPLES = {
    10: "mm/s for cm/s",
    100: "cm/s for m/s",
    1000: "mm/s for m/s",
    0.1: "cm/s for mm/s",
    0.01: "m/s for cm/s",
    0.001: "m/s for mm/s",
}
# Over the training speed, in steps about as fine as a flow's own variation lets them be told apart.
SPEEDS = (0.25, 0.29, 0.33, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8, 1.25, 1.4, 1.6, 1.8, 2, 2.25, 2.5, 3, 3.5, 4)
RIVAL_SPEEDS = (0.9, 1.1)  # another condition looks as much like these
SPEED_PRICE = 3.0  # a chaotic flow has calm and lively spells by itself
TELLING_MEAN = 1.0  # in deviations; fluctuations alone vary too much to put a figure on the speed
DELAYS = (0.1, 0.13, 0.16, 0.2, 0.24, 0.28, 0.33, 0.39)  # of the settling time
DELAY_PRICE = 3.0  # in a nearly periodic flow, one of so many delays fits any signal by chance
RIVAL_DELAYS = (0.03, 0.06)  # a probe a little up or down the stream looks the same


@dataclass(frozen=True)
class Hypotheses:
    """Changes of one kind to the same channels."""

    causes: Sequence[str]  # "" for a rival
    readings: Floats  # (hypothesis, frame, lag, channel), as they would be without the fault
    gains: Floats  # (hypothesis, channel), by which they were divided
    changed: Bools  # (hypothesis, channel)
    is_gross: bool = False  # so large a change that a short excerpt can show it
    is_graded: bool = False  # one cause in several sizes, which are no rivals of each other
    price: float = 0  # in log-likelihood


def hypotheses(frames: SuspectFrames, settle: float) -> Iterator[Hypotheses]:
    """All that are worth trying on these frames."""
    channels = frames.channels
    suspects = frames.suspects
    for subject, group in _groups(channels, suspects).items():
        yield from _gains(frames, subject, group)
    yield _swaps(frames, suspects)
    yield from _speeds(frames)
    probes = list(dict.fromkeys(channels[suspect].probe for suspect in suspects))
    yield from _delays(frames, probes, settle)
    yield _offsets(frames, suspects)


def _groups(channels: Sequence[Channel], suspects: list[int]) -> dict[str, Bools]:
    """Channels that one mistake can affect together, each set once, by what to call it."""
    groups = {"every value": [True] * len(channels)}
    for suspect in (channels[index] for index in suspects):
        groups[suspect.name] = [channel is suspect for channel in channels]
        groups[f"every channel of {suspect.probe}"] = [channel.probe == suspect.probe for channel in channels]
        if suspect.unit and not suspect.place:
            groups[f"every channel in {suspect.unit}"] = [each.unit == suspect.unit for each in channels]
    for component in dict.fromkeys(channel.component for channel in channels if channel.place):
        groups[f"every {component} channel"] = [channel.component == component for channel in channels]
    first_names = {tuple(group): subject for subject, group in reversed(groups.items())}
    return {subject: np.array(group) for group, subject in first_names.items()}


def _gains(frames: SuspectFrames, subject: str, group: Bools) -> Iterator[Hypotheses]:
    def divided(causes: list[str], factors: Sequence[float], is_gross: bool = False) -> Hypotheses:
        gains = np.where(group, np.array(factors)[:, None], 1.0)
        return Hypotheses(causes, frames.readings / gains[:, None, None], gains, gains != 1, is_gross)

    are_velocities = all(frames.channels[index].place for index in np.flatnonzero(group))
    units = [
        f"{subject} is about {factor:g} times the training flow's: other units"
        + (f", such as {UNIT_EXAMPLES[factor]}?" if are_velocities else "?")
        for factor in UNIT_FACTORS
    ]
    yield divided(units, UNIT_FACTORS, is_gross=True)
    yield divided([f"{subject} seems to have the wrong sign"] + [""] * len(RIVAL_FACTORS), (-1, *RIVAL_FACTORS))


def _swaps(frames: SuspectFrames, suspects: list[int]) -> Hypotheses:
    """Of a suspect with any channel, of its probe with any that is like it, and of two components everywhere."""
    channels = frames.channels
    places = {(channel.probe, channel.component): index for index, channel in enumerate(channels)}
    probes = list(dict.fromkeys(channel.probe for channel in channels))
    components = list(dict.fromkeys(channel.component for channel in channels))
    swaps: dict[tuple[tuple[int, int], ...], str] = {}

    def add(subject: str, pairs: list[tuple[int | None, int | None]]) -> None:
        whole = [(min(one, other), max(one, other)) for one, other in pairs if one is not None and other is not None]
        if whole and all(one != other for one, other in whole):
            swaps.setdefault(tuple(sorted(whole)), f"{subject} seem to be swapped")

    for suspect in suspects[:2]:
        for other in range(len(channels)):
            add(" and ".join(channels[index].name for index in sorted((suspect, other))), [(suspect, other)])
    for probe in probes:
        both = sorted((channels[suspects[0]].probe, probe), key=probes.index)
        add(" and ".join(both), [(places.get((both[0], each)), places.get((both[1], each))) for each in components])
    if len(components) > 1:
        first, second = components[:2]
        pairs = [(places.get((probe, first)), places.get((probe, second))) for probe in probes]
        add(f"the {first} and {second} channels", pairs)

    unchanged = np.arange(len(channels))
    orders = np.tile(unchanged, (len(swaps), 1))
    for order, swap in zip(orders, swaps, strict=True):
        for one, other in swap:
            order[one] = other
            order[other] = one
    readings = np.moveaxis(frames.readings[..., orders], -2, 0)
    return Hypotheses(list(swaps.values()), readings, np.ones(orders.shape), orders != unchanged)


def _speeds(frames: SuspectFrames) -> Iterator[Hypotheses]:
    """A gain common to all channels changes their size as a speed does, but not their pace."""
    powers = np.array([channel.speed_power for channel in frames.channels])
    speeds = np.array((*SPEEDS, *RIVAL_SPEEDS))
    gains = speeds[:, None] ** powers
    has_means = np.abs(frames.centre / frames.deviation).max() > TELLING_MEAN
    pace = frames.pace

    def cause(speed: float) -> str:
        if speed in RIVAL_SPEEDS:
            return ""
        if pace is None:
            return f"the values are those of a flow about {speed:g} times as fast" if has_means else ""
        if not is_pace_of(pace, speed):
            return ""
        if has_means:
            return f"the flow seems about {speed:g} times as fast as the training flow"
        return f"the flow seems {'faster' if speed > 1 else 'slower'} than the training flow"

    readings = frames.read(speeds, np.zeros(len(speeds))) / gains[:, None, None]
    yield Hypotheses([*map(cause, speeds)], readings, gains, gains != 1, is_graded=True, price=SPEED_PRICE)
    if pace is not None:
        gains = gains[(gains.min(1) >= SPEEDS[0]) & (gains.max(1) <= SPEEDS[-1])]  # others would pass for units
        yield Hypotheses([""] * len(gains), frames.readings / gains[:, None, None], gains, gains != 1)


def _delays(frames: SuspectFrames, probes: list[str], settle: float) -> Iterator[Hypotheses]:
    sizes = settle * np.array((*DELAYS, *RIVAL_DELAYS))
    for sign, word in ((1, "late"), (-1, "early")):
        shifted = frames.read(np.ones(len(sizes)), sign * sizes)
        for probe in probes:
            changed = np.tile([channel.probe == probe for channel in frames.channels], (len(sizes), 1))
            causes = [f"{probe} seems about {size:.2g} {word}: its clock?" for size in sizes[: len(DELAYS)]]
            readings = np.where(changed[0], shifted, frames.readings)
            yield Hypotheses(
                causes + [""] * len(RIVAL_DELAYS),
                readings,
                np.ones(changed.shape),
                changed,
                is_graded=True,
                price=DELAY_PRICE,
            )


def _offsets(frames: SuspectFrames, suspects: list[int]) -> Hypotheses:
    """Rivals only: a probe in another place has another mean too."""
    changed = np.eye(len(frames.channels), dtype=bool)[suspects]
    shifts = changed * (frames.readings.mean((0, 1)) - frames.centre)
    return Hypotheses([""] * len(suspects), frames.readings - shifts[:, None, None], np.ones(changed.shape), changed)
