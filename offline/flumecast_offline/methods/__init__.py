"""From probe readings to coefficients. A method is one file or folder here, and one entry in `METHODS`."""

from flumecast_offline.methods.auto.method import Auto
from flumecast_offline.methods.epod import ExtendedPod
from flumecast_offline.methods.l1 import L1
from flumecast_offline.methods.l2 import L2
from flumecast_offline.methods.method import Method, MethodOptions
from flumecast_offline.methods.quasi_epod import QuasiExtendedPod
from flumecast_offline.methods.recovery import Recovery

__all__ = ["AEROFOIL_METHODS", "METHODS", "Method", "MethodOptions", "option_refusal"]

METHODS: dict[str, type[Method]] = {
    method.name: method for method in (Auto, Recovery, ExtendedPod, QuasiExtendedPod, L2, L1)
}
AEROFOIL_METHODS = (Recovery.name, ExtendedPod.name, QuasiExtendedPod.name)  # Methods 1 to 3 of Carter et al. (2021)


def option_refusal(method: Method) -> str | None:
    """The complaint about an option that only other methods take, if one was given."""
    for option in sorted({option for other in METHODS.values() for option in other.extra_options}):
        if getattr(method.options, option) is not None and option not in method.extra_options:
            takers = [f'`method="{name}"`' for name, other in METHODS.items() if option in other.extra_options]
            return f"`{option}=` goes with {' or '.join(takers)}"
    return None
