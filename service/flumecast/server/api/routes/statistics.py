"""REST: the statistics of an interval, averages over parts of it, and its difference from another."""

from collections.abc import Callable
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field, PositiveFloat

from flumecast.analysis.averages.conditional import conditional_average
from flumecast.analysis.averages.phase_average import BINS, MOST_BINS, phase_average
from flumecast.analysis.averages.phases import MODES
from flumecast.analysis.cropping import Crop, CroppedGrid
from flumecast.analysis.markers import MarkerName
from flumecast.analysis.sequence.selection import Selection
from flumecast.analysis.statistics.comparison import difference, require_comparable
from flumecast.analysis.statistics.interval import interval_statistics
from flumecast.analysis.statistics.result import Statistics
from flumecast.analysis.views import Cut, FieldView
from flumecast.errors import FlumecastError
from flumecast.server.api.limits import limit_numbers
from flumecast.server.api.parameters import FormatQuery, TheHub, TheRun, served
from flumecast.server.api.replies import (
    FILE_MEDIA_TYPES,
    MEDIA_TYPES,
    FieldReply,
    TableReply,
    binary_replies,
    choose_format,
    field_response,
    table_response,
)
from flumecast.server.runs.run import Run
from flumecast.store.folder import RUN_NAME
from flumecast.store.interval import Interval
from flumecast.wire import Seq

router = APIRouter(prefix="/v1/runs/{run}", tags=["analysis"])

ON = "`modes` for the leading pair, a channel, an output, a marker, or a virtual probe as `v@x,y`"
PHASE_FORMATS = ("json", "npz", "nc", "mat")  # those that hold more than one field
_OTHER = "other_"


class StatisticsQuery(Interval, Crop, FormatQuery):
    """Which statistics are wanted, where, and of which interval."""

    layers: str | None = Field(None, max_length=500, description="Such as `mean_u,rms_u,rms_u_ci`; all by default")
    unresolved: bool = Field(True, description="False gives the statistics of the reconstructed fields alone")


class ConditionalQuery(StatisticsQuery):
    """Which frames count."""

    on: str = Field(max_length=300, description=ON)
    above: float | None = None
    below: float | None = None


class ComparisonQuery(StatisticsQuery):
    """The interval that is subtracted."""

    other_run: str | None = Field(None, pattern=RUN_NAME, description="By default the same run")
    other_marker: MarkerName | None = None
    other_from: Seq | None = None
    other_to: Seq | None = None
    other_start: float | None = None
    other_end: float | None = None


class PhaseQuery(Interval, Cut):
    """Whose phase is taken, and which layers are wanted."""

    on: str = Field(MODES, max_length=300, description=ON)
    bins: int = Field(BINS, ge=2, le=MOST_BINS)
    frequency: PositiveFloat | None = Field(None, description="Of a signal's cycle; by default its spectrum's peak")
    format: Literal["json", "npz", "nc", "mat"] | None = None


class StatisticsReply(FieldReply):
    """One layer a statistic. An output's are single numbers, as `mean_lift`."""

    frames: int = Field(description="Those that were used")
    untrusted_frames: int = Field(description="Those left out, since they were out of range or had no data")
    unresolved: str = Field(description="Where the part that the probes cannot see comes from")


@router.get("/statistics", response_model=StatisticsReply, responses=binary_replies(*FILE_MEDIA_TYPES))
async def statistics(request: Request, run: TheRun, query: Annotated[StatisticsQuery, Query()]) -> Response:
    """Mean, r.m.s. fluctuation and Reynolds stress, each with its 95% interval, and the share that is resolved."""
    return await _respond(request, run, query, "statistics", lambda selection: _of_interval(selection, query))


@router.get("/conditional-average", response_model=StatisticsReply, responses=binary_replies(*FILE_MEDIA_TYPES))
async def conditional(request: Request, run: TheRun, query: Annotated[ConditionalQuery, Query()]) -> Response:
    """The statistics of the frames in which a signal is within bounds, or that are under a marker."""

    def work(selection: Selection) -> Statistics:
        bounds = query.above, query.below
        return conditional_average(selection, query.on, *bounds, unresolved=query.unresolved, layers=query.layers)

    return await _respond(request, run, query, "conditional-average", work)


@router.get("/comparison", response_model=StatisticsReply, responses=binary_replies(*FILE_MEDIA_TYPES))
async def comparison(
    request: Request, hub: TheHub, run: TheRun, query: Annotated[ComparisonQuery, Query()]
) -> Response:
    """The statistics of the interval less those of another, which may be of another run."""
    of_other = {
        name.removeprefix(_OTHER): value for name, value in query if name.startswith(_OTHER) and value is not None
    }
    if not of_other:
        raise FlumecastError("Say what to compare with: other_marker, other_start and other_end, or other_run.")
    async with hub.use(of_other.pop("run", run.name)) as other_run:
        require_comparable(run.model, other_run.model)
        other = Selection(await served(other_run, Interval.checked(of_other)))

        def work(selection: Selection) -> Statistics:
            return difference(_of_interval(selection, query), _of_interval(other, query))

        return await _respond(request, run, query, "comparison", work)


@router.get(
    "/phase-average",
    response_model=TableReply,
    responses=binary_replies(*(MEDIA_TYPES[name] for name in PHASE_FORMATS[1:])),
)
async def phases(request: Request, run: TheRun, query: Annotated[PhaseQuery, Query()]) -> Response:
    """The mean field and outputs at each phase of a cycle: `u[phase][y][x]`, with `u_ci`."""
    format_name = choose_format(request, query.format, PHASE_FORMATS)
    limit_numbers(2 * query.bins * FieldView(run.model, query).grid.size, "Use fewer `bins`, or `box` and `stride`.")

    def respond(selection: Selection) -> Response:
        average = phase_average(selection, query.on, query.bins, query, query.frequency)
        return table_response(average, format_name, f"{run.name}-phase-average")

    return await (await served(run, query)).analyse(respond)


def _of_interval(selection: Selection, query: StatisticsQuery) -> Statistics:
    return interval_statistics(selection, unresolved=query.unresolved, layers=query.layers)


async def _respond(
    request: Request, run: Run, query: StatisticsQuery, name: str, work: Callable[[Selection], Statistics]
) -> Response:
    format_name = choose_format(request, query.format)
    cropped = CroppedGrid(run.model.grid, query)

    def respond(selection: Selection) -> Response:
        stack = work(selection).stack(cropped, query.layers)
        limit_numbers(stack.grid.size, "Ask for fewer `layers`, or use `box` and `stride`.")
        return field_response(stack, format_name, f"{run.name}-{name}")

    return await (await served(run, query)).analyse(respond)
