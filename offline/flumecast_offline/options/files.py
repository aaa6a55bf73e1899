"""Options from a TOML file."""

import tomllib
from pathlib import Path
from typing import Any

from flumecast.errors import FlumecastError

_NAMING_FILES = ("basis_file", "probe_logs", "allow", "forbid", "focus", "cost", "region", "file")


def read_toml(file: Path) -> dict[str, Any]:
    """Keys may be in any case, with dashes or underscores. Paths start from the file's own folder."""
    try:
        content = tomllib.loads(file.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise FlumecastError(f"{file} is not TOML in UTF-8: {error}.") from None
    return dict(_tidied(content, "", file.parent))


def _tidied(value: Any, key: str, folder: Path) -> Any:
    if isinstance(value, dict):
        keys = {name: name.lower().replace("-", "_") for name in value}
        return {keys[name]: _tidied(item, keys[name], folder) for name, item in value.items()}
    if isinstance(value, list):
        return [_tidied(item, key, folder) for item in value]
    return folder / value if key in _NAMING_FILES and isinstance(value, str) else value
