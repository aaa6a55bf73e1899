"""python -m flumecast_offline.simulator stall|cylinder OUT.nc [options]"""

import argparse
import inspect
import sys

from flumecast.errors import FlumecastError
from flumecast_offline.simulator.flows import cylinder, stall

HELP = {
    "frames": "frames to simulate",
    "alpha": "angle of attack, degrees",
    "seed": "another seed gives another realisation",
    "stride": "keep every n-th grid point",
    "speed": "factor on the free stream",
    "taps": "pressure taps to log in OUT.taps.csv",
    "field_every": "keep every n-th field; the taps are logged at every frame",
    "vorticity": "write vorticity in place of u and v",
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m flumecast_offline.simulator", description="Write a simulated flow.")
    flows = parser.add_subparsers(required=True)
    for flow in (stall, cylinder):
        command = flows.add_parser(flow.__name__, help=(flow.__doc__ or "").partition("\n")[0])
        command.set_defaults(flow=flow)
        command.add_argument("out", metavar="OUT.nc")
        for name, setting in inspect.signature(flow).parameters.items():
            flag, default = "--" + name.replace("_", "-"), setting.default
            if default is False:
                command.add_argument(flag, action="store_true", help=HELP[name])
            else:
                command.add_argument(flag, type=type(default), default=default, help=f"{HELP[name]} ({default})")
    settings = vars(parser.parse_args(arguments))
    flow, out = settings.pop("flow"), settings.pop("out")
    try:
        print("Wrote", " and ".join(map(str, flow(**settings).write(out))))
    except (FlumecastError, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
