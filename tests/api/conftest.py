import numpy as np
import pandas as pd
import pytest
import xarray as xr

from support.flows import RATE, write_netcdf


@pytest.fixture(scope="session")
def dataset(unseen, tmp_path_factory):
    return xr.load_dataset(write_netcdf(tmp_path_factory.mktemp("data") / "unseen.nc", unseen), decode_timedelta=False)


@pytest.fixture(scope="session")
def samples(model, unseen):
    return model.read_channels(unseen[:120])


@pytest.fixture(scope="session")
def t(samples):
    """Uneven, so that times which are ignored give other fields."""
    return np.delete(np.arange(len(samples) + 30), np.s_[40:70]) / RATE


@pytest.fixture
def table(model, samples, t):
    return pd.DataFrame(samples, pd.Index(t, name="time"), [channel.name for channel in model.channels])
