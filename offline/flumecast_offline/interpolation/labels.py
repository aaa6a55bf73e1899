"""Condition labels that are numbers: `18`, `18deg` or `alpha=18`."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from flumecast.model.parameter import Parameter

UNNAMED = "parameter"
LABEL = re.compile(
    r"(?:(?P<name>[^\W\d]\w*)\s*=\s*)?"
    r"(?P<number>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)"
    r"\s*(?P<unit>(?:[^\W\d_]|[°%/])[\w°%/^]*)?"
)
DIGITS = 12  # of a number in between: 0.15, not 0.15000000000000002


def parameter_of(labels: Sequence[str]) -> Parameter | None:
    """None unless there are several `labels`, which differ in their numbers and in nothing else."""
    distinct = dict.fromkeys(labels)
    matches = [match for label in distinct if (match := LABEL.fullmatch(label.strip()))]
    wordings = {match.group("name", "unit") for match in matches}
    recorded = [float(match["number"]) for match in matches]
    between = [float(f"{np.mean(pair):.{DIGITS}g}") for pair in pairwise(sorted(recorded))]
    if len(distinct) < 2 or len(wordings) != 1 or len({*recorded, *between}) != 2 * len(distinct) - 1:
        return None
    name, unit = wordings.pop()
    return Parameter(name=name or UNNAMED, unit=unit or "", values=(*recorded, *between), n_recorded=len(recorded))


def label_like(label: str, value: float) -> str:
    """That `label`, with another number."""
    match = LABEL.fullmatch(label.strip())
    assert match
    return f"{match.string[: match.start('number')]}{value:.{DIGITS}g}{match.string[match.end('number') :]}"
