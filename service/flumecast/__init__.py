"""The whole velocity field, live, from a few probes."""

import os

# onnxruntime's Linux wheel reports usage unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

TYPE_CHECKING = False  # importing typing would slow `flumecast --help`
if TYPE_CHECKING:
    from flumecast.errors import FlumecastError
    from flumecast.model import Health, Model, Status, load
    from flumecast.opening import open_log, open_run

__all__ = ["FlumecastError", "Health", "Model", "Status", "load", "open_log", "open_run"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'flumecast' has no attribute {name!r}")
    if name.startswith("open_"):
        from flumecast import opening

        return getattr(opening, name)
    from flumecast import errors, model

    return getattr(errors if name == "FlumecastError" else model, name)


def __dir__() -> list[str]:
    return __all__
