"""The whole velocity field, live, from a few probes."""

import os

# onnxruntime's Linux wheel reports usage unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

TYPE_CHECKING = False  # importing typing would slow `flumecast --help`
if TYPE_CHECKING:
    from flumecast.errors import FlumecastError
    from flumecast.model import Health, Model, Status, load

__all__ = ["FlumecastError", "Health", "Model", "Status", "load"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'flumecast' has no attribute {name!r}")
    from flumecast import errors, model

    return getattr(errors if name == "FlumecastError" else model, name)


def __dir__() -> list[str]:
    return __all__
