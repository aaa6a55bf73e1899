"""Described instruments: their options, placement, signals and scores."""

from dataclasses import replace

import numpy as np
import pytest

from flumecast import FlumecastError
from flumecast.cli.main import main
from flumecast.feed.frames import FrameReplay
from flumecast.model import Channel, Status
from flumecast.model.instrument import Instrument, Tolerance
from flumecast.model.sensing import ChannelReader
from flumecast_offline.flows.flow import prepare
from flumecast_offline.probes.mounting import draw_mounting
from flumecast_offline.probes.placement.placing import place
from flumecast_offline.probes.response import respond
from flumecast_offline.probes.signals import cut_signals
from flumecast_offline.probes.simulated import Frames, simulate
from flumecast_offline.recipe import Recipe, make_recipe
from flumecast_offline.training import train
from support.flows import GRID, RATE, SOLID, X, Y, as_recording, fit, relative_error, wake, write_netcdf

KINGS_LAW = {"a": 1.4, "b": 0.9, "n": 0.45}
MIXED = [
    {"preset": "adv", "probes": 1, "rate": 10},
    {"preset": "hot-film", "probes": 2, "rate": RATE, "kings_law": KINGS_LAW},
    {"preset": "pitot", "probes": 1, "density": 1000},
]


def reversing_wake(frames, seed=0):
    """Its strongest fluctuations lie where the flow reverses."""
    fields = wake(frames, seed)
    fields[:, 0] -= 0.5 * np.exp(-((Y[:, None] / 0.3) ** 2))
    return fields


def prepared(fields, folder, grid=GRID):
    return prepare([as_recording(fields, grid)], Recipe(probes=1), folder, 40)


def at(channel):
    return np.abs(Y - channel.y).argmin(), np.abs(X - channel.x).argmin()


@pytest.fixture(scope="module")
def reversing(tmp_path_factory):
    return prepared(reversing_wake(400), tmp_path_factory.mktemp("flow"))


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return fit(wake(1200), tmp_path_factory.mktemp("mixed"), instruments=MIXED)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"instrument": "laser"}, "`instrument=`.*'adv'"),
        ({"gain_tolerance": 5}, "0.05 for 5%"),
        ({"instrument": "hot-film", "kings_law": (1, 2)}, "all three from the film's calibration"),
        ({"instrument": "adv", "kings_law": (1, 2, 0.5)}, 'goes with `instrument="hot-film"`'),
        ({"density": 1000}, 'goes with `instrument="pitot"`'),
        ({"instruments": ["adv", "adv"]}, "its own name"),
        ({"instruments": MIXED, "instrument": "adv"}, "a rig of one kind"),
        ({"instruments": MIXED, "probe_rate": 50}, "hot-film samples at 100"),
        ({"instruments": MIXED, "installed": (1, 0)}, "needs a kind out of adv, hot-film, pitot"),
        ({"instrument": "adv", "probe_logs": "log.csv", "probes": None}, "cannot be described"),
        ({"instrument": "hot-film", "method": "l2"}, "with their signs"),
        ({"probe_lag": 0.1, "method": "recovery"}, "a delay or a lag"),
        ({"instruments": ["adv", {"rate": 100}], "method": "epod"}, "one rate"),
    ],
)
def test_what_no_rig_can_be_is_refused(options, message):
    with pytest.raises(FlumecastError, match=message):
        make_recipe(None, {"probes": 2} | options)


def test_a_total_is_shared_in_proportion_and_the_rate_follows_the_kinds_in_use():
    recipe = Recipe(instruments=[{"preset": "adv", "probes": 4}, {"preset": "hot-film", "probes": 1, "rate": 500}])
    assert (recipe.counts, recipe.probe_rate) == ([4, 1], 500)
    assert make_recipe(recipe, {"probes": 10}).counts == [8, 2]
    few = make_recipe(recipe, {"probes": 2})
    assert (few.counts, few.probe_rate) == ([2, 0], 25)
    assert "probe_rate" not in few.without_folders()


def test_presets_are_converted_to_the_datas_units(tmp_path):
    in_mm = GRID.model_copy(
        update={"x": tuple(1000 * X), "y": tuple(1000 * Y), "length_unit": "mm", "units": ("cm/s",) * 2}
    )
    flow = prepared(100 * wake(200), tmp_path, in_mm)
    (tube,) = place([flow], flow.pod, Recipe(probes=1, instrument="pitot", density=1000))
    assert (tube.instrument.volume, tube.instrument.tolerance.position) == pytest.approx((3, 1))
    assert tube.instrument.noise == pytest.approx(1, rel=0.1)
    assert (tube.unit, tube.instrument.law.reading(np.array(200.0))) == ("Pa", pytest.approx(2000))


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({"length_unit": "px"}, {"instrument": "adv"}, "lengths are in px.*`probe_volume=`, `position_tolerance=`"),
        ({"units": ("", "")}, {"instrument": "pitot", "density": 998}, "feed velocities"),
        ({}, {"position_tolerance": 2}, "Lengths are in the data's unit, m"),
        ({}, {"probe_delay": 20}, "Times are in the data's unit, s"),
        ({}, {"instrument": "hot-film", "allow": (0, 3, -0.05, 0.05)}, "never reverses have room for 0 to 0"),
    ],
)
def test_what_the_data_cannot_serve_is_refused(reversing, grid, options, message):
    flow = replace(reversing, geometry=GRID.model_copy(update=grid))
    with pytest.raises(FlumecastError, match=message):
        place([flow], flow.pod, make_recipe(None, {"probes": 2} | options))


def test_a_lag_is_refused_where_the_frames_cannot_show_it(tmp_path):
    shuffled = np.random.default_rng(0).permutation(wake(150))
    with pytest.raises(FlumecastError, match=r"not time-resolved.*`probe_lag=0`"):
        fit(shuffled, tmp_path, probes=2, instrument="pitot")
    assert fit(shuffled, tmp_path, probes=2, instrument="pitot", probe_lag=0).channels[0].instrument.kind == "pitot"


@pytest.mark.parametrize("placement", ["auto", "qdeim", "deim", "qr", "random"])
def test_every_placement_keeps_the_counts_the_constraints_and_blind_probes_out_of_reversal(
    reversing, placement, tmp_path
):
    np.save(tmp_path / "cost.npy", np.broadcast_to(1 + X, SOLID.shape))
    rig = {"spacing": 0.25, "forbid": [(2, 3, -1, 1)], "cost": tmp_path / "cost.npy", "budget": 9}
    kinds = [MIXED[0], MIXED[1] | {"probes": 3}, MIXED[2]]
    channels = place([reversing], reversing.pod, Recipe(instruments=kinds, placement=placement, rig=rig), True)
    assert [channel.name for channel in channels] == ["p1_u", "p1_v", "p2_speed", "p3_speed", "p4_speed", "p5_u"]
    places = np.array([channel.place for channel in channels[1:]])
    assert np.linalg.norm(places[:, None] - places, axis=2)[np.triu_indices(5, 1)].min() >= 0.25
    assert places[:, 0].max() < 2
    assert (1 + places[:, 0]).sum() <= 9.001
    slowest = reversing_wake(400)[:, 0].min(0)
    assert all(slowest[at(channel)] > 0 for channel in channels[2:])


def test_probes_that_read_the_sign_do_go_where_the_flow_reverses(reversing):
    slowest = reversing_wake(400)[:, 0].min(0)
    assert min(slowest[at(channel)] for channel in place([reversing], reversing.pod, Recipe(probes=5))) < 0


def test_an_installed_film_in_a_reversing_flow_is_noted():
    notes = []
    train(as_recording(reversing_wake(150)), instrument="hot-film", installed=(1.5, 0), effort=0, say=notes.append)
    assert any("The flow reverses at the installed hot-film p1" in note for note in notes)


def test_no_probe_goes_where_its_position_matters(tmp_path):
    fields = wake(400)
    steep = X > 1
    fields[..., steep] += 2 * (-1) ** np.arange(steep.sum())  # the same fluctuations, on a jagged mean
    flow = prepared(fields, tmp_path)
    exact, loose = (place([flow], flow.pod, Recipe(probes=4, position_tolerance=size)) for size in (0, 0.02))
    assert max(channel.x for channel in exact) > 1
    assert max(channel.x for channel in loose) < 1


def test_a_described_perfect_probe_is_placed_as_one_that_is_not_described(reversing):
    plain, described = (place([reversing], reversing.pod, Recipe(probes=4, probe_lag=lag), True) for lag in (None, 0))
    assert [channel.place for channel in plain] == [channel.place for channel in described]


def test_mountings_read_in_pieces_join_up_as_one_signal(reversing):
    instrument = Instrument(lag=0.03, delay=0.025, volume=0.2, tolerance=Tolerance(gain=1e-9))
    channels = [Channel(name="a", probe="a", component="v", x=1.23, y=0.1, instrument=instrument)]
    signals = simulate(Frames.of(reversing), channels, np.zeros(1), np.random.default_rng(0))
    whole = cut_signals(reversing, channels, 0).values
    np.testing.assert_allclose(signals.values, whole, atol=0.01 * whole.std())


def test_a_slow_instrument_holds_its_value_and_its_noise(reversing):
    slow = Instrument(rate=RATE / 5, tolerance=Tolerance(position=0.01))
    channels = [Channel(name="a", probe="a", component="u", x=1.2, y=0.5, instrument=slow)]
    quiet, noisy = (
        simulate(Frames.of(reversing), channels, np.array([noise]), np.random.default_rng(0)) for noise in (0, 0.1)
    )
    held = noisy.noisy(0).reshape(-1, 5)
    assert (held == held[:, :1]).all()
    assert (noisy.values - quiet.values).std() == pytest.approx(0.1, rel=0.25)


def test_mixed_instruments_are_fed_raw_and_a_held_value_is_not_stuck(mixed):
    assert mixed.rate == RATE
    assert [channel.unit for channel in mixed.channels] == ["m/s", "m/s", "V", "V", "Pa"]
    fields = wake(600, seed=5)
    t = np.arange(600) / RATE
    u, v, *_ = (fields[:, index, *at(channel)] for index, channel in enumerate(mixed.channels[:2]))
    speeds = [np.hypot(*fields[:, :, *at(channel)].T) for channel in mixed.channels[2:4]]
    along = fields[:, 0, *at(mixed.channels[4])]
    velocities = respond(t, np.column_stack((u, v, *speeds, along)), mixed.channels, 1 / RATE)
    velocities[:, 2:] += 0.005 * np.random.default_rng(0).standard_normal((600, 3))
    assert (velocities[:10, 0] == velocities[0, 0]).all()
    raw = np.column_stack(
        (velocities[:, :2], np.sqrt(1.4 + 0.9 * velocities[:, 2:4] ** 0.45), 500 * velocities[:, 4] ** 2)
    )

    estimates = mixed.estimate(raw, t)[100:]
    assert (estimates.status == Status.OK).mean() > 0.95
    error = relative_error(mixed.decode(estimates), fields[100:])
    assert error < 1.1 * mixed.manifest.provenance["error"][0] < 0.9
    assert mixed.score(as_recording(fields)).error == pytest.approx(error, rel=0.1)


def test_a_replay_has_the_instruments_timing_and_noise_before_their_laws(mixed):
    fields = wake(120, seed=5)
    replay = FrameReplay(as_recording(fields), mixed, print, respond)
    quiet, noisy = (
        mixed.runtime.laws.velocities(replay._samples(range(50, 120), fields[50:], noise)) for noise in (0, 0.01)
    )
    wanted = respond(np.arange(120) / RATE, mixed.runtime.sense(fields), mixed.channels, 1 / RATE)
    np.testing.assert_allclose(quiet, wanted[50:], atol=1e-4)
    np.testing.assert_allclose((noisy - quiet).std(0), 0.01, rtol=0.3)


def test_a_tolerance_lowers_the_error_on_unseen_rigs_and_the_band_holds(tmp_path):
    tolerance = Tolerance(position=0.03, angle=3, gain=0.05)
    options = {f"{fault}_tolerance": size for fault, size in tolerance.model_dump().items()}
    fields = wake(300, seed=5)

    def on_rigs(model):
        random = np.random.default_rng(11)
        figures = []
        for _ in range(10):
            rig = draw_mounting(model.channels, GRID, model.runtime.fluid, random, tolerance)
            reader = ChannelReader(GRID, rig, model.runtime.fluid)
            samples = reader.read(fields.reshape(300, -1)[:, reader.cells]) + random.normal(0, 0.003, (300, len(rig)))
            estimated = model.reconstruct(samples)[50:]
            inside = np.abs(estimated - fields[50:]) <= 1.96 * model.uncertainty(samples)[50:]
            figures.append((relative_error(estimated, fields[50:]), inside[..., ~SOLID].mean()))
        return np.mean(figures, 0)

    told_error, told_band = on_rigs(fit(wake(1500), tmp_path, probes=5, noise=0.003, **options))
    untold_error, untold_band = on_rigs(fit(wake(1500), tmp_path, probes=5, noise=0.003))
    assert told_error < 0.85 * untold_error
    assert untold_band > 0.9  # since the stream sees that the rig is off
    assert 0.92 < told_band < 0.985


def test_flags_describe_one_kind_and_training_shows_it(tmp_path, capsys):
    data = write_netcdf(tmp_path / "piv.nc", wake(150))
    flags = "--probes 2 --effort 0 --instrument hot-film --kings-law 1.4,0.9,0.45 --installed 2,0.6,kind=hot-film"
    with pytest.raises(SystemExit) as end:
        main(["train", str(data), "-o", str(tmp_path / "model"), *flags.split()])
    assert not end.value.code
    assert "fed in V: reading^2 = 1.4 + 0.9 U^0.45, with U in m/s" in capsys.readouterr().out
    assert "p1_speed,p1,speed,2,0.6,,V,m,hot-film,speed" in (tmp_path / "model" / "probes.csv").read_text()
