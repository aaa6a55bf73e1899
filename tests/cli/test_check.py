"""What `flumecast check` finds, apart from how it prints it."""

import numpy as np
import pytest

from flumecast.cli.check.findings import judge
from flumecast.model import Channel, Health, Model
from flumecast.model.bundle.folder import Bundle


def test_a_missing_channel_and_a_short_log_are_faults(model, unseen):
    samples = model.read_channels(unseen)
    t = np.arange(len(samples)) / model.rate
    assert judge(model, samples, t).faults == []
    assert "the log lasts" in judge(model, samples[:2], t[:2]).faults[-1]
    samples[:, 2] = np.nan
    findings = judge(model, samples, t)
    assert findings.channels[2].unused == {Health.MISSING: 1}
    assert findings.faults[0] == f"{model.channels[2].name} is set aside or missing in 100% of the samples"


@pytest.mark.parametrize("column", [0, 8])
def test_each_channel_stands_beside_its_own_training_figures(model, unseen, column):
    channels = list(model.channels)
    channels.insert(column, Channel.free_stream("m/s"))
    manifest = model.manifest.model_copy(update={"channels": tuple(channels), "freestream": 2.0})
    rescaled = Model(Bundle(manifest, model.runtime.bundle.files), model.runtime.engine)
    samples = rescaled.read_channels(unseen)

    found = judge(rescaled, samples, np.arange(len(samples)) / model.rate).channels
    assert [channel.name for channel in found] == [channel.name for channel in channels]
    speed = found.pop(column)
    assert (speed.mean, speed.training_mean, speed.training_rms) == (2, 2, 0)
    training = model.runtime.conditions[0].inputs
    np.testing.assert_allclose([channel.training_mean for channel in found], training.centre, rtol=1e-6)
    np.testing.assert_allclose([channel.training_rms for channel in found], training.deviation, rtol=1e-6)
