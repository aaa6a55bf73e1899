"""The difference between the statistics of two intervals or runs, with its confidence."""

import numpy as np

from flumecast.analysis.statistics.result import Statistic, Statistics, StatisticSet
from flumecast.errors import FlumecastError
from flumecast.model import Model

OF_THE_OTHER = ("run", "start", "end", "frames", "degraded_frames", "untrusted_frames", "model_digest", "note")


def require_comparable(model: Model, other: Model) -> None:
    """Before any work is done."""
    if difference := model.grid.difference(other.grid):
        raise FlumecastError(f"The two runs cannot be compared: {difference}.")


def difference(one: Statistics, other: Statistics) -> Statistics:
    """`one` less `other`, which are taken to be independent. Each resolved share is the lesser of the two."""
    same_model = one.facts["model_digest"] == other.facts["model_digest"]
    return Statistics(
        geometry=one.geometry,
        fields=_differences(one.fields, other.fields, same_model),
        outputs=_differences(one.outputs, other.outputs, same_model),
        facts={**one.facts, **{f"other_{name}": other.facts[name] for name in OF_THE_OTHER if name in other.facts}},
    )


def _differences(one: StatisticSet, other: StatisticSet, same_model: bool) -> StatisticSet:
    statistics = {}
    for name, first in one.statistics.items():
        second = other.statistics.get(name)
        if second is None or second.unit != first.unit:
            continue
        # One model errs alike in both, and that cancels.
        of_training = np.subtract if same_model else np.hypot
        statistics[name] = Statistic(
            unit=first.unit,
            values=first.values - second.values,
            of_sampling=np.hypot(first.of_sampling, second.of_sampling),
            of_training=np.abs(of_training(first.of_training, second.of_training)),
        )
    shares = {name: np.minimum(share, other.shares[name]) for name, share in one.shares.items() if name in other.shares}
    return StatisticSet(statistics, shares)
