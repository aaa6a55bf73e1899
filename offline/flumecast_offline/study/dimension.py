"""How many modes each basis needs for the fitted frames, and whether its modes come in order of worth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats
from flumecast_offline.bases.basis import Basis
from flumecast_offline.bases.choice import make_basis
from flumecast_offline.bases.elm import activations, elm_modes
from flumecast_offline.bases.gram_schmidt import gram_schmidt
from flumecast_offline.flows.flow import Flow
from flumecast_offline.recipe import Recipe
from flumecast_offline.study.measures import errors_left, matching_size

FEWEST_NODES, NODES_A_POD_MODE, MOST_NODES = 40, 5, 500
MOST_ORDERED = 60
SUPPLIED = "supplied"


@dataclass(frozen=True)
class Dimension:
    """Relative r.m.s. errors on the fitted frames; entry k - 1 is for k modes."""

    basis: str
    seed: int | None  # None where nothing is random
    errors: Floats  # of the basis that is trained with k modes
    running: Floats  # of the first k modes of one basis
    k95: int | None
    k99: int | None


def dimensions(flow: Flow, recipe: Recipe, seeds: Sequence[int]) -> list[Dimension]:
    """POD first, then ELM and ELM-GS for each seed, then the recipe's `basis_file` if it has one."""
    pod = _nested_errors(flow.pod)

    def sized(basis: str, seed: int | None, errors: Floats, running: Floats) -> Dimension:
        return Dimension(basis, seed, errors, running, *(matching_size(errors, pod, share) for share in (0.95, 0.99)))

    found = [sized("pod", None, pod, pod[:MOST_ORDERED])]
    nodes = max(FEWEST_NODES, NODES_A_POD_MODE * (found[0].k99 or len(pod)))
    nodes = min(nodes, flow.n_fitted, MOST_NODES, max(FEWEST_NODES, NODES_A_POD_MODE * flow.rank))
    for seed in seeds:
        hidden = activations(flow.snapshots, flow.pod, nodes, seed)
        elm, orthogonalised = _errors_by_size(flow, hidden)
        size = min(MOST_ORDERED, matching_size(elm, pod, 0.99) or nodes)
        running = _running_errors(flow, hidden[:, :size])
        found += [sized("elm", seed, elm, running[0]), sized("elm-gs", seed, orthogonalised, running[1])]
    if recipe.basis_file:
        errors = _nested_errors(make_basis(recipe, flow.geometry, flow.snapshots, flow.pod, MOST_NODES))
        found.append(sized(SUPPLIED, None, errors, errors[:MOST_ORDERED]))
    return found


def _energy(basis: Basis) -> float:
    return float(basis.variance.sum(dtype=np.float64)) * len(basis.coefficients)


def _nested_errors(basis: Basis) -> Floats:
    return errors_left(basis.singular_values**2, _energy(basis))


def _projections(flow: Flow, modes: Floats) -> Floats:
    return flow.snapshots.project(range(flow.n_fitted), flow.pod.mean, modes).astype(np.float64)


def _orthogonalised_errors(flow: Flow, modes: Floats) -> Floats:
    return errors_left(np.square(_projections(flow, gram_schmidt(modes))).sum(0), _energy(flow.pod))


def _errors_by_size(flow: Flow, hidden: Floats) -> tuple[Floats, Floats]:
    """ELM's and ELM-GS's errors for every size, without training each.

    An ELM of k nodes projects the frames' histories on its first k activations, and its modes span the frames'
    products with those. Both spaces grow by one direction a node.
    """
    products = flow.snapshots.combine(range(len(hidden)), flow.pod.mean, np.linalg.qr(hidden)[0])
    captured = np.square(products).sum(1, np.float64)
    return errors_left(captured, _energy(flow.pod)), _orthogonalised_errors(flow, products)


def _running_errors(flow: Flow, hidden: Floats) -> tuple[Floats, Floats]:
    """ELM's and ELM-GS's errors as the modes of one trained network are added one by one."""
    modes = elm_modes(flow.snapshots, flow.pod, hidden)
    overlaps = (hidden.T @ hidden) * (modes.astype(np.float64) @ modes.T)
    gained = 2 * (hidden * _projections(flow, modes)).sum(0) - 2 * np.tril(overlaps).sum(1) + overlaps.diagonal()
    return errors_left(gained, _energy(flow.pod)), _orthogonalised_errors(flow, modes)
