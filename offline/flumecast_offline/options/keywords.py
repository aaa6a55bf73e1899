"""Options as people type them, flat and loosely, turned into the nested form that is validated."""

from collections.abc import Mapping
from difflib import get_close_matches
from numbers import Real
from os import PathLike
from typing import Any, get_origin

import numpy as np
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from flumecast.errors import FlumecastError, explain_arguments


def validated[Options: BaseModel](kind: type[Options], settings: Mapping[str, Any]) -> Options:
    """Nested `settings` as `kind`, or an error that names the argument."""
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        raise FlumecastError(f"{explain_arguments(error, _tables(kind))}.") from None


def overridden(kind: type[BaseModel], settings: Mapping[str, Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Nested `settings` of `kind` with `keywords` on top.

    A keyword names an option of `kind` or of one of its tables, as `rate` does in `read`. A table given as a dict
    changes only its keys; one given as an object replaces the table.
    """
    tables = _tables(kind)
    result = dict(settings)
    for name, value in keywords.items():
        if name in tables and isinstance(value, Mapping):
            result[name] = overridden(tables[name], _given(result.get(name)), value)
        elif name in kind.model_fields:
            result[name] = _as_field_takes(value, kind.model_fields[name])
        else:
            table = _table_of(name, kind)
            result[table] = overridden(tables[table], _given(result.get(table)), {name: value})
    return result


def _tables(kind: type[BaseModel]) -> dict[str, type[BaseModel]]:
    annotations = {name: field.annotation for name, field in kind.model_fields.items()}
    return {
        name: table for name, table in annotations.items() if isinstance(table, type) and issubclass(table, BaseModel)
    }


def _table_of(option: str, kind: type[BaseModel]) -> str:
    tables = {name: table for table, options in _tables(kind).items() for name in options.model_fields}
    if option not in tables:
        similar = get_close_matches(option, [*kind.model_fields, *tables], n=1)
        hint = f" Did you mean `{similar[0]}=`?" if similar else ""
        raise FlumecastError(f"There is no option `{option}=`.{hint}")
    return tables[option]


def _given(table: Any) -> dict[str, Any]:
    """The keys of a table that somebody set."""
    if isinstance(table, BaseModel):
        return {name: getattr(table, name) for name in table.model_fields_set}
    return dict(table) if isinstance(table, Mapping) else {}


def _as_field_takes(value: Any, field: FieldInfo) -> Any:
    """A slice for a range of frames, one item for a list of one, and numbers or a dict for a list of words."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, slice):
        ends = ["" if end is None else str(end) for end in (value.start, value.stop)]
        return ":".join(ends if value.step is None else [*ends, str(value.step)])
    if get_origin(field.annotation) is not tuple:
        return value
    takes_words = field.annotation == tuple[str, ...]
    if isinstance(value, Mapping) and takes_words:
        return [f"{name}={item}" for name, item in value.items()]
    items = [value] if isinstance(value, str | PathLike | Real | Mapping | BaseModel) else value
    if takes_words and isinstance(items, list | tuple):
        return [str(item) if isinstance(item, Real) else item for item in items]
    return items
