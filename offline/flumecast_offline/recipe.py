"""Everything a user can choose about a model, from flags or a TOML file."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, ValidationError, model_validator

from flumecast.errors import FlumecastError, explain
from flumecast.frozen import Frozen
from flumecast.instruments.options import LogOptions
from flumecast_offline.readers import ReadOptions

MOST_CHANNELS, MOST_MODES = 2000, 2000
BasisName = Literal["pod", "elm", "elm-gs"]
PlacementName = Literal["auto", "qdeim", "deim", "qr", "random"]
MethodName = Literal["auto", "recovery", "epod", "quasi-epod", "l2", "l1"]
PAPER_METHODS = ("recovery", "epod", "quasi-epod")

Box = tuple[float, float, float, float]  # x0, x1, y0, y1
Polygon = Annotated[tuple[tuple[float, float], ...], Field(min_length=3)]
Region = Box | Polygon | Path  # a path names a (y, x) mask


class Installed(Frozen):
    """A probe that is already in the rig."""

    x: float
    y: float
    components: tuple[str, ...] = ()  # by default, those that `measure` names
    angle: float | None = None
    name: str | None = None


class Rig(Frozen):
    """Hard constraints on where probes go."""

    allow: tuple[Region, ...] = ()
    forbid: tuple[Region, ...] = ()
    spacing: NonNegativeFloat = 0
    installed: tuple[Installed, ...] = ()
    cost: Path | None = None
    budget: PositiveFloat | None = None
    focus: tuple[Region, ...] = ()
    measure: tuple[str, ...] = ()


class Recipe(Frozen):
    channels: int | None = Field(None, ge=0, le=MOST_CHANNELS)
    probes: int | None = Field(None, ge=0, le=MOST_CHANNELS)
    modes: int | None = Field(None, ge=1, le=MOST_MODES)
    noise: NonNegativeFloat | None = None
    seed: int = Field(0, ge=0, lt=2**31)
    basis: BasisName = "pod"
    basis_file: Path | None = None
    placement: PlacementName = "auto"
    method: MethodName = "auto"
    refine: Literal["snn"] | None = None
    ridge: PositiveFloat | None = None
    sparsity: PositiveInt | None = None
    clean: Literal["auto", "none"] = "auto"
    denoise: bool = False
    holdout: float = Field(0.1, ge=0.02, le=0.5)
    history: bool = True
    effort: float = Field(1.0, ge=0, le=100)
    screen: bool = True
    probe_rate: PositiveFloat | None = None
    lead: NonNegativeFloat = 0
    probe_logs: tuple[Path, ...] = ()
    clock_offset: float | None = None
    freestream: PositiveFloat | None = None
    conditions: tuple[str, ...] = ()  # one label a recording
    rig: Rig = Rig()
    read: ReadOptions = ReadOptions()
    log: LogOptions = LogOptions()

    @model_validator(mode="before")
    @classmethod
    def _any_case(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        choices = ("basis", "placement", "method", "refine", "clean")
        return {k: v.strip().lower() if k in choices and isinstance(v, str) else v for k, v in given.items()}

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        by_probe_basis, placing = self.method in ("epod", "quasi-epod"), bool(self.channels or self.probes)
        refusals = {
            "give --channels or --probes, not both": self.channels is not None and self.probes is not None,
            "give --channels N or --probes N with N at least 1, or name --installed probes or a --probe-log": not (
                placing or self.rig.installed or self.probe_logs
            ),
            "--probe-log trains on the logged instruments, so no probes can be placed or installed beside it": (
                self.probe_logs and (placing or self.rig != Rig(focus=self.rig.focus))
            ),
            f"{self.method} needs the modes' values at the probes, which a probe log lacks: use --method auto": (
                self.probe_logs and self.method != "auto"
            ),
            f"{self.method} pairs probe modes with orthogonal, ordered field modes: use --basis pod or elm-gs": (
                by_probe_basis and self.basis == "elm"
            ),
            "--basis-file is a basis in itself: leave out --basis": self.basis_file and self.basis != "pod",
            "auto chooses its own network: --refine snn goes with another --method": (
                self.refine and self.method == "auto"
            ),
            "--sparsity goes with --method l1": self.sparsity and self.method != "l1",
            "--ridge goes with --method l2 or l1": self.ridge and self.method not in ("l2", "l1"),
            f"{self.method} knows only the present: --lead needs --method auto": self.lead and self.method != "auto",
            "--budget needs a --cost map": self.rig.budget and not self.rig.cost,
            f"{self.placement} cannot weigh a --focus region: use --placement auto": (
                self.rig.focus and placing and self.placement != "auto"
            ),
            "several conditions need --placement auto or random, which do not hang on one basis": (
                len(set(self.conditions)) > 1 and self.placement not in ("auto", "random")
            ),
        }
        for reason, applies in refusals.items():
            if applies:
                raise ValueError(reason)
        return self

    def without_folders(self) -> dict[str, Any]:
        """The settings that differ from the defaults, as JSON, with files by name alone: a model may be shared."""
        return dict(json.loads(json.dumps(self.model_dump(exclude_defaults=True), default=lambda path: path.name)))


def make_recipe(file: Path | None, flags: Mapping[str, Any]) -> Recipe:
    """The recipe in `file`, whose paths start from its own folder, overridden by `flags`."""
    settings = _read_toml(file) if file else {}
    if "channels" in flags or "probes" in flags:
        settings = {key: value for key, value in settings.items() if key not in ("channels", "probes")}
    for key, value in flags.items():
        both_tables = isinstance(value, dict) and isinstance(settings.get(key), dict)
        settings[key] = settings[key] | value if both_tables else value
    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        raise FlumecastError(f"{file}: {explain(error)}." if file else f"{explain(error)}.") from None


def _read_toml(file: Path) -> dict[str, Any]:
    def tidy(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            keys = {name: name.lower().replace("-", "_") for name in value}
            return {keys[name]: tidy(item, keys[name]) for name, item in value.items()}
        if isinstance(value, list):
            return [tidy(item, key) for item in value]
        names_file = key in ("basis_file", "probe_logs", "allow", "forbid", "focus", "cost")
        return file.parent / value if names_file and isinstance(value, str) else value

    try:
        return dict(tidy(tomllib.loads(file.read_text("utf-8-sig"))))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise FlumecastError(f"{file} is not TOML in UTF-8: {error}.") from None
