"""Known inputs and outputs on simulated flows: the spinning cylinder, its closed loop, and lift on the stall."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import flumecast
from flumecast.model import Status
from flumecast_offline.readers import open_recordings
from flumecast_offline.simulator import cylinder, stall
from flumecast_offline.training import train
from live import serving
from protocol import NOISE, Case

ROOT = Path(__file__).parents[1]
SETTLED = 40  # frames, by which the models' memory is full
SWEEP = np.linspace(0.2, 2.5, 300) / 30  # cycles a frame, to either side of the shedding's 1 in 30
OTHER_FORCING = {  # of kinds that training does not draw, by frame
    "a sweep of frequency": 0.8 * np.sin(2 * np.pi * SWEEP.cumsum()),
    "at rest": np.zeros(200),
}


def forces(path):
    return np.genfromtxt(path.with_suffix(".forces.csv"), delimiter=",", names=True)


def simulated(folder, name, simulation):
    if not (path := folder / f"{name}.nc").exists():
        simulation.write(path)
    return path


def trained(folder, data, recipe=None, **options):
    if not folder.exists():
        train(data, recipe, folder, say=lambda _: None, **options)
    return flumecast.load(folder)


def relative_error(estimate, truth, mean):
    return float(np.sqrt(np.nanmean(np.square(estimate - truth)) / np.nanmean(np.square(truth - mean))))


def unseen_runs(folder):
    """By name: the fields and the log of forces."""
    paths = {"random, another seed": simulated(folder, "spin2", cylinder(800, spin=1, seed=2, stride=2))}
    for number, (name, spin) in enumerate(OTHER_FORCING.items()):
        simulation = cylinder(len(spin), stride=2)
        simulation.spin = spin
        paths[name] = simulated(folder, f"forcing{number}", simulation)
    for name, path in paths.items():
        (recording,) = open_recordings([path])
        yield name, recording.read(0, len(recording)), forces(path)


def wake_model(folder):
    data = simulated(folder, "spin", cylinder(3000, spin=1, seed=1, stride=2))
    recipe = ROOT / "models" / "wake-control.toml"
    return trained(folder / "models" / "wake", data, recipe, probe_logs=data.with_suffix(".forces.csv"))


def spinning(folder):
    told = wake_model(folder)
    untold = trained(folder / "untold", folder / "spin.nc", probes=3)
    noise = NOISE * np.sqrt(np.nanmean(np.square(told.runtime.fluctuation())))
    print("| forcing | error | without the input | `ok` | in 95% band | lift's error | lift in its band |")
    for name, fields, logged in unseen_runs(folder):
        errors = []
        for model in (untold, told):
            samples = model.read_channels(fields)
            samples += noise * np.random.default_rng(0).standard_normal(samples.shape)
            if model is told:
                samples[:, -1] = logged["spin"]
            frames = model.estimate(samples)[SETTLED:]
            truth = fields[SETTLED:]
            errors.append(relative_error(model.decode(frames), truth, truth.mean(0)))
        misses = np.abs(told.decode(frames) - truth)
        inside = (misses <= 1.96 * told.runtime.spread(frames))[np.isfinite(misses)].mean()
        lift = logged["lift"][SETTLED:]
        lift_inside = np.mean(np.abs(frames.outputs[:, 0] - lift) <= 1.96 * frames.output_uncertainty[:, 0])
        print(
            f"| {name} | {errors[1]:.3f} | {errors[0]:.3f} | {np.mean(frames.status == Status.OK):.0%} | {inside:.1%} "
            f"| {relative_error(frames.outputs[:, 0], lift, lift.mean()):.3f} | {lift_inside:.0%} |",
            flush=True,
        )


def closed_loop(folder):
    model = wake_model(folder)
    with tempfile.TemporaryDirectory() as data, serving(model.path.parent, data) as server:
        subprocess.run([sys.executable, ROOT / "examples" / "damp_wake.py", "--url", server.url], check=True)


def lift_on_stall(path):
    case = Case(path)
    lift = forces(path)["lift"]
    fitted, scored = np.split(lift, [case.n_train])
    print("| probes placed for | lift's error | a regression on the same probes | in 95% band | the field's error |")
    for aim in ((), "lift"):
        model, _ = case.train(probes=7, probe_logs=path.with_suffix(".forces.csv"), predict="lift", aim=aim)
        samples = case.samples(model)
        frames = case.scored(model, samples)
        before, after = np.split(np.column_stack((samples, np.ones(len(samples)))), [case.n_train])
        regression = after @ np.linalg.lstsq(before, fitted)[0]
        errors = [relative_error(each, scored, fitted.mean()) for each in (frames.outputs[:, 0], regression)]
        inside = np.mean(np.abs(frames.outputs[:, 0] - scored) <= 1.96 * frames.output_uncertainty[:, 0])
        field = case.error(model.decode(frames))
        print(f"| {aim or 'the field'} | {errors[0]:.3f} | {errors[1]:.3f} | {inside:.1%} | {field:.3f} |", flush=True)


def main():
    parts = ["spinning", "loop", "lift"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the simulations and the cylinder's models are kept")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    if "spinning" in given.only:
        spinning(given.folder)
    if "loop" in given.only:
        closed_loop(given.folder)
    if "lift" in given.only:
        lift_on_stall(simulated(given.folder, "stall", stall(stride=2, seed=48)))


if __name__ == "__main__":
    main()
