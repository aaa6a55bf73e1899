"""`train` takes the data and the options as a notebook has them."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import flumecast_offline.training
from flumecast import FlumecastError
from flumecast.cli.main import main
from flumecast.errors import as_flags
from flumecast_offline import Recipe, open_recordings, train
from flumecast_offline.recipe import make_recipe
from support.flows import RATE, as_recording, write_netcdf

QUICK = {"probes": 2, "effort": 0, "modes": 8}


def graphs(model):
    return model.manifest.files


def test_a_dataset_a_path_and_a_recording_give_one_model(dataset, unseen, tmp_path, monkeypatch):
    path = write_netcdf(tmp_path / "piv.nc", unseen)
    monkeypatch.chdir(tmp_path)
    models = [train(data, **QUICK) for data in (dataset, "piv.nc", [path], as_recording(unseen))]
    assert all(graphs(model) == graphs(models[0]) for model in models)
    assert (models[0].path, list(tmp_path.iterdir())) == (None, [path])
    assert train is flumecast_offline.training.train


def test_an_array_trains_and_is_told_what_was_assumed(dataset, unseen, capsys):
    labelled = train(dataset, **QUICK)
    bare = train(unseen, rate=RATE, **QUICK)
    assert "x and y count grid points" in capsys.readouterr().err
    assert_array_equal(bare.x, np.arange(24))
    assert_allclose(*(model.reconstruct(model.read_channels(unseen[:50])) for model in (bare, labelled)), atol=1e-5)


def test_the_recipes_read_options_hold_and_only_once(unseen, tmp_path):
    path = write_netcdf(tmp_path / "piv.nc", unseen)
    recipe = Recipe(**QUICK, read={"frames": "100:500", "velocity_scale": 10})
    for data in (path, open_recordings(path), open_recordings(path, recipe.read)):
        model = train(data, recipe)
        assert model.manifest.provenance["frames"] == [400]
        assert_allclose(model.mean(), 10 * unseen[100:500].mean(0), atol=1e-4)


@pytest.mark.parametrize(
    ("keywords", "nested"),
    [
        ({"spacing": 2, "rate": 750}, {"rig": {"spacing": 2}, "read": {"rate": 750}}),
        ({"forbid": (0, 1, 2, 3)}, {"rig": {"forbid": [(0, 1, 2, 3)]}}),
        (
            {"installed": [(1, 2), (3, 4, 30)]},
            {"rig": {"installed": [{"x": 1, "y": 2}, {"x": 3, "y": 4, "angle": 30}]}},
        ),
        ({"installed": np.array([[1, 2]])}, {"rig": {"installed": [{"x": 1, "y": 2}]}}),
        ({"measure": "u"}, {"rig": {"measure": ["u"]}}),
        ({"frames": slice(None, 1400, 2)}, {"read": {"frames": ":1400:2"}}),
        ({"conditions": [18, 22]}, {"conditions": ["18", "22"]}),
        ({"map": {"p1_u": "ai0"}, "log_rate": 200}, {"log": {"map": ["p1_u=ai0"], "log_rate": ["200"]}}),
        ({"modes": np.int64(5), "method": " L2 "}, {"modes": 5, "method": "l2"}),
    ],
)
def test_any_option_may_be_a_keyword(keywords, nested):
    assert make_recipe(None, {"probes": 3, **keywords}) == Recipe(probes=3, **nested)


def test_keywords_override_a_recipe_and_keep_the_rest(tmp_path):
    (tmp_path / "recipe.toml").write_text('channels = 4\nnoise = 0.1\n[rig]\nspacing = 1\nmeasure = ["u"]\n')
    for base in (tmp_path / "recipe.toml", Recipe(channels=4, noise=0.1, rig={"spacing": 1, "measure": ["u"]})):
        changed = make_recipe(base, {"probes": 2, "spacing": 3})
        assert changed == Recipe(probes=2, noise=0.1, rig={"spacing": 3, "measure": ["u"]})


@pytest.mark.parametrize(
    ("option", "value", "in_python", "on_the_command_line"),
    [
        ("spacing", -1, "`spacing=`: ", "--spacing: "),
        ("sparsity", 2, '`sparsity=` goes with `method="l1"`', "--sparsity goes with --method l1"),
        ("lead", 99, "`lead=` is 99", "--lead is 99"),
        ("frames", "9000:", "`frames=", "--frames"),
    ],
)
def test_python_errors_name_arguments_and_the_command_names_flags(
    flow_file, tmp_path, option, value, in_python, on_the_command_line
):
    with pytest.raises(FlumecastError) as refusal:
        train(flow_file, probes=2, **{option: value})
    with pytest.raises(SystemExit) as exited:
        main(["train", str(flow_file), "-o", str(tmp_path / "model"), "--probes=2", f"--{option}={value}"])
    assert in_python in str(refusal.value)
    assert "--" not in str(refusal.value).replace(str(flow_file), "")
    assert on_the_command_line in str(exited.value)
    assert "`" not in str(exited.value)


def test_an_argument_with_a_value_becomes_the_flag_that_gives_it():
    message = '`history=False`, `start_together=True`, `probe_logs=`, `map=["a=b", "c=d"]` or `flumecast train`'
    assert as_flags(message) == "--no-history, --start-together, --probe-log, --map a=b,c=d or `flumecast train`"


def test_components_along_one_axis_are_taken_by_their_labels(dataset):
    packed = dataset[["v", "u"]].to_dataarray("component", name="velocity").assign_attrs(units="m/s")
    for data in (packed, packed.to_dataset()):
        assert graphs(train(data, **QUICK)) == graphs(train(dataset, **QUICK))


@pytest.mark.parametrize(
    "call",
    [
        "from flumecast_offline import train",
        "import flumecast; flumecast.Model.score(None, 'piv.nc')",
        "from flumecast.cli.main import main; main(['train', 'piv.nc'])",
    ],
)
def test_the_light_install_is_told_which_extra_it_lacks(call):
    without_dask = "import sys; sys.modules['dask'] = None; "
    ended = subprocess.run([sys.executable, "-c", without_dask + call], capture_output=True, text=True)
    assert ended.returncode == 1
    assert 'comes with the "train" extra' in ended.stderr.splitlines()[-1]
