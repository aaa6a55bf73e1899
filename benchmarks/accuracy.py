"""Error against channels for the default model, beside pysensors, on NetCDF sets. Draws docs/accuracy.png."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pysensors
from matplotlib.figure import Figure
from sklearn.utils.extmath import randomized_svd

from flumecast.model import Status
from protocol import Case


def peer_errors(case, counts):
    """The better of QR and TPGR, with modes and noise tuned on the scored frames, in pysensors' favour."""
    x, n = (case.fields - case.mean)[:, case.valid], case.n_train
    most = min(200, n - 1)
    _, sigma, modes = randomized_svd(x[:n], most, n_iter=5, random_state=0)
    truth = x[n:] @ modes.T
    energy = np.square(x[n:]).sum(dtype=float)

    def errors(count):
        for rank in {min(count, most), min(2 * count, most), most}:
            prior, basis = sigma[:rank] / n**0.5, pysensors.basis.Custom(modes.T, n_basis_modes=rank).fit(x[:n])
            for noise in prior.mean() * np.array([1, 0.3, 0.1, 0.03, 0.01]):
                for optimizer in (
                    pysensors.optimizers.QR(),
                    pysensors.optimizers.TPGR(count, prior=prior, noise=noise),
                ):
                    peer = pysensors.SSPOR(basis, optimizer, count).fit(x[:n], prefit_basis=True, quiet=True, seed=0)
                    found = peer.predict(case.noisy(x[n:, peer.selected_sensors]), prior=prior, noise=noise)
                    found = found.astype("f4") @ modes.T
                    yield np.sqrt(1 + (np.square(found).sum(dtype=float) - 2 * np.vdot(found, truth)) / energy)

    with warnings.catch_warnings(action="ignore"):
        return {count: min(errors(count)) for count in counts if count <= most}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--channels", type=int, nargs="+", default=[5, 14, 50])
    parser.add_argument("--picture", type=Path, default=Path(__file__).parents[1] / "docs" / "accuracy.png")
    given = parser.parse_args()
    figure = Figure(figsize=(2.9 * len(given.sets), 3.2), layout="constrained")
    print("| set | channels | error | without history | pysensors | with twice the channels | in 95% band ", end="")
    print("| set aside | out of range | fit |\n" + "|---" * 10 + "|")
    for path, axes in zip(given.sets, figure.subplots(1, len(given.sets), sharey=True, squeeze=False)[0], strict=True):
        case, ours = Case(path), []
        counts = [count for count in given.channels if 2 * count < case.n_train]
        peer = peer_errors(case, sorted({*counts, *(2 * count for count in counts)}))
        for count in counts:
            model, seconds = case.train(channels=count)
            samples = case.samples(model)
            frames, alone = (case.scored(model, samples, t) for t in (None, 2 * model.window * np.arange(len(samples))))
            ours.append([case.error(model.decode(estimates)) for estimates in (frames, alone)])
            errors = " | ".join(f"{error:.3f}" for error in (*ours[-1], peer[count], peer[2 * count]))
            alarms = f"{np.mean(frames.health > 0):.2%} | {np.mean(frames.status == Status.OUT_OF_RANGE):.1%}"
            coverage = case.coverage(model, frames)
            print(f"| {case.name} | {count} | {errors} | {coverage:.1%} | {alarms} | {seconds:.0f} s |", flush=True)
        axes.plot(counts, np.array(ours)[:, 0], "o-", label="flumecast")
        axes.plot(counts, np.array(ours)[:, 1], "o:", color="C0", fillstyle="none", label="without history")
        axes.plot(list(peer), list(peer.values()), "s-", color="C1", label="pysensors, tuned")
        axes.set(xscale="log", xlabel="channels", ylim=(0, 1), title=case.name.replace("stall", "stall (simulated)"))
        axes.set_xticks(list(peer), map(str, peer))
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("r.m.s. error / r.m.s. fluctuation")
    figure.axes[0].legend(frameon=False)
    figure.savefig(given.picture, dpi=110)


if __name__ == "__main__":
    main()
