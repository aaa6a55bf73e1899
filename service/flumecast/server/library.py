"""The models on offer, and the copies that recorded runs are pinned to. Calls block."""

import logging
import os
import re
import shutil
import threading
from pathlib import Path
from weakref import WeakValueDictionary

from flumecast.errors import FlumecastError
from flumecast.model import Model, load
from flumecast.model.bundle.folder import MANIFEST, read_bundle
from flumecast.model.inference.engine import Engine
from flumecast.server.errors import Refusal
from flumecast.server.settings import Settings

log = logging.getLogger("flumecast")


def pinned_path(data: Path, digest: str) -> Path:
    if not re.fullmatch("[0-9a-f]{64}", digest):
        raise Refusal("not_found", f"There is no model {digest[:100]!r}.")
    return data / "bundles" / digest


class Library:
    def __init__(self, settings: Settings) -> None:
        if not settings.models.is_dir():
            raise FlumecastError(f"There is no folder {settings.models}. Give the folder that holds your models.")
        Engine(settings.threads, settings.provider)  # a wrong provider is no model's fault
        self.served: dict[str, Model] = {}
        self.problems: dict[str, str] = {}  # the folders that were refused
        self._settings = settings
        self._loaded: WeakValueDictionary[str, Model] = WeakValueDictionary()  # by digest, while anything uses it
        self._lock = threading.RLock()
        self.reload()

    def reload(self) -> None:
        with self._lock:
            self.served, self.problems = self._load(self._folders())

    def named(self, name: str | None) -> Model:
        """A model trained since the last reload is picked up here."""
        if name not in self.served:
            with self._lock:
                known = self.served.keys() | self.problems.keys()
                found, problems = self._load({n: path for n, path in self._folders().items() if n not in known})
                self.served, self.problems = self.served | found, self.problems | problems
        served, offer = self.served, f"This server has: {', '.join(self.served) or 'none'}."
        if name is None and len(served) != 1:
            raise FlumecastError(f"Say which model to use, with ?model=NAME. {offer}")
        if name in self.problems:
            raise Refusal("not_found", f"{self.problems[name]} Then POST /v1/models/reload.")
        if name is not None and name not in served:
            raise Refusal("not_found", f"There is no model {name[:100]!r}. {offer}")
        return served[name] if name else next(iter(served.values()))

    def find(self, key: str) -> Model:
        """By name, or by digest for a model that some run is pinned to."""
        return self.pinned(key) if key not in self.served and re.fullmatch("[0-9a-f]{64}", key) else self.named(key)

    def pinned(self, digest: str) -> Model:
        if (model := self._loaded.get(digest)) is None:
            if not (folder := pinned_path(self._settings.data, digest)).is_dir():
                raise Refusal("not_found", f"There is no model {digest} in {folder.parent}.")
            with self._lock:
                model = self._loaded.get(digest) or self._open(folder)
        return model

    def folder(self, model: Model) -> Path:
        """Where its files are: the pinned copy if there is one, since the original may have been retrained."""
        copy = pinned_path(self._settings.data, model.digest)
        return copy if copy.is_dir() else model.path or copy

    def pin(self, name: str | None) -> Model:
        """The named model, with a copy in the data folder."""
        if not self._copy(model := self.named(name)):
            self.reload()  # it was retrained or removed before any run used it
            if not self._copy(model := self.named(name)):
                raise Refusal("unavailable", f"The files of the model {model.name!r} are changing. Try again.")
        return model

    def _copy(self, model: Model) -> bool:
        if (copy := pinned_path(self._settings.data, model.digest)).is_dir():
            return True
        with self._lock:
            draft = copy.with_suffix(".new")
            try:
                draft.mkdir(parents=True, exist_ok=True)
                for name in (MANIFEST, *model.manifest.files):
                    with ((model.path or copy) / name).open("rb") as source, (draft / name).open("wb") as target:
                        shutil.copyfileobj(source, target, 2**20)
                        target.flush()
                        os.fsync(target.fileno())
                if read_bundle(draft).digest == model.digest and not copy.is_dir():
                    draft.rename(copy)
            except (FileNotFoundError, FlumecastError):
                pass  # the original is no longer what was loaded
            except OSError as error:
                raise Refusal("storage", f"The model cannot be copied into the data folder: {error}.") from error
            finally:
                shutil.rmtree(draft, ignore_errors=True)
        return copy.is_dir()

    def _folders(self) -> dict[str, Path]:
        root = self._settings.models
        if (root / MANIFEST).exists():
            return {root.absolute().name: root}
        files = (*root.glob(f"[!.]*/{MANIFEST}"), *root.glob("[!.]*/*.onnx"))
        return {file.parent.name: file.parent for file in sorted(files)}

    def _load(self, folders: dict[str, Path]) -> tuple[dict[str, Model], dict[str, str]]:
        models, problems = {}, {}
        for name, folder in folders.items():
            try:
                models[name] = self._open(folder)
            except (FlumecastError, OSError) as error:
                log.warning("%s", error)
                problems[name] = str(error)
        return models, problems

    def _open(self, folder: Path) -> Model:
        model = load(folder, self._settings.threads, self._settings.provider)
        self._loaded[model.digest] = model
        return model
