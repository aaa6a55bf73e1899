"""Sorts what a file that is read whole has given (arrays, scalars, structs and cells) into a store."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from flumecast_offline.readers.containers.store import (
    ArrayStore,
    Variable,
    can_stack,
    is_numeric,
    stack,
    stack_numbered,
)


def nested_store(contents: dict[str, Any], matlab: bool) -> ArrayStore:
    """Numeric arrays and cells of them become variables. Scalars, text and other cells become attributes."""
    variables: dict[str, Variable] = {}
    attrs: dict[str, Any] = {}
    for path, value in _leaves("", contents):
        name = path.rsplit("/", 1)[-1]
        if _is_cell_array(value):
            cells = [Variable(np.asarray(cell)) for cell in value if _holds_values(cell)]
            if not cells or not all(is_numeric(cell.data) for cell in cells):
                attrs[name] = value[0] if len(value) and isinstance(value[0], str) else value
            elif can_stack(cells):
                variables[path] = stack(cells)
        elif np.ndim(value) == 0:
            attrs[name] = np.asarray(value).item()
        elif is_numeric(value):
            variables[path] = Variable(value)
    return ArrayStore(stack_numbered(variables), attrs, matlab)


def _leaves(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The members of structs by their paths. An array of structs gives a cell array for each member."""
    if isinstance(value, dict):
        for member, inner in value.items():
            yield from _leaves(f"{path}/{member}".lstrip("/"), inner)
    elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        for member in value[0]:
            yield from _leaves(f"{path}/{member}", [item.get(member) for item in value])
    else:
        yield path, value


def _is_cell_array(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object)


def _holds_values(cell: Any) -> bool:
    return isinstance(cell, np.ndarray | float | int) and np.size(cell) > 0
