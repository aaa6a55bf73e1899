"""The traits of a window that could show a faulty rig, as a table."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.model.bundle.tensors import Components
from flumecast.model.inference.traits import TraitReader, quadratic_forms
from flumecast_offline.fitting.responsive.components import components_of, sampled_rows, unseen_blocks
from flumecast_offline.methods.fit import FOLDS, Fit

FORM_COMPONENTS = 64  # the weaker ones are mostly noise, and every live sample pays for their square
MOUNTING_FORMS = 22  # likewise for each of these


@dataclass(frozen=True)
class NudgedWindows:
    """The same windows `(example, input)`, which end at `times`, under small faults."""

    times: Floats
    sound: Floats
    slower: Floats
    faster: Floats
    duller: Floats
    loose: Floats  # (rig, example, input)

    def covariance_slopes(self, components: Components, kept: Bools) -> tuple[Floats, Floats]:
        """Of the leading components over the `kept` examples: their covariance, and how each fault changes it."""
        weight = TraitReader(components)(self.sound[kept]).weight
        whitening = components.whitening[:, :FORM_COMPONENTS].astype(np.float32)
        root_weight = np.sqrt(weight / weight.sum()).astype(np.float32)

        def covariance(windows: Floats) -> Floats:
            leading = windows[..., kept, :].astype(np.float32) @ whitening
            weighted = root_weight * (leading - leading.mean(-2, keepdims=True))
            return np.asarray(weighted.mT @ weighted, np.float64)

        usual = covariance(self.sound)
        of_rig = [covariance(self.faster) - covariance(self.slower), covariance(self.duller) - usual]
        return usual, np.concatenate((of_rig, covariance(self.loose) - usual))


@dataclass(frozen=True)
class WindowFeatures:
    """The newest inputs, the energies, then quadratic forms: for a speed, for a lag, and for loose mountings."""

    components: Components
    forms: Floats  # (component, form * component)
    n_channels: int

    @classmethod
    def of(cls, components: Components, nudged: NudgedWindows, kept: Bools, mixing: Floats, n_channels: int) -> Self:
        """Each form is the slope of a Gaussian likelihood towards one of `form_mixing`'s mixes of faults."""
        usual, slopes = nudged.covariance_slopes(components, kept)
        precision = np.linalg.pinv(usual, hermitian=True)
        forms = precision @ np.tensordot(mixing, slopes, 1) @ precision
        return cls(components, np.hstack(list(forms)).astype(np.float32), n_channels)

    def __call__(self, windows: Floats) -> Floats:
        """`(example, feature)`."""
        traits = TraitReader(self.components)(windows)
        return np.hstack((windows[:, : self.n_channels], traits.energies, quadratic_forms(traits, self.forms)))


def form_mixing(components: Components, nudged: NudgedWindows) -> Floats:
    """`(form, change)`: the speed, the lag, and the strongest few mixes of the loose rigs."""
    usual, slopes = nudged.covariance_slopes(components, np.ones(len(nudged.times), bool))
    relative = np.linalg.pinv(usual, hermitian=True) @ slopes[2:]
    overlaps = np.tensordot(relative, relative, ((1, 2), (2, 1)))
    strongest = np.linalg.eigh(overlaps).eigenvectors.T[::-1][:MOUNTING_FORMS]
    return np.vstack((np.eye(2, len(slopes)), np.pad(strongest, ((0, 0), (2, 0)))))


def unseen_features(fit: Fit, nudged: NudgedWindows, mixing: Floats, final: WindowFeatures) -> tuple[Floats, Floats]:
    """The times and features of the training windows, each block's by components and forms that have not seen it.

    Such forms have other zeros than the `final` ones, so each block is measured from the rest.
    """
    examples = fit.examples
    rows = sampled_rows(fit)
    times = examples.times[rows]
    inputs = examples.inputs[rows]
    noisy = examples.with_noise(inputs, seed=0)
    features = []
    for block, others in unseen_blocks(len(rows)):
        is_seen = (nudged.times < times[block[0]]) | (nudged.times > times[block[-1]])
        components = components_of(inputs[others], fit.noise_variance)
        of_all = WindowFeatures.of(components, nudged, is_seen, mixing, examples.n_channels)(noisy)
        features.append(of_all[block] - of_all[others].mean(0))
    unseen = np.vstack(features)
    overstated = unseen.mean(0) / FOLDS  # the final forms have seen more, so new windows differ less from their own
    return times, unseen - overstated + final(noisy).mean(0)
