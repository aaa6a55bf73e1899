"""NetCDF's classic format, which needs no HDF5."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flumecast.analysis.labelled import Labelled, attributes
from flumecast.analysis.netcdf_opening import LIBRARY, legal_name


def as_netcdf(result: Labelled, more_attributes: dict[str, str] | None = None) -> bytes:
    """The facts are global attributes. So is each single number, which is a variable too, for the sake of its unit."""
    import netCDF4

    variables = result.everything()
    numbers = {legal_name(name): each.values.item() for name, each in variables.items() if not each.dimensions}
    facts = {name: value if isinstance(value, str) else float(value) for name, value in result.facts.items()}
    placed = [name for name, each in result.coordinates.items() if (name,) != each.dimensions]
    with LIBRARY:
        file = netCDF4.Dataset("result.nc", "w", format="NETCDF3_64BIT_OFFSET", memory=0)
        try:
            file.setncatts(numbers | facts | (more_attributes or {}))
            if placed:
                file.setncattr("coordinates", " ".join(placed))
            sizes: dict[str, int] = {}
            for each in variables.values():
                sizes |= dict(zip(each.dimensions, each.values.shape, strict=True))
            for dimension, size in sizes.items():
                file.createDimension(dimension, size)
            for name, each in variables.items():
                values = _of_a_classic_type(each.values)
                variable = file.createVariable(legal_name(name), values.dtype, each.dimensions, fill_value=False)
                variable.setncatts(attributes(name, each))
                variable[...] = values
        finally:
            content = file.close()
    return bytes(content)


def _of_a_classic_type(values: NDArray[Any]) -> NDArray[Any]:
    """It has no unsigned or 64-bit integers. A double holds any seq exactly."""
    if values.dtype.kind == "f":
        return values
    return values.astype(np.int8 if values.itemsize == 1 else float)
