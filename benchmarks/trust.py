"""Faulty probes and unfamiliar flows on the simulated stall: how soon they are found, and what they cost."""

import argparse
from pathlib import Path

import numpy as np

from flumecast.model import Health, Status
from flumecast_offline.simulator import stall
from flumecast_offline.training import train
from protocol import Case

TRIAL_FRAMES = 700


def simulated(folder, name, **options):
    if not (path := folder / f"{name}.nc").exists():
        stall(stride=2, **options).write(path)
    return path


def shedding_period(case):
    """In frames: the peak of the cross-stream velocity's spectrum."""
    v = np.nan_to_num(case.fields[: case.n_train, 1, ::6, ::6] - case.mean[1, ::6, ::6])
    return len(v) / np.square(abs(np.fft.rfft(v, axis=0))).sum((1, 2)).argmax()


def dead_channels(case, model, samples):
    for dead in np.random.default_rng(0).permutation(len(model.channels))[:6].reshape(3, 2):
        alive = [{"x": c.x, "y": c.y, "components": [c.component]} for c in np.delete(model.channels, dead)]
        without, _ = case.train(rig={"installed": alive})
        frames = case.scored(model, np.where(np.isin(np.arange(samples.shape[1]), dead), np.nan, samples))
        error = case.error(model.decode(frames))
        reference = case.error(without.decode(case.scored(without, np.delete(samples, dead, 1))))
        print(f"Channels {dead} dead: {error:.3f}, {error / reference - 1:+.1%} on a model of the other 12; ", end="")
        print(f"band covers {case.coverage(model, frames):.1%}", flush=True)


def faults(case, model, samples, others):
    period, random, held = shedding_period(case), np.random.default_rng(0), samples[case.n_train :]
    index = np.arange(samples.shape[1])

    def swapped(s, c):
        other = (c + 1 + random.integers(len(index) - 1)) % len(index)
        return s[:, np.where(index == c, other, np.where(index == other, c, index))]

    changes = {
        "cm/s for m/s": lambda s, c: 100 * s,
        "still water": lambda s, c: case.noisy(0 * s),
        "one sign flipped": lambda s, c: np.where(index == c, -s, s),
        "two swapped": swapped,
        "one stuck": lambda s, c: np.where(index == c, s[0], s),
        "one reads only noise": lambda s, c: np.where(index == c, case.noisy(0 * s), s),
        "one reads elsewhere": lambda s, c: np.where(index == c, held[: len(s)][::-1], s),
    }
    for name, path in others.items():
        other = case.noisy(np.nan_to_num(model.read_channels(Case(path).fields)))
        changes[name] = lambda s, c, other=other: other[random.integers(len(other) - len(s)) :][: len(s)]
    print(f"\nA period is {period:.0f} frames.\n\n| fault | found within two periods | median delay, periods ", end="")
    print("| frames flagged after that |\n|---|---|---|---|")
    for name, change in changes.items():
        delays, flagged = [], []
        for channel, start in enumerate(np.linspace(0, len(held) - 2 * TRIAL_FRAMES, len(index)).astype(int)):
            fed, stream = held[start : start + 2 * TRIAL_FRAMES].copy(), model.stream()
            fed[TRIAL_FRAMES:] = change(fed[TRIAL_FRAMES:], channel)
            frames = stream.push(fed, np.arange(len(fed)) / model.rate)[TRIAL_FRAMES:]
            # The jump at the onset is left out, as it would give the fault away.
            alarm = (frames.status == Status.OUT_OF_RANGE) | (frames.health > Health.SPIKE).any(1) | (frames.doubt > 0)
            alarm[:3] = False
            delays.append(alarm.argmax() / period if alarm.any() else np.inf)
            flagged.append((frames.status > 0)[round(2 * period) :].mean())
        found = f"{np.sum(np.array(delays) <= 2)} of {len(delays)}"
        print(f"| {name} | {found} | {np.median(delays):.2f} | {np.mean(flagged):.0%} |", flush=True)
    for size in (2, 3, 5):
        spikes = random.random(samples.shape) < 0.002
        frames = case.scored(model, samples + spikes * size * samples.std(0) * random.choice([-1, 1], samples.shape))
        caught = (frames.health == Health.SPIKE)[spikes[case.n_train :]].mean()
        print(f"Spikes of {size} r.m.s.: {caught:.0%} set aside; error {case.error(model.decode(frames)):.3f}")


def conditions(folder):
    """One model of three angles, on those and on others. Only 24 degrees is long enough for a model of its own."""
    runs = {18: (4000, 43), 20: (2000, 45), 22: (8000, 42), 23: (2400, 46), 24: (8000, 44), 26: (8000, 41)}
    cases = {
        alpha: Case(simulated(folder, f"angle{alpha}", frames=frames, alpha=alpha, seed=seed))
        for alpha, (frames, seed) in runs.items()
    }
    recorded = (18, 22, 26)
    labels = [f"alpha={alpha}" for alpha in recorded]
    model, _ = cases[18].train(cases[22], cases[26], channels=14, conditions=labels, inputs="alpha")

    def told(case, alpha):
        samples = case.samples(model)
        samples[:, -1] = alpha
        return case.scored(model, samples)

    print("\n| angle | estimated as | stated deviation | error | in the band | error if given | in the band ", end="")
    print("| as the better recorded neighbour | out of range |\n" + "|---" * 9 + "|")
    for alpha, case in cases.items():
        estimated, given = told(case, np.nan), told(case, alpha)
        cells = [f"{estimated.outputs.mean():.1f} ± {estimated.outputs.std():.1f}"]
        cells.append(f"{estimated.output_uncertainty.mean():.1f}")
        for frames in (estimated, given):
            cells += [f"{case.error(model.decode(frames)):.3f}", f"{case.coverage(model, frames):.1%}"]
        neighbours = [case.error(model.decode(told(case, other))) for other in recorded if 0 < abs(other - alpha) < 4]
        cells.append(f"{min(neighbours):.3f}" if neighbours else "")
        cells.append(f"{np.mean(estimated.status == Status.OUT_OF_RANGE):.1%}")
        print(f"| {alpha} | {' | '.join(cells)} |", flush=True)
    case = cases[24]
    alone, _ = case.train(channels=14)
    print(f"\nA model of 24 degrees alone: {case.error(alone.decode(case.scored(alone, case.samples(alone)))):.3f}")


def other_speed(case, faster):
    model, _ = case.train(channels=14, freestream=1.0)
    for speed in (1.25, 1.0):
        samples = faster.samples(model)
        samples[:, -1] = faster.noisy(np.full(len(samples), speed))
        frames = faster.scored(model, samples, np.arange(len(samples)) * np.diff(faster.training.times).mean())
        print(f"\nAt 1.25 times the speed, told {speed}: error {faster.error(model.decode(frames)):.3f}, ", end="")
        print(f"{np.mean(frames.status == Status.OUT_OF_RANGE):.1%} out of range")


def pressure_taps(folder):
    """Every 20th field, and taps whose clock is 3.3 ahead; scored on every frame of another run."""
    slow = simulated(folder, "slow", frames=20_000, field_every=20, seed=5)
    later = Case(simulated(folder, "a22", frames=8000, seed=3))
    header, taps = slow.with_suffix(".taps.csv").read_text().split("\n", 1)
    rows = np.loadtxt(taps.splitlines(), delimiter=",")
    rows[:, 0] += 3.3
    np.savetxt(folder / "late.csv", rows, delimiter=",", header=header, comments="")
    samples = np.loadtxt(folder / "a22.taps.csv", delimiter=",", skiprows=1)[:, 1:]
    for offset in (None, 3.3):
        model = train(slow, probe_logs=folder / "late.csv", clock_offset=offset, say=print)
        live, alone = (later.scored(model, samples, step * np.arange(len(samples))) for step in (1 / model.rate, 1e3))
        errors = [later.error(model.decode(frames)) for frames in (live, alone)]
        print(f"14 taps: error {errors[0]:.3f}, {errors[1]:.3f} without history")


def main():
    parts = ["faults", "dead", "conditions", "speed", "taps"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the simulations are kept")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    if {"faults", "dead", "speed"} & set(given.only):
        case = Case(simulated(given.folder, "stall"))
        faster = simulated(given.folder, "fast", frames=2000, speed=1.25, seed=4)
    if {"faults", "dead"} & set(given.only):
        model, _ = case.train(channels=14)
        samples = case.samples(model)
        print(f"All 14 channels: error {case.error(model.decode(case.scored(model, samples))):.3f}")
    if "faults" in given.only:
        angles = {
            a: simulated(given.folder, f"a{a}", frames=8000 if 18 <= a <= 26 else 2500, alpha=a, seed=3)
            for a in (12, 18, 26, 30)
        }
        others = {f"{alpha} degrees, not 22": path for alpha, path in angles.items()}
        others["no fault: another run at 22 degrees"] = simulated(given.folder, "a22", frames=8000, seed=3)
        faults(case, model, samples, others | {"1.25 times the speed": faster})
    if "dead" in given.only:
        dead_channels(case, model, samples)
    if "conditions" in given.only:
        conditions(given.folder)
    if "speed" in given.only:
        other_speed(case, Case(faster))
    if "taps" in given.only:
        pressure_taps(given.folder)


if __name__ == "__main__":
    main()
