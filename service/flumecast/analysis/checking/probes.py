"""Which probes differ from what the others predict of them."""

import numpy as np

from flumecast.analysis.checking.comparison import ProbeComparer, ProbeComparison
from flumecast.analysis.checking.log import SensedLog
from flumecast.arrays import Bools
from flumecast.errors import listing

# What two recordings of one rig may differ by, since the training statistics are a sample too.
OFFSET = 0.15  # in deviations
GAIN = 0.06
DRIFT = 0.15  # in deviations
SCATTER = 0.15
ALL_SCATTER = 0.1

MOST_DISTRUSTED = 4
SUSPECTS = 4  # tried for each
NAMED_CHANNELS = 4


def departing(log: SensedLog, comparison: ProbeComparison, leniency: float = 1) -> Bools:
    """`(column,)`, those that differ beyond doubt. `leniency` scales the tolerances."""
    return (
        comparison.offset.exceeds(leniency * OFFSET)
        | _has_gain(log, comparison, leniency)
        | comparison.drift.exceeds(DRIFT)
        | comparison.scatter.is_above(leniency * SCATTER)
    )


def isolate(log: SensedLog, comparer: ProbeComparer, *known: str) -> tuple[list[str], ProbeComparison]:
    """The probes to distrust, and the comparison without them. One bad probe spoils the predictions of the others.

    The `known` probes are distrusted from the start.
    """
    comparison = comparer.compare(known)
    probes = comparer.probes
    distrusted = list(known)
    for _ in range(min(len(set(probes)) // 2, MOST_DISTRUSTED) - len(known)):
        is_trusted = ~np.isin(probes, distrusted)
        if not (departing(log, comparison) & is_trusted).any():
            break
        worst_first = probes[is_trusted][np.argsort(-comparison.residual[is_trusted])]
        without = {probe: comparer.compare([*distrusted, probe]) for probe in [*dict.fromkeys(worst_first)][:SUSPECTS]}
        left = {probe: each.residual[is_trusted & (probes != probe)].mean() for probe, each in without.items()}
        distrusted.append(min(left, key=left.__getitem__))
        comparison = without[distrusted[-1]]
    return distrusted, comparison


def probe_faults(log: SensedLog, comparison: ProbeComparison) -> list[str]:
    """A phrase for each of the worst channels. It says what is seen, since a gain and a wrong place look alike."""
    sensing = log.manifest.sensing_channels
    departs = departing(log, comparison)
    worst_first = [index for index in np.argsort(-comparison.residual) if departs[index]]
    faults = []
    for index in worst_first[:NAMED_CHANNELS]:
        channel = sensing[comparison.columns[index]]
        deviation = log.condition.inputs.deviation[comparison.columns[index]]
        unit = f" {channel.unit}".rstrip()
        if comparison.drift.exceeds(DRIFT)[index]:
            symptom = f"drifts by {comparison.drift.value[index] * deviation:+.2g}{unit} over the log"
        elif comparison.scatter.is_above(SCATTER)[index]:
            symptom = "does not follow the other probes as in training, whatever its gain and offset"
        else:
            gain = f"fluctuates {np.exp(comparison.gain.value[index]):.3g} times as much as the others predict"
            offset = f"reads {comparison.offset.value[index] * deviation:+.2g}{unit} from what the others predict"
            seen = [gain] * int(_has_gain(log, comparison)[index]) + [offset] * int(
                comparison.offset.exceeds(OFFSET)[index]
            )
            symptom = ", and ".join(seen)
        faults.append(f"{channel.name} {symptom}")
    if others := [sensing[comparison.columns[index]].name for index in worst_first[NAMED_CHANNELS:]]:
        faults.append(f"unlike training too: {listing(others)}")
    return faults


def _has_gain(log: SensedLog, comparison: ProbeComparison, leniency: float = 1) -> Bools:
    allowance = log.noiseless_loss[comparison.columns] * (comparison.gain.value < 0)
    return comparison.gain.exceeds(leniency * GAIN + allowance)
