"""What shows only over many flow periods: another speed, and probes that are sluggish or not where they should be."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.model.bundle.manifest import Manifest
from flumecast.model.bundle.tensors import RigSigns
from flumecast.model.estimates import Doubt
from flumecast.model.inference.trail import RunningSum
from flumecast.model.inference.traits import Traits, quadratic_forms

SPEED, LAG, MOUNTING = range(3)  # the signs; among their sums, all from `MOUNTING` on are its patterns


def frame_sums(traits: Traits, stored: RigSigns, n_channels: int) -> Floats:
    """`(frame, sum)`. Each averages zero on the training rig."""
    features = traits.inputs[:, :n_channels], traits.energies, quadratic_forms(traits, stored.sign_forms)
    return np.asarray(np.concatenate(features, 1) @ stored.sign_readout - stored.usual_signs)


@dataclass(frozen=True, slots=True)
class RigVerdict:
    """`(frame,)` each."""

    speed: Floats  # to be followed, over the training speed
    speed_error: Floats  # the standard deviation of what is left of it
    added_variance: Floats  # the mean square error that the rig adds, over the usual
    doubt: Ints


class RigWatch:
    """Averages the signs over many settling times. `signs` has each condition's.

    Each condition has a watch of its own, so frames that were taken for another leave no mark on it.
    """

    def __init__(self, manifest: Manifest, signs: Sequence[RigSigns]) -> None:
        self._signs = signs
        self._rules = rules = manifest.rules
        # A pressure's zero is a matter of its reference, so nobody knows how it grows with the speed.
        self._follows_speed = not manifest.freestream and manifest.scales_with_speed
        notice = rules.noticed_share * np.min([each.sign_limits for each in signs], 0)
        self._notice = np.square(notice)
        self._notice[MOUNTING] += min(float(each.usual_pattern) for each in signs)
        shape = (len(signs), 1 + len(signs[0].usual_signs))
        self._sums = RunningSum(shape, rules.rig_watch * manifest.memory.settle, 1 / manifest.rate)

    def judge(self, t: Floats, condition: Ints, sums: Floats, weight: Floats) -> RigVerdict | None:
        """None if nothing is amiss in any frame. `weight` is each one's share of the settling time, or 0."""
        rules = self._rules
        totals = self._totals(t, condition, np.concatenate((weight[:, None], sums * weight[:, None]), 1))
        filled = np.maximum(totals[:, :1], rules.least_rig_watch)
        means = totals[:, 1:] / filled
        # A flow's own wandering shows more in a watch that is not yet full.
        fullness = np.minimum(filled / rules.rig_watch, 1) * (filled > rules.least_rig_watch)
        squares = np.add.reduceat(np.square(means), (SPEED, LAG, MOUNTING), 1)
        is_noticed = (squares * fullness > self._notice).any(1)
        if not is_noticed.any():
            return None
        verdict = RigVerdict(np.ones(len(t)), np.zeros(len(t)), np.zeros(len(t)), np.zeros(len(t), np.uint8))
        for index, stored in enumerate(self._signs):
            rows = np.flatnonzero(is_noticed & (condition == index))
            if len(rows):
                signs = means[rows, : MOUNTING + 1]
                signs[:, MOUNTING] = squares[rows, MOUNTING] - stored.usual_pattern / fullness[rows, 0]
                self._weigh(verdict, rows, stored, signs, stored.sign_limits / np.sqrt(fullness[rows]))
        return verdict

    def _totals(self, t: Floats, condition: Ints, terms: Floats) -> Floats:
        """Over the watch, of the frames in each one's condition."""
        if len(self._signs) == 1:
            return self._sums.add(t, terms[:, None])[:, 0]
        is_own = condition[:, None] == np.arange(len(self._signs))
        return np.asarray(self._sums.add(t, is_own[..., None] * terms[:, None])[is_own])

    def _weigh(self, verdict: RigVerdict, rows: Ints, stored: RigSigns, signs: Floats, limits: Floats) -> None:
        """The mounting's sign is still its square here."""
        rules = self._rules
        by_speed = stored.signs_by_speed
        log_speed = np.interp(signs[:, SPEED], by_speed[:, SPEED], stored.log_speeds)
        lag = signs[:, LAG] - np.interp(log_speed, stored.log_speeds, by_speed[:, LAG])
        of_speed = np.interp(log_speed, stored.log_speeds, by_speed[:, MOUNTING])
        mounting = np.sqrt(np.maximum(signs[:, MOUNTING] - of_speed**2, 0))

        def past_notice(sizes: Floats, limit: Floats) -> Floats:
            """0 until a sign is noticed, and 1 from its limit on."""
            return np.asarray(np.clip((sizes / limit - rules.noticed_share) / (1 - rules.noticed_share), 0, 1))

        of_lag = past_notice(lag, limits[:, LAG]) * np.interp(lag, *stored.error_by_lag)
        of_mounting = past_notice(mounting, limits[:, MOUNTING]) * np.interp(mounting, *stored.error_by_mounting)
        verdict.added_variance[rows] = np.maximum(of_lag, of_mounting)
        is_sluggish = (lag > limits[:, LAG]) & (mounting < limits[:, MOUNTING])
        is_doubted = (is_sluggish | (mounting > limits[:, MOUNTING])) & (
            verdict.added_variance[rows] > rules.doubted_variance
        )
        verdict.doubt[rows] = is_doubted * np.where(is_sluggish, Doubt.SLUGGISH, Doubt.MISPLACED)

        # The worse the rig, the less its signals say of the speed.
        of_rig = rules.speed_limit_deviations * stored.speed_error_by_mounting * mounting
        unsure = np.hypot(limits[:, SPEED], of_rig * past_notice(mounting, limits[:, MOUNTING]))
        is_known = (signs[:, SPEED] > by_speed[0, SPEED]) & (signs[:, SPEED] < by_speed[-1, SPEED])
        is_known &= ~is_doubted & (limits[:, SPEED] < rules.widest_speed_limit)
        share = np.clip((np.abs(log_speed) / unsure - 1) / rules.following_ramp, 0, 1) * is_known * self._follows_speed
        verdict.speed[rows] = np.exp(share * log_speed)
        is_unfollowed = (share == 0) & ~is_doubted & (np.abs(log_speed) > (1 + rules.following_ramp) * unsure)
        verdict.doubt[rows[is_unfollowed]] = Doubt.SPEED
        unfollowed = (1 - share) * log_speed * past_notice(np.abs(log_speed), unsure)
        verdict.speed_error[rows] = np.hypot(unfollowed, share * unsure / rules.speed_limit_deviations)
