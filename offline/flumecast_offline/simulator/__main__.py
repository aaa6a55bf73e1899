"""python -m flumecast_offline.simulator stall|cylinder OUT.nc [options]"""

import argparse
import inspect
from collections.abc import Callable

from flumecast.commands import running_a_command
from flumecast_offline.simulator import Simulation, cylinder, stall

HELP = {
    "frames": "frames to simulate",
    "alpha": "angle of attack, degrees",
    "seed": "another seed gives another realisation",
    "stride": "keep every n-th grid point",
    "speed": "factor on the free stream",
    "taps": "pressure taps to log in OUT.taps.csv",
    "field_every": "keep every n-th field; the taps are logged at every frame",
    "spin": "turn the cylinder at random, its surface at up to this many times the free stream",
    "vorticity": "write vorticity in place of u and v",
}


def main(arguments: list[str] | None = None) -> None:
    """Simulate the flow that `arguments` name, by default those of the command line."""
    settings = vars(_parser().parse_args(arguments))
    flow = settings.pop("flow")
    output = settings.pop("output")
    overwrite = settings.pop("overwrite")
    with running_a_command():
        written = flow(**settings).write(output, overwrite=overwrite)
        print("Wrote", " and ".join(map(str, written)))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m flumecast_offline.simulator", description="Write a simulated flow.")
    commands = parser.add_subparsers(required=True)
    for flow in (stall, cylinder):
        summary = (flow.__doc__ or "").partition("\n")[0]
        _add_arguments(commands.add_parser(flow.__name__, help=summary), flow)
    return parser


def _add_arguments(command: argparse.ArgumentParser, flow: Callable[..., Simulation]) -> None:
    """One flag for each of the function's parameters, with its default."""
    command.set_defaults(flow=flow)
    command.add_argument("output", metavar="OUT.nc")
    command.add_argument("--overwrite", action="store_true", help="replace a file that is no earlier simulation")
    for name, parameter in inspect.signature(flow).parameters.items():
        flag = "--" + name.replace("_", "-")
        default = parameter.default
        if default is False:
            command.add_argument(flag, action="store_true", help=HELP[name])
        else:
            command.add_argument(flag, type=type(default), default=default, help=f"{HELP[name]} ({default})")


if __name__ == "__main__":
    main()
