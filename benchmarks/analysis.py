"""Statistics and spectra against the truth of unseen frames."""

import argparse
from pathlib import Path

import numpy as np
from scipy.signal import welch

import flumecast
from protocol import Case

SIGNIFICANT = 0.3  # u'v' counts where u and v correlate by this much, and it is a tenth of its largest or more
HARMONICS = (1, 2, 4, 8)  # of the spectrum's peak
POINTS = 40  # whose spectra are compared, drawn in proportion to their energy


def true_stresses(fields):
    u, v = (each - each.mean(0, float).astype("f4") for each in fields.swapaxes(0, 1)[:2])
    return [np.einsum("fyx,fyx->yx", one, other, dtype=float) / len(u) for one, other in ((u, u), (v, v), (u, v))]


def ratios(statistics, truth, valid):
    """Of the energy and of u'v': the total over the truth's, and the median point's error."""
    uu, vv, uv = truth
    energy = (uu + vv) / 2
    counts = valid & (abs(uv) > SIGNIFICANT * np.sqrt(uu * vv)) & (abs(uv) > 0.1 * abs(uv[valid]).max())
    cells = []
    for found, true in (
        (statistics.energy.values[valid], energy[valid]),
        (statistics.stress_uv.values[counts], uv[counts]),
    ):
        cells += [f"{(found * np.sign(true)).sum() / abs(true).sum():.2f}", f"{np.median(abs(found / true - 1)):.1%}"]
    return cells


def unseen_run(case, model, speed, dead=()):
    """The scored frames, from a stream that has run through the others at the same speed."""
    samples = speed * case.samples(model)
    samples[:, list(dead)] = np.nan
    t = np.arange(len(samples)) / model.rate / speed
    return flumecast.open_log(model, samples, t).between(t[case.n_train])


def statistics_rows(case, model):
    valid = case.valid.all(0)
    truth = true_stresses(case.truth)
    runs = {"as trained": (1, ()), "1.1 times the speed": (1.1, ()), "3 of 7 probes dead": (1, range(6))}
    for label, (speed, dead) in runs.items():
        run = unseen_run(case, model, speed, dead)
        whole = run.statistics()
        at_speed = [speed**2 * each for each in truth]
        resolved = ratios(run.statistics(unresolved=False), at_speed, valid)[0]
        inside = abs(whole.energy - (at_speed[0] + at_speed[1]) / 2) <= whole.energy_ci
        bias = (whole.mean_u - speed * case.truth[:, 0].mean(0, float)).values[valid]
        mean_error = np.sqrt(np.square(bias).sum() / at_speed[0][valid].sum())
        cells = [resolved, *ratios(whole, at_speed, valid), f"{inside.values[valid].mean():.0%}", f"{mean_error:.1%}"]
        print("|", " | ".join([case.name, label, *cells, str(whole.untrusted_frames)]), "|", flush=True)


def spectrum_row(case, model):
    energy = np.where(case.valid.all(0), case.truth[:, 1].var(0), 0).astype(float)
    chosen = np.random.default_rng(0).choice(energy.size, POINTS, replace=False, p=(energy / energy.sum()).ravel())
    rows, columns = np.unravel_index(chosen, energy.shape)
    found = unseen_run(case, model, 1).spectrum(np.column_stack((model.x[columns], model.y[rows])))
    true = welch(case.truth[:, 1, rows, columns], model.rate, nperseg=2 * len(found.frequency), axis=0)[1][1:]
    peak = found.frequency.values[true.sum(1).argmax()]
    cells = []
    for harmonic in HARMONICS:
        band = abs(np.log2(found.frequency.values / (harmonic * peak))) <= 0.25
        resolved, whole = (found[name].values[band].sum() / true[band].sum() for name in ("v_resolved", "v"))
        cells.append(
            f"{resolved:.2f}, **{whole:.2f}**, {found.v_coherence.values[band].mean():.2f}" if band.any() else ""
        )
    return f"| {case.name} | {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flows", nargs="+", type=Path)
    parser.add_argument("--models", type=Path, help="keeps each flow's model here, and uses it again")
    given = parser.parse_args()
    print(
        "| set | run | resolved energy | energy | typical point | u'v' | typical point |",
        "in its interval | mean | left out |",
    )
    spectra = []
    for flow in given.flows:
        case = Case(flow)
        kept = given.models and given.models / case.name
        model = flumecast.load(kept) if kept and kept.exists() else case.train(probes=7)[0]
        if kept and not kept.exists():
            model.save(kept)
        statistics_rows(case, model)
        spectra.append(spectrum_row(case, model))
    print(f"\n| set | {' | '.join(f'{harmonic} times the peak' for harmonic in HARMONICS)} |", *spectra, sep="\n")


if __name__ == "__main__":
    main()
