"""A bundle on disk: a manifest and the ONNX files whose hashes it lists."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from flumecast.errors import FlumecastError, explain
from flumecast.model.bundle.manifest import FORMAT, Manifest

MANIFEST = "manifest.json"
PROBE_TABLE, PROBE_PICTURE = "probes.csv", "probes.png"


def file_name(part: str, condition: int) -> str:
    return f"{part}.{condition}.onnx" if condition else f"{part}.onnx"


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    graphs: Mapping[str, bytes]

    @classmethod
    def of(cls, manifest: Manifest, graphs: Mapping[str, bytes]) -> "Bundle":
        """These graphs, under a manifest that lists them."""
        return cls(manifest.model_copy(update={"files": _hashes(graphs)}), graphs)

    def graph(self, part: str, condition: int) -> bytes:
        name = file_name(part, condition)
        if name not in self.graphs:
            raise FlumecastError(f"its manifest does not list {name}")
        return self.graphs[name]


def read_bundle(folder: Path) -> tuple[Bundle, str]:
    """The verified bundle, and the digest that identifies it."""
    if not (folder / MANIFEST).is_file():
        fault = (
            f"it has no {MANIFEST}, so it is half-written or something else" if folder.exists() else "no such folder"
        )
        raise FlumecastError(f"{folder} is not a model: {fault}. `flumecast train` writes one.")
    text = (folder / MANIFEST).read_bytes()
    try:
        content = json.loads(text)
    except ValueError as error:
        raise damaged(folder, f"{MANIFEST} is not JSON ({error})") from None
    version = content.get("format") if isinstance(content, dict) else None
    if not isinstance(version, int) or version < 1:
        raise damaged(folder, f"{MANIFEST} states no format version")
    if version > FORMAT:
        raise FlumecastError(
            f"The model {folder} has format {version}, newer than this flumecast reads (up to {FORMAT}). Upgrade it."
        )
    try:
        manifest = Manifest.model_validate(content)
        graphs = {name: (folder / name).read_bytes() for name in manifest.files}
    except ValidationError as error:
        raise damaged(folder, f"{MANIFEST}: {explain(error)}") from None
    except FileNotFoundError as error:
        raise damaged(folder, f"{Path(error.filename).name} is missing") from None
    for name, digest in _hashes(graphs).items():
        if digest != manifest.files[name]:
            raise damaged(folder, f"{name} does not match its hash")
    return Bundle(manifest, graphs), hashlib.sha256(text).hexdigest()


def damaged(folder: Path, fault: str) -> FlumecastError:
    return FlumecastError(f"The model {folder} is damaged: {fault}. Copy or train it again.")


def require_replaceable(folder: Path) -> None:
    """Refuse an output folder that holds anything but an earlier model."""
    if folder.exists() and not folder.is_dir():
        raise FlumecastError(f"{folder} is a file; a model is a folder. Choose another name.")
    ours = {MANIFEST, PROBE_TABLE, PROBE_PICTURE}
    names = sorted(path.name for path in folder.glob("*"))
    foreign = [n for n in names if MANIFEST not in names or not (n in ours or n.endswith(".onnx"))]
    if foreign:
        raise FlumecastError(
            f"{folder} holds {foreign[0]}, which is no part of a model. Move it or choose a new folder."
        )


def write_bundle(folder: Path, bundle: Bundle, extras: Mapping[str, bytes]) -> None:
    """Write beside `folder`, then rename, so that nobody ever sees half a model."""
    require_replaceable(folder)
    folder = folder.resolve()
    new, old = (folder.with_name(f".{folder.name}.{uuid.uuid4().hex[:8]}") for _ in range(2))
    new.mkdir(parents=True)
    try:
        manifest = bundle.manifest.model_dump_json(indent=1).encode()
        for name, content in {**bundle.graphs, **extras, MANIFEST: manifest}.items():
            with (new / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(new, ignore_errors=True)


def _hashes(graphs: Mapping[str, bytes]) -> dict[str, str]:
    with ThreadPoolExecutor() as pool:
        return dict(zip(graphs, pool.map(lambda data: hashlib.sha256(data).hexdigest(), graphs.values()), strict=True))
