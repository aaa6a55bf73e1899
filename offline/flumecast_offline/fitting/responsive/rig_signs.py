"""The signs by which a stream tells another speed, a lag and a loose mounting from the flow's own wandering."""

import numpy as np

from flumecast.arrays import Floats
from flumecast.model.bundle.manifest import Memory
from flumecast.model.bundle.rules import RULES
from flumecast.model.bundle.tensors import Components, FrameErrors, RigSigns
from flumecast.model.inference.traits import TraitReader, frame_widening
from flumecast.model.trust.rig import LAG, MOUNTING, SPEED
from flumecast_offline.fitting.responsive.faulty_rigs import FaultyRigs
from flumecast_offline.fitting.responsive.features import NudgedWindows, WindowFeatures, form_mixing, unseen_features
from flumecast_offline.fitting.responsive.readout import (
    SPEED_NUDGE,
    SPEEDS,
    WANDER_SPAN,
    FeatureShifts,
    Readouts,
    running_means,
)
from flumecast_offline.methods.fit import Fit, spread_rows

# The faults that are tried.
LAGS = (0.04, 0.08, 0.16, 0.32)  # flow periods
SHAPING_RIGS = 32  # whose mixes make the forms
GAINS = (0.8, 1.25)  # of all probes alike, which join those rigs so as not to pass for a speed
LOOSENESS = (0.6,) * 4 + (1.2,) * 4 + (2.2,) * 4  # of other rigs, which show what error goes with a sign
COMPARED_FRAMES = 200  # for that error
CAUTION = 1.25  # on it: rigs with one sign differ, and too narrow a band is the worse fault

LIMIT_DEVIATIONS = (3.0, 3.6)  # of speed and lag; the lag's zero is the less sure, as it rests on weak components
HEADROOM = 1.3  # over the largest mean seen
PATTERN_LIMIT = 3.6  # times their usual square. Set by the largest seen, one odd spell would hide a loose rig
LEAST_LIMITS = (0.03, 0.4)  # of speed and lag: a laminar flow hardly wanders, but no two days are quite alike
LEAST_MOUNTING_LIMIT = 0.25  # likewise, as a share of the least loose rig's sign
LEAST_RISE = 0.15  # of the speed's sign with its logarithm, for speeds to be told apart
FEWEST_SPEEDS = 5  # two to either side
NEVER = 1e6  # a limit that no sign reaches


def fit_rig_signs(
    fit: Fit,
    rigs: FaultyRigs,
    components: Components,
    frame_errors: FrameErrors,
    *,
    memory: Memory,
    usual_error: float,
    has_speed: bool,
) -> RigSigns:
    """`usual_error` is the square error of a whole field. Without `has_speed`, no speed is ever followed."""
    nudged = _nudged(rigs)
    mixing = form_mixing(components, nudged)
    features = WindowFeatures.of(components, nudged, np.ones(len(rigs.times), bool), mixing, fit.examples.n_channels)
    sluggish = [rigs.sluggish(periods) for periods in LAGS]
    loose = [rigs.loose(size) for size in LOOSENESS]
    watch = RULES.rig_watch * memory.settle
    shifts = FeatureShifts.of(features, rigs, nudged, sluggish, loose, watch)

    times, healthy = unseen_features(fit, nudged, mixing, features)
    usual = healthy.mean(0)
    spans = running_means(times, healthy - usual, WANDER_SPAN * memory.settle)
    readouts = Readouts(shifts)
    readout = readouts.given(spans)
    unseen = readouts.unseen_sums(spans, running_means(times, healthy - usual, watch))

    of_loose = _signs(shifts.loose @ readout)
    by_speed = _signs(shifts.by_speed @ readout)
    followed = _telling_speeds(by_speed[:, SPEED])
    limits = np.hypot(_limits(unseen, of_loose), np.abs(_signs(shifts.harmless @ readout)).max(0))
    if not has_speed or followed.stop - followed.start < FEWEST_SPEEDS:
        limits[SPEED] = NEVER
    errors = _added_errors(fit, [nudged.sound, *sluggish, *loose], components, frame_errors, usual_error)
    return RigSigns(
        sign_forms=features.forms,
        sign_readout=readout,
        usual_signs=usual @ readout,
        usual_pattern=np.array(np.square(unseen[:, MOUNTING:]).sum(1).mean()),
        sign_limits=limits,
        log_speeds=np.log(SPEEDS)[followed],
        signs_by_speed=by_speed[followed],
        speed_error_by_mounting=np.array(np.median(np.abs(of_loose[:, SPEED]) / of_loose[:, MOUNTING])),
        error_by_lag=_rising(_signs(shifts.by_lag @ readout)[:, LAG], errors[: len(LAGS)]),
        error_by_mounting=_rising(of_loose[:, MOUNTING], errors[len(LAGS) :]),
    )


def _nudged(rigs: FaultyRigs) -> NudgedWindows:
    return NudgedWindows(
        times=rigs.times,
        sound=rigs.sound(),
        slower=rigs.faster(1 / SPEED_NUDGE),
        faster=rigs.faster(SPEED_NUDGE),
        duller=rigs.sluggish(LAGS[0], is_late=False),
        loose=np.array([*(rigs.loose(1) for _ in range(SHAPING_RIGS)), *map(rigs.amplified, GAINS)], np.float32),
    )


def _signs(sums: Floats) -> Floats:
    """`(change, sign)` in a typical watch, from `(change, watch, sum)`."""
    lengths = np.sqrt(np.square(sums[..., MOUNTING:]).sum(-1).mean(1))
    return np.column_stack((sums[..., :MOUNTING].mean(1), lengths))


def _limits(unseen: Floats, of_loose: Floats) -> Floats:
    """`(sign,)`, from the sums of healthy watches."""
    sizes = np.abs(unseen[:, :MOUNTING])
    of_sums = np.max([np.sqrt(np.square(sizes).mean(0)) * LIMIT_DEVIATIONS, HEADROOM * sizes.max(0), LEAST_LIMITS], 0)
    of_patterns = np.sqrt((PATTERN_LIMIT - 1) * np.square(unseen[:, MOUNTING:]).sum(1).mean())
    least_loose = of_loose[:, MOUNTING].min()
    halfway = np.sqrt(of_patterns * least_loose)  # any room between a sound rig and a loose one is shared
    return np.append(of_sums, max(of_patterns, halfway, LEAST_MOUNTING_LIMIT * least_loose))


def _telling_speeds(signs: Floats) -> slice:
    """Those of `SPEEDS` around 1 over which the speed's sign keeps rising."""
    usual = SPEEDS.index(1)
    rises = np.diff(signs) > LEAST_RISE * np.diff(np.log(SPEEDS))
    return slice(usual - int(rises[:usual][::-1].cumprod().sum()), usual + 1 + int(rises[usual:].cumprod().sum()))


def _added_errors(
    fit: Fit, all_windows: list[Floats], components: Components, frame_errors: FrameErrors, usual_error: float
) -> Floats:
    """What each rig but the first, sound one adds to the square error, over the usual and beyond what a frame shows."""
    rows = spread_rows(len(all_windows[0]), COMPARED_FRAMES)
    windows = np.vstack([each[rows] for each in all_windows])
    estimates = fit.estimator.run(fit.examples, windows).reshape(len(all_windows), len(rows), -1)
    shown = np.square(frame_widening(TraitReader(components)(windows), frame_errors)).reshape(len(all_windows), -1)
    added = np.square(estimates[1:] - estimates[0]).sum(2).mean(1) / usual_error
    return np.asarray(CAUTION * added + shown[0].mean() - shown[1:].mean(1))


def _rising(signs: Floats, errors: Floats) -> Floats:
    """A table to interpolate in, from no sign and no error. The two are paired by rank, which smooths it."""
    return np.pad(np.sort(np.maximum([signs, errors], 0)), ((0, 0), (1, 0)))
