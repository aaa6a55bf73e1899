"""The models on offer, and those that recorded runs are pinned to."""

import logging
import threading
from pathlib import Path
from weakref import WeakValueDictionary

from flumecast.errors import FlumecastError
from flumecast.model import Model, load
from flumecast.model.bundle.folder import MANIFEST
from flumecast.model.inference.engine import Engine
from flumecast.server.errors import Refusal
from flumecast.server.settings import Settings
from flumecast.store.errors import NotStored
from flumecast.store.folder import is_digest, pin, pinned_path

log = logging.getLogger("flumecast")

FolderState = set[tuple[str, int, int]]  # each file's name, size and time of writing


class Library:
    """Calls block, and any thread may make them.

    Attributes:
        served: the models in the models' folder, by name. It is replaced and never changed, so it needs no lock.
        problems: why each of the other folders there was refused, by name.
    """

    def __init__(self, settings: Settings) -> None:
        if not settings.models.is_dir():
            raise FlumecastError(f"There is no folder {settings.models}. Give the folder that holds your models.")
        Engine(settings.threads, settings.provider)  # a wrong provider is no model's fault
        self.served: dict[str, Model] = {}
        self.problems: dict[str, str] = {}
        self._settings = settings
        self._by_digest: WeakValueDictionary[str, Model] = WeakValueDictionary()  # while anything uses them
        self._seen: dict[str, FolderState] = {}  # by name, when each was last loaded or refused
        self._lock = threading.RLock()
        self.reload()

    def reload(self) -> None:
        """Read the models' folder again."""
        with self._lock:
            self._seen = {}
            self.served, self.problems = self._load_all(self._folders())

    def named(self, name: str | None) -> Model:
        """The model of this name, or else the only one, as its folder now has it."""
        self.refresh()
        served = self.served
        offer = f"This server has: {', '.join(served) or 'none'}."
        if name is None:
            if len(served) != 1:
                raise FlumecastError(f"Say which model to use, with ?model=NAME. {offer}")
            return next(iter(served.values()))
        if name in self.problems:
            raise Refusal("not_found", self.problems[name])
        if name not in served:
            raise Refusal("not_found", f"There is no model {name[:100]!r}. {offer}")
        return served[name]

    def find(self, key: str) -> Model:
        """By name, or by digest for a model that some run is pinned to."""
        return self.pinned(key) if key not in self.served and is_digest(key) else self.named(key)

    def pinned(self, digest: str) -> Model:
        """The model with this digest, from memory or from the data folder."""
        if model := self._by_digest.get(digest):
            return model
        folder = pinned_path(self._settings.data, digest)
        if not folder.is_dir():
            raise NotStored(f"There is no model {digest} in {folder.parent}.")
        with self._lock:
            return self._by_digest.get(digest) or self._load(folder)

    def pin(self, name: str | None) -> Model:
        """The named model for a new run, with a copy in the data folder."""
        model = self.named(name)
        with self._lock:
            pin(self._settings.data, model)
        return model

    def _folders(self) -> dict[str, Path]:
        """Those that hold a model, whole or not, by name. A hidden one is still being written."""
        root = self._settings.models
        if (root / MANIFEST).exists():
            return {root.absolute().name: root}
        files = (*root.glob(f"[!.]*/{MANIFEST}"), *root.glob("[!.]*/*.onnx"))
        return {file.parent.name: file.parent for file in sorted(files)}

    def refresh(self) -> None:
        """Load the folders that are new, or have been trained again. A model whose folder has gone stays on offer."""
        with self._lock:
            changed = {name: path for name, path in self._folders().items() if self._seen.get(name) != _state_of(path)}
            if changed:
                models, problems = self._load_all(changed)
                self.served = {name: model for name, model in self.served.items() if name not in changed} | models
                self.problems = {name: why for name, why in self.problems.items() if name not in changed} | problems

    def _load_all(self, folders: dict[str, Path]) -> tuple[dict[str, Model], dict[str, str]]:
        models = {}
        problems = {}
        for name, folder in folders.items():
            self._seen[name] = _state_of(folder)
            try:
                models[name] = self._load(folder)
            except (FlumecastError, OSError) as error:
                log.warning("%s", error)
                problems[name] = str(error)
        return models, problems

    def _load(self, folder: Path) -> Model:
        model = load(folder, self._settings.threads, self._settings.provider)
        self._by_digest[model.digest] = model
        return model


def _state_of(folder: Path) -> FolderState:
    """Of the files that make the model. It is empty while the folder is being replaced."""
    try:
        statuses = {path.name: path.stat() for path in folder.iterdir() if path.suffix in (".json", ".onnx")}
    except OSError:
        return set()
    return {(name, status.st_size, status.st_mtime_ns) for name, status in statuses.items()}
