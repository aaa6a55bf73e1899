"""The simulated flows beside what is known of real ones."""

import numpy as np
import pytest

from flumecast.errors import FlumecastError
from flumecast_offline.readers import open_recordings
from flumecast_offline.simulator import cylinder, stall, wake
from flumecast_offline.simulator.__main__ import main


@pytest.fixture(scope="module")
def stalled():
    simulation = stall(41, stride=4, speed=1.25, taps=3)
    return simulation, simulation.recording()


def test_the_cylinder_sheds_steadily_at_the_known_strouhal_number():
    simulation = cylinder(100, stride=2, vorticity=True)
    recording = simulation.recording()
    fields = recording.read(0, 100)[:, 0]
    x, y = recording.grid.x, recording.grid.y
    signal = fields[:, y.index(0), x.index(3)]
    rising = np.flatnonzero((signal[:-1] < 0) & (signal[1:] >= 0))
    crossings = [np.interp(0, signal[i : i + 2], recording.times[i : i + 2]) for i in rising]
    strouhal = 1 / np.diff(crossings)
    assert strouhal.mean() == pytest.approx(0.165, rel=0.04)  # in an unbounded stream; blockage raises it
    assert np.ptp(strouhal) < 5e-4
    assert simulation.drag.mean() == pytest.approx(1.35, rel=0.05)
    assert simulation.lift.std() == pytest.approx(0.23, rel=0.1)
    assert fields[:, y.index(0.6), x.index(0)].max() < 0 < fields[:, y.index(-0.6), x.index(0)].min()


def test_a_spinning_cylinder_drags_the_fluid_round_and_is_lifted(monkeypatch, tmp_path):
    small = {"TUNNEL_SHAPE": (121, 200), "CENTRE": (60, 60), "VIEW_ROWS": (45, 76), "VIEW_COLUMNS": (45, 76)}
    for name, value in (small | {"SETTLING_STEPS": 400}).items():
        monkeypatch.setattr(wake, name, value)
    flow = cylinder().start()
    for _ in range(60):
        flow.step(spin=2)
    u, v = flow.velocity()
    assert 1.5 < v[15, 25] < 2.1  # just behind it
    assert 1.5 < u[5, 15] < 3  # just below it, where the stream is hurried too
    assert flow.forces()[0] < -3
    with pytest.raises(FlumecastError, match="`spin=` is 3"):
        flow.step(spin=-3)

    *_, log = cylinder(120, spin=0.5, seed=1).write(tmp_path / "a.nc")
    logged = np.genfromtxt(log, delimiter=",", names=True)
    assert logged.dtype.names == ("time", "lift", "drag", "spin")
    assert 0.2 < np.abs(logged["spin"]).max() <= 0.5


def test_the_aerofoil_is_stalled_in_a_stream_of_the_speed_asked_for(stalled):
    simulation, recording = stalled
    u = recording.read(0, 41)[:, 0]
    x, y = np.meshgrid(recording.grid.x, recording.grid.y)
    solid = np.isnan(u[0])
    assert np.degrees(np.arctan(np.polyfit(x[solid], y[solid], 1)[0])) == pytest.approx(-22, abs=2)
    assert 1.25 < u[:, [0, -1]].mean() < 1.6  # the stream speeds up to pass the body and its wake
    assert np.nanmin(u.mean(0)[(x < 1) & (y > -0.4 * x)]) < -0.2
    assert 1 < simulation.lift.mean() / simulation.drag.mean() < 1 / np.tan(np.radians(20))  # mostly normal to it
    assert (simulation.pressures.mean(0) < -0.3).all()
    assert all(y > -np.tan(np.radians(22)) * x for x, y in simulation.taps.values())


def test_the_command_writes_the_same_flow_with_slow_fields_and_fast_taps(stalled, tmp_path):
    simulation, recording = stalled
    main(["stall", str(tmp_path / "a.nc"), "--frames=41", "--stride=4", "--speed=1.25", "--taps=3", "--field-every=20"])
    (written,) = open_recordings([tmp_path / "a.nc"])
    assert (written.grid, written.time_unit) == (recording.grid, "c/U")
    np.testing.assert_allclose(written.times, recording.times[::20])
    np.testing.assert_array_equal(written.read(0, 3), recording.read(0, 41)[::20])
    log = np.genfromtxt(tmp_path / "a.taps.csv", delimiter=",", names=True)
    np.testing.assert_allclose(log["time"], simulation.times)
    np.testing.assert_allclose(log["tap3"], simulation.pressures[:, 2], rtol=1e-5)


def test_a_setting_out_of_range_is_refused_with_the_range(tmp_path):
    with pytest.raises(FlumecastError, match=r"`speed=` is 3; it must be from 0\.5 to 1\.5"):
        stall(speed=3)
    with pytest.raises(SystemExit, match="--frames is 0"):
        main(["cylinder", str(tmp_path / "a.nc"), "--frames", "0"])
    assert not list(tmp_path.iterdir())
