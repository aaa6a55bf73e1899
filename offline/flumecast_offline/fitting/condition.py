"""One condition's estimator: fitted once to be scored, with its settings chosen, and again on all frames."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.model import Channel
from flumecast.model.bundle.rules import RULES
from flumecast.model.channels import channel_weights
from flumecast.model.inference.estimator import load_estimator
from flumecast_offline.bases import Basis
from flumecast_offline.export.graphs import estimator_graph
from flumecast_offline.fitting.sizing import kept_modes
from flumecast_offline.flows.flow import Flow
from flumecast_offline.methods import extended_pod as aerofoil
from flumecast_offline.methods import l2 as least_squares
from flumecast_offline.methods.auto import ridge
from flumecast_offline.methods.method import Estimator, Layers
from flumecast_offline.probes.signals import Examples, Signals
from flumecast_offline.recipe import PAPER_METHODS, Recipe

FEWEST_NETWORK_EXAMPLES, NETWORK_VALIDATION = 300, 0.15
WORTH_A_NETWORK = 0.985  # in square error
EPOCHS, FEWEST_STEPS, MOST_STEPS, ENSEMBLE = 120, 500, 6000, 3
HARMLESS_TRIM, FEWEST_KEPT_MODES = 1.001, 50
CHECKED_FRAMES = 400


@dataclass(frozen=True)
class Task:
    """What is fixed before any weights are fitted."""

    flow: Flow
    channels: tuple[Channel, ...]
    signals: Signals
    lags: Floats
    penalty: ridge.Penalty
    recipe: Recipe


@dataclass(frozen=True)
class Check:
    """Estimates of fitted frames from noisy probes, by weights that had not seen them where the method allows."""

    frames: Ints
    coefficients: Floats
    without_network: Floats


@dataclass(frozen=True)
class Fit:
    basis: Basis
    examples: Examples
    extra: Floats  # (input,), what joins the diagonal of the inputs' covariance
    estimator: Estimator
    losses: Floats = field(default_factory=lambda: np.empty((0, 2)))  # the SNN's, (epoch, training or validation)


def fit_and_check(task: Task, basis: Basis) -> tuple[Fit, Check]:
    """Also settles, on validation, whether `auto` has a network."""
    fit = _linear(task, basis)
    examples, targets = fit.examples, basis.coefficients[fit.examples.frames].astype(np.float64)
    random = np.random.default_rng(task.recipe.seed)
    if task.recipe.method != "auto":
        rows = np.unique(np.linspace(0, len(examples) - 1, CHECKED_FRAMES).astype(int))
        fit = _refined(task, fit)
        noisy = examples.inputs[rows] + examples.noise * random.standard_normal((len(rows), len(examples.noise)))
        estimates = _apply(fit, noisy)
        return fit, Check(examples.frames[rows], estimates, estimates)
    noisy = examples.inputs + examples.noise * random.standard_normal(examples.inputs.shape)
    linear = ridge.out_of_fold(examples, targets, task.penalty, noisy)
    check = Check(examples.frames, linear, linear)
    if len(examples) >= FEWEST_NETWORK_EXAMPLES and task.recipe.effort:
        fit, check = _with_network_if_it_helps(task, fit, noisy) or (fit, check)
    return fit, check


def refit(task: Task, scored: Fit, basis: Basis) -> Fit:
    """New weights for `scored`'s settings, from all the frames of `basis`."""
    fit = _refined(task, _linear(task, basis))
    if not scored.estimator.networks:
        return fit
    networks = tuple(_network(task, fit, slice(None), member) for member in range(1, ENSEMBLE + 1))
    return replace(fit, estimator=replace(fit.estimator, networks=networks))


def _linear(task: Task, basis: Basis) -> Fit:
    flow, recipe = task.flow, task.recipe
    examples = Examples.of(task.signals, flow.times[: len(basis.coefficients)], task.lags, recipe.lead)
    extra = task.penalty.variance(examples)
    if recipe.method == "auto":
        gain = ridge.solve(examples.inputs, basis.coefficients[examples.frames], extra)
        deviation = np.tile(examples.deviation, len(task.lags))
        return Fit(basis, examples, extra, Estimator({"conditional_mean": gain.T / deviation}))
    cells, weights = channel_weights(flow.grid, task.channels, flow.fluid.ravel())
    probed = (basis.modes[:, cells] * weights).sum(-1)
    if recipe.method in PAPER_METHODS:
        extra = task.penalty.weight + (flow.probe_noise(None) / examples.deviation) ** 2  # whatever --noise is
    if recipe.method == "recovery":
        estimator = aerofoil.recovery(probed)
    elif recipe.method in PAPER_METHODS:
        amplitudes = basis.singular_values if recipe.method == "quasi-epod" else None
        estimator = aerofoil.extended_pod(probed, examples.inputs * examples.deviation, amplitudes)
    else:
        # By default, the value that is best if all modes are as strong as their mean.
        weight = recipe.ridge or max(task.signals.noise**2, 1e-12 * basis.variance.max()) / basis.coefficients.var()
        estimator = least_squares.regularised(probed, float(weight))
        if recipe.method == "l1":
            estimator = least_squares.thresholded(probed, float(weight), kept_modes(recipe, *probed.shape[::-1]))
    return Fit(basis, examples, extra, estimator)


def _refined(task: Task, fit: Fit) -> Fit:
    if not task.recipe.refine:
        return fit
    from flumecast_offline.methods.snn.network import train_snn

    inputs, targets = _apply(fit, fit.examples.inputs), fit.basis.coefficients[fit.examples.frames]
    layers, losses = train_snn(inputs, targets, task.flow.timescale.resolved, task.recipe.effort, task.recipe.seed)
    return replace(fit, estimator=replace(fit.estimator, snn=layers), losses=losses)


def _with_network_if_it_helps(task: Task, fit: Fit, noisy: Floats) -> tuple[Fit, Check] | None:
    split = round((1 - NETWORK_VALIDATION) * len(fit.examples))
    early = _gain(fit, slice(split)).T / np.tile(fit.examples.deviation, len(task.lags))
    networks, frames = (_network(task, fit, slice(split), 0),), fit.examples.frames[split:]
    linear, full = (
        _apply(replace(fit, estimator=Estimator({"conditional_mean": early}, networks=own)), noisy[split:])
        for own in ((), networks)
    )
    truth = fit.basis.coefficients[frames]
    if np.square(full - truth).sum() > WORTH_A_NETWORK * np.square(linear - truth).sum():
        return None
    return replace(fit, estimator=replace(fit.estimator, networks=networks)), Check(frames, full, linear)


def _gain(fit: Fit, rows: slice) -> Floats:
    return ridge.solve(fit.examples.inputs[rows], fit.basis.coefficients[fit.examples.frames[rows]], fit.extra)


def _network(task: Task, fit: Fit, rows: slice, member: int) -> Layers:
    from flumecast_offline.methods.auto.network import BATCH, train_residual

    examples, inputs = fit.examples, fit.examples.inputs[rows]
    steps = round(task.recipe.effort * np.clip(EPOCHS * len(inputs) / BATCH, FEWEST_STEPS, MOST_STEPS))
    targets, covariance = fit.basis.coefficients[examples.frames], ridge.covariance(inputs, fit.extra)
    return train_residual(examples, rows, targets, _gain(fit, rows), covariance, steps, [task.recipe.seed, member])


def _apply(fit: Fit, inputs: Floats) -> Floats:
    """The exported estimator on complete, standardised `inputs`."""
    centre, deviation = (np.tile(a, len(fit.examples.lags)) for a in (fit.examples.centre, fit.examples.deviation))
    estimator = fit.estimator
    graph = load_estimator(
        estimator_graph(estimator, centre, deviation),
        centre,
        estimator.sparsity,
        {"probed_modes": estimator.library},
        RULES,
    )
    return graph(inputs * deviation, np.zeros(inputs.shape, bool), np.ones(len(inputs), bool))


def trimmed(fitted: Sequence[tuple[Fit, Check]]) -> list[tuple[Fit, Check]]:
    """`auto`'s conditions without the last modes, which the probes say next to nothing of, yet slow every frame."""
    count = max(FEWEST_KEPT_MODES, *(_useful_modes(fit.basis, check) for fit, check in fitted))
    return [
        (
            replace(fit, basis=fit.basis.first(count), estimator=fit.estimator.first(count)),
            Check(check.frames, check.coefficients[:, :count], check.without_network[:, :count]),
        )
        for fit, check in fitted
    ]


def _useful_modes(basis: Basis, check: Check) -> int:
    truth = basis.coefficients[check.frames]
    energy, missed = np.square(truth).mean(0), np.square(check.coefficients - truth).mean(0)
    beyond = max(float(basis.variance.sum() - basis.coefficients.var(0).sum()), 0)
    error = beyond + energy.sum() - (energy - missed).cumsum()
    return int(np.argmax(error <= HARMLESS_TRIM * error.min())) + 1
