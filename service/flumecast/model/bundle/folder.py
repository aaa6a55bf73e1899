"""A bundle on disk: a manifest and the ONNX files whose hashes it lists."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from flumecast.errors import FlumecastError, explain
from flumecast.model.bundle.manifest import FORMAT, Manifest
from flumecast.model.bundle.shelf import ShelvedFiles
from flumecast.outputs.drafts import new_folder
from flumecast.outputs.guard import OutputGuard

MANIFEST = "manifest.json"
PROBE_TABLE = "probes.csv"
PROBE_PICTURE = "probes.png"
SURROUNDINGS = "surroundings"  # the graph that only commissioning reads
OUTPUTS = "outputs"  # the graph of a model that has any
PARAMETER = "parameter"  # the graph of a model whose conditions are numbers
FOR_PEOPLE = (PROBE_TABLE, PROBE_PICTURE)  # not hashed, and not needed to run the model


def graph_name(part: str, condition: int) -> str:
    """The file that holds one graph of one condition."""
    return f"{part}.{condition}.onnx" if condition else f"{part}.onnx"


@dataclass(frozen=True)
class Bundle:
    """A model's own copy of its files, so that it outlives its folder."""

    manifest: Manifest
    files: Mapping[str, bytes] = field(repr=False)  # by name; only a sealed bundle has manifest.json

    @classmethod
    def sealed(cls, manifest: Manifest, graphs: Mapping[str, bytes], for_people: Mapping[str, bytes]) -> Self:
        """These files, under a manifest that lists the graphs' hashes."""
        manifest = manifest.model_copy(update={"files": _hashes(graphs)})
        return cls(manifest, {**graphs, **for_people, MANIFEST: manifest.model_dump_json(indent=1).encode()})

    @property
    def digest(self) -> str:
        """What identifies the model; "" until it is sealed."""
        return hashlib.sha256(self.files[MANIFEST]).hexdigest() if MANIFEST in self.files else ""

    def with_shelved(self, names: Sequence[str]) -> Self:
        """The same, with these files out of memory."""
        return replace(self, files=ShelvedFiles(self.files, names)) if names else self

    def has_graph(self, part: str, condition: int) -> bool:
        return graph_name(part, condition) in self.files

    def graph(self, part: str, condition: int) -> bytes:
        if not self.has_graph(part, condition):
            raise FlumecastError(f"its manifest does not list {graph_name(part, condition)}")
        return self.files[graph_name(part, condition)]


def read_bundle(folder: Path) -> Bundle:
    """The bundle in `folder`, with every hash checked."""
    if not folder.exists():
        raise FlumecastError(f"{folder} is not a model: no such folder. Training writes one.")
    if not (folder / MANIFEST).is_file():
        raise FlumecastError(f"{folder} is not a model: it has no {MANIFEST}, so it is half-written or something else.")
    text = (folder / MANIFEST).read_bytes()
    manifest = _parse_manifest(folder, text)
    try:
        graphs = {name: (folder / name).read_bytes() for name in manifest.files}
    except FileNotFoundError as error:
        raise damaged(folder, f"{Path(error.filename).name} is missing") from None
    for name, digest in _hashes(graphs).items():
        if digest != manifest.files[name]:
            raise damaged(folder, f"{name} does not match its hash")
    for_people = {name: (folder / name).read_bytes() for name in FOR_PEOPLE if (folder / name).is_file()}
    return Bundle(manifest, {**graphs, **for_people, MANIFEST: text})


def _parse_manifest(folder: Path, text: bytes) -> Manifest:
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
        return Manifest.model_validate(content)
    except ValidationError as error:
        raise damaged(folder, f"{MANIFEST}: {explain(error)}") from None


def damaged(folder: Path, fault: str) -> FlumecastError:
    return FlumecastError(f"The model {folder} is damaged: {fault}. Copy or train it again.")


def holds_only_a_model(folder: Path) -> bool:
    """Whether `folder` has a model's manifest, and no file but those of that model."""
    try:
        manifest = _parse_manifest(folder, (folder / MANIFEST).read_bytes())
    except FlumecastError, OSError:
        return False
    return all(path.is_file() and path.name in (MANIFEST, *FOR_PEOPLE, *manifest.files) for path in folder.iterdir())


def require_model_output(folder: Path, guard: OutputGuard) -> None:
    """Refuse a folder that a model may not be written to."""
    guard.require_folder(folder, holds_only_a_model)
    for name in FOR_PEOPLE:  # a probe log may well be called probes.csv
        guard.require_no_input(folder / name)


def write_bundle(folder: Path, bundle: Bundle) -> None:
    """Write a sealed bundle, so that nobody ever sees half a model. Call `require_model_output` first."""
    with new_folder(folder, holds_only_a_model) as draft:
        for name, content in bundle.files.items():
            with (draft / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())


def _hashes(graphs: Mapping[str, bytes]) -> dict[str, str]:
    with ThreadPoolExecutor() as pool:
        digests = pool.map(lambda content: hashlib.sha256(content).hexdigest(), graphs.values())
        return dict(zip(graphs, digests, strict=True))
