"""The flags that make a recipe, for `train` and `study`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

from flumecast.cli.common.flags import Command, flag, with_flags
from flumecast.errors import FlumecastError
from flumecast.model.instrument import Quantity
from flumecast_offline.bases.options import BasisName
from flumecast_offline.methods import METHODS
from flumecast_offline.probes.kinds.presets import PresetName
from flumecast_offline.probes.placement.options import PlacementName

REGION = "x0,x1,y0,y1 for a box, x,y,x,y,x,y... for a polygon, or a (y, x) mask as .npy. May be repeated."
# Each flag's type, placeholder and help.
FLAGS: dict[str, tuple[Any, str, str]] = {
    "channels": (int, "N", "Place N single numbers."),
    "probes": (int, "N", "Place N points that each measure every component."),
    "modes": (int, "K", "The modes of the basis; for l1, its library. By default the method decides."),
    "noise": (float, "STD", "The probes' noise in the data's units. Default: 5% of the r.m.s. fluctuation."),
    "seed": (int, "N", "The same seed gives the same model. Default: 0."),
    "basis": (str, "|".join(get_args(BasisName)), "Default: pod."),
    "basis_file": (Path, "FILE", "Your own modes, as (mode, component, y, x) .npy or a field file."),
    "placement": (str, "|".join(get_args(PlacementName)), "Default: auto."),
    "method": (str, "|".join(METHODS), "Default: auto."),
    "refine": (str, "snn", "Refine a linear method with the shallow network."),
    "ridge": (float, "LAMBDA", "The regularisation of l2 and l1. By default it follows from the noise."),
    "sparsity": (int, "K", "The modes that l1 keeps in a frame. Default: half the channels."),
    "clean": (str, "auto|none", "Flag outliers and fill holes by gappy POD. Default: auto."),
    "denoise": (bool, "", "Cut the POD spectrum where it turns flat."),
    "holdout": (float, "SHARE", "The final share of frames that is scored. Default: 0.1."),
    "no_history": (bool, "", "Keep auto from using earlier samples, as it does where the data is time-resolved."),
    "effort": (float, "X", "Scales the networks' training time; 0 leaves auto linear. Default: 1."),
    "no_screen": (bool, "", "Use every live value, however faulty it looks."),
    "probe_rate": (float, "HZ", "The live probes' rate, if it is not the PIV's."),
    "instrument": (str, "|".join(get_args(PresetName)), "A preset for the probes; the flags below override it."),
    "probe_measures": (str, "|".join(get_args(Quantity)), "Unsigned is one component without its sign."),
    "probe_delay": (float, "T", "How late the probes' values are, in the data's time unit."),
    "probe_lag": (float, "T", "The time constant of the probes' response."),
    "probe_volume": (float, "D", "The diameter over which a probe averages, in the data's length unit."),
    "position_tolerance": (float, "D", "How far off a probe may be mounted: one standard deviation along each axis."),
    "angle_tolerance": (float, "DEGREES", "How far it may be turned."),
    "gain_tolerance": (float, "SHARE", "How far its gain may be off, as in 0.02 for 2%."),
    "delay_tolerance": (float, "T", "How far its delay may be off."),
    "kings_law": (str, "A,B,n", "A hot film's calibration, E^2 = A + B U^n. With it, feed volts; without, velocities."),
    "density": (float, "KG/M3", "The fluid's. With it, feed a Pitot tube in Pa; without, as velocities."),
    "lead": (float, "T", "Estimate the field this far ahead, in the data's time unit."),
    "probe_log": (list[Path], "LOG", "Instruments, inputs or outputs that were logged with the PIV. One a recording."),
    "log_channels": (list[str], "A,B,...", "The columns of the probe log to use. Default: all that vary."),
    "input": (
        list[str],
        "COLUMN",
        "A known column of the log, such as an actuator's command, or the conditions' number. May be repeated.",
    ),
    "plan": (bool, "", "With --lead, take the inputs that are planned over that time too."),
    "predict": (list[str], "COLUMN", "A column of the log to learn as an output, such as lift. May be repeated."),
    "aim": (list[str], "OUTPUT", "Place the probes for this output instead of the field. May be repeated."),
    "clock_offset": (float, "T", "Log time less PIV time. Default: 0 if the clocks overlap, else estimated."),
    "freestream": (float, "U", "The recording's free-stream speed; adds a channel that rescales for another."),
    "condition": (list[str], "NAME", "Label the recordings, in order. Numbers, as in alpha=18, are interpolated."),
    "no_interpolate": (bool, "", "Take labels that are numbers as mere names."),
    "allow": (list[str], "REGION", f"Probes go only here: {REGION}"),
    "forbid": (list[str], "REGION", "No probe goes here."),
    "focus": (list[str], "REGION", "Accuracy matters most here."),
    "spacing": (float, "D", "The least distance between probes."),
    "installed": (
        list[str],
        "X,Y[,ANGLE][,COMPONENT...]",
        "A probe already in the rig; add ,kind=NAME if a recipe has several. May be repeated.",
    ),
    "cost": (Path, "FILE", "Each point's cost as (y, x) .npy; inf forbids it."),
    "budget": (float, "COST", "The most that the new channels or probes may cost together."),
    "measure": (list[str], "u,v", "The components that a probe measures. Default: all."),
}
_KIND = "kind="  # before an installed probe's
_PLURALS = {"probe_log": "probe_logs", "condition": "conditions", "input": "inputs"}


def with_recipe_flags(*left_out: str) -> Callable[[Command], Command]:
    """Puts the flags in place of the command's parameter `flags`, which gets those given as `train`'s keywords."""
    flags = [
        flag(name, kind, text, metavar or None) for name, (kind, metavar, text) in FLAGS.items() if name not in left_out
    ]
    return with_flags("flags", flags, _as_keywords)


def _as_keywords(given: dict[str, Any]) -> dict[str, Any]:
    keywords: dict[str, Any] = {}
    for name, value in given.items():
        if name in ("allow", "forbid", "focus"):
            keywords[name] = [_region(text) for text in value]
        elif name == "installed":
            keywords[name] = [_probe(text) for text in value]
        elif name == "kings_law":
            keywords[name] = value.split(",")
        elif name == "measure":
            keywords[name] = [component.strip() for text in value for component in text.split(",")]
        elif name.startswith("no_"):
            keywords[name.removeprefix("no_")] = not value
        else:
            keywords[_PLURALS.get(name, name)] = value
    return keywords


def _split(text: str) -> tuple[list[float], list[str]]:
    """The numbers and the words in a list."""
    numbers = []
    words = []
    for part in text.split(","):
        try:
            numbers.append(float(part))
        except ValueError:
            words.append(part.strip())
    return numbers, words


def _region(text: str) -> object:
    numbers, words = _split(text)
    if Path(text).is_file():
        return Path(text)
    if words or len(numbers) < 4 or len(numbers) % 2:
        raise FlumecastError(f"{text!r} is no region and no file. Give {REGION}")
    return numbers if len(numbers) == 4 else list(zip(numbers[::2], numbers[1::2], strict=True))


def _probe(text: str) -> object:
    numbers, words = _split(text)
    if len(numbers) not in (2, 3):
        raise FlumecastError(f"--installed {text!r} must be X,Y or X,Y,ANGLE, then any components, as in 0.5,0.1,30,u.")
    kind = next((word.removeprefix(_KIND) for word in words if word.startswith(_KIND)), None)
    components = [word for word in words if not word.startswith(_KIND)]
    return dict(zip(("x", "y", "angle"), numbers, strict=False)) | {"components": components, "kind": kind}
