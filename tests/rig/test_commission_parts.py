"""The parts of commissioning whose faults would only make a refit somewhat worse."""

import numpy as np
import pytest

from flumecast_offline.commissioning.finding.belief import believe
from flumecast_offline.commissioning.finding.finding import RigFinding
from flumecast_offline.commissioning.finding.likelihood import RigLikelihood
from flumecast_offline.commissioning.finding.unknowns import Quantity, Unknowns
from flumecast_offline.commissioning.inherited import inherited
from flumecast_offline.commissioning.remembered import stored_records
from flumecast_offline.methods.auto.estimator import ConditionalMean
from flumecast_offline.methods.auto.network import train_residual
from flumecast_offline.methods.fit import covariance
from flumecast_offline.probes.examples import Examples
from flumecast_offline.probes.shifting import shifted
from flumecast_offline.probes.signals import Signals


@pytest.fixture(scope="module")
def unknowns(described):
    surroundings = stored_records(described, "commissioned")[0].surroundings
    return Unknowns(surroundings, described.channels, np.ones(10), period=1, asks_speed=False)


def finding_of(unknowns, information, sizes):
    likelihood = RigLikelihood(information, pull=np.zeros(len(unknowns)), log_share=1)
    return RigFinding(unknowns, believe(likelihood, sizes.astype(float)), likelihood)


def test_a_probe_of_unknown_delay_is_seldom_taken_for_the_earliest(unknowns):
    is_delay = unknowns.of_quantity(Quantity.DELAY)
    known = np.flatnonzero(is_delay)[:3]
    information = np.zeros((len(unknowns), len(unknowns)))
    information[np.ix_(known, known)] = 1e4 * (np.eye(3) - 1 / 3)
    delays = finding_of(unknowns, information, is_delay).expected[is_delay]
    # For exponential delays, each unknown one is the earliest once in five, and then by a third on average.
    assert delays[:3] == pytest.approx(2 / 15, abs=0.03)
    assert (delays[3:] > 0.5).all()


def test_a_doubt_in_one_probes_lag_is_a_doubt_in_the_others_delays(unknowns):
    sizes = np.eye(len(unknowns))[unknowns.index(Quantity.LAG, probe=0)]
    allowed = finding_of(unknowns, np.zeros((len(unknowns), len(unknowns))), sizes).allowed()
    of_half_normal = np.sqrt(1 / 2 - 1 / (2 * np.pi))
    assert allowed[:, unknowns.index(Quantity.DELAY, probe=3)].std() == pytest.approx(of_half_normal, rel=0.15)


def test_a_delay_of_half_a_step_dulls_nothing():
    def wave(steps):
        return np.sin(2 * steps)[:, None]

    steps = np.arange(500)
    assert shifted(wave(steps), 0.5)[50:-50] == pytest.approx(wave(steps - 0.5)[50:-50], abs=0.01)


def test_a_network_goes_on_from_what_it_learnt_of_other_probes():
    random = np.random.default_rng(0)
    t = np.arange(1000.0)
    values = random.standard_normal((len(t), 2))
    described = Examples.of(Signals(t, values, 1, 0.01), t, np.array([0.0]), 0)
    found = Examples.of(Signals(t, values @ [[0, -2], [3, 0]], 1, 0.01), t, np.array([0.0, 1]), 0)

    def trained(examples, speed, effort, start=None):
        targets = speed * values.prod(1, keepdims=True)[examples.frames]
        gain = np.zeros((examples.inputs.shape[1], 1))
        network = train_residual(
            examples,
            slice(None),
            targets=targets,
            gain=gain,
            covariance=covariance(examples.inputs, examples.noise**2),
            effort=effort,
            random=random,
            width=16,
            start=start,
        )
        estimates = ConditionalMean(gain.T, (network,)).run(examples, examples.inputs)
        return network, np.std(estimates - targets) / np.std(targets)

    first, first_error = trained(described, speed=1, effort=4)
    (start,) = inherited((first,), described, found, speed=2)
    assert trained(found, speed=2, effort=0.1, start=start)[1] < 1.3 * first_error
    assert trained(found, speed=2, effort=0.1)[1] > 2 * first_error
