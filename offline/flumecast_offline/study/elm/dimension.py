"""How many modes each basis needs for the fitted frames, and whether its modes come in order of worth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats
from flumecast_offline.bases.basis import Basis
from flumecast_offline.bases.elm import activations, elm_modes
from flumecast_offline.bases.gram_schmidt import gram_schmidt
from flumecast_offline.fitting.condition import basis_for
from flumecast_offline.flows.flow import Flow
from flumecast_offline.recipe import Recipe
from flumecast_offline.study.elm.measures import errors_left, matching_size
from flumecast_offline.study.pipelines import SUPPLIED

NODES_A_POD_MODE = 5  # an ELM needs several times POD's modes for the same error
FEWEST_NODES = 40  # so that a flow of very few POD modes still has a curve
MOST_MODES = 500  # of an ELM or a supplied basis: each is a whole field in memory
MOST_RUNNING_MODES = 60  # enough to show whether the modes come in order


@dataclass(frozen=True)
class BasisErrors:
    """One basis's relative r.m.s. errors on the fitted frames; entry k - 1 is for k modes."""

    basis: str
    seed: int | None  # None where nothing is random
    errors: Floats  # of the basis that is trained with k modes
    running: Floats  # of the first k modes of one basis
    pod_errors: Floats  # POD's `errors`, which set the levels of K95 and K99

    @property
    def k95(self) -> int | None:
        """The modes that match POD where it holds 95% of the energy; None if more are needed than were computed."""
        return matching_size(self.errors, self.pod_errors, 0.95)

    @property
    def k99(self) -> int | None:
        """The same for 99%."""
        return matching_size(self.errors, self.pod_errors, 0.99)


def basis_errors(flow: Flow, recipe: Recipe, seeds: Sequence[int]) -> list[BasisErrors]:
    """POD first, then ELM and ELM-GS for each seed, then the recipe's `basis_file` if it has one."""
    pod_errors = _nested_errors(flow.pod)
    pod = _of_nested_basis("pod", pod_errors, pod_errors)
    bases = [pod]
    for seed in seeds:
        bases += _of_elm_bases(flow, pod, seed)
    if recipe.basis_file:
        supplied = basis_for(recipe, flow, flow.pod, MOST_MODES)
        bases.append(_of_nested_basis(SUPPLIED, _nested_errors(supplied), pod_errors))
    return bases


def _of_nested_basis(name: str, errors: Floats, pod_errors: Floats) -> BasisErrors:
    """Of one whose smaller sizes are its own first modes."""
    return BasisErrors(name, seed=None, errors=errors, running=errors[:MOST_RUNNING_MODES], pod_errors=pod_errors)


def _of_elm_bases(flow: Flow, pod: BasisErrors, seed: int) -> list[BasisErrors]:
    """Of ELM and ELM-GS, which share one hidden layer."""
    pod_modes = min(pod.k99 or len(pod.errors), flow.rank)
    n_nodes = min(max(FEWEST_NODES, NODES_A_POD_MODE * pod_modes), flow.n_fitted, MOST_MODES)
    hidden = activations(flow.snapshots, flow.pod, n_nodes, seed)
    plain, orthogonalised = _errors_by_size(flow, hidden)
    n_running = min(MOST_RUNNING_MODES, matching_size(plain, pod.errors, 0.99) or n_nodes)
    plain_running, orthogonalised_running = _running_errors(flow, hidden[:, :n_running])
    return [
        BasisErrors("elm", seed, errors=plain, running=plain_running, pod_errors=pod.errors),
        BasisErrors("elm-gs", seed, errors=orthogonalised, running=orthogonalised_running, pod_errors=pod.errors),
    ]


def _energy(basis: Basis) -> float:
    """The sum of the squared fluctuations of all the frames that `basis` was fitted to."""
    return float(basis.variance.sum(dtype=np.float64)) * len(basis.coefficients)


def _nested_errors(basis: Basis) -> Floats:
    return errors_left(basis.singular_values**2, _energy(basis))


def _projections(flow: Flow, modes: Floats) -> Floats:
    return flow.snapshots.project(range(flow.n_fitted), flow.pod.mean, modes).astype(np.float64)


def _orthogonalised_errors(flow: Flow, modes: Floats) -> Floats:
    captured = np.square(_projections(flow, gram_schmidt(modes))).sum(0)
    return errors_left(captured, _energy(flow.pod))


def _errors_by_size(flow: Flow, hidden: Floats) -> tuple[Floats, Floats]:
    """ELM's and ELM-GS's errors for every size, without training each. `hidden` is `(frame, node)`.

    An ELM of k nodes projects the frames' histories on its first k activations, and its modes span the frames'
    products with those. Both spaces grow by one direction a node.
    """
    products = flow.snapshots.combine(range(len(hidden)), flow.pod.mean, np.linalg.qr(hidden).Q)
    captured = np.square(products).sum(1, np.float64)
    return errors_left(captured, _energy(flow.pod)), _orthogonalised_errors(flow, products)


def _running_errors(flow: Flow, hidden: Floats) -> tuple[Floats, Floats]:
    """ELM's and ELM-GS's errors as the modes of one trained network are added one by one."""
    modes = elm_modes(flow.snapshots, flow.pod, hidden)
    # Term k is the outer product of activation k and mode k. Adding it to the sum of those before takes
    # 2 <frames, k> - 2 <those before, k> - <k, k> off the squared error.
    with_frames = (hidden * _projections(flow, modes)).sum(0)
    overlaps = (hidden.T @ hidden) * (modes.astype(np.float64) @ modes.T)
    gained = 2 * with_frames - 2 * np.tril(overlaps, -1).sum(1) - overlaps.diagonal()
    return errors_left(gained, _energy(flow.pod)), _orthogonalised_errors(flow, modes)
