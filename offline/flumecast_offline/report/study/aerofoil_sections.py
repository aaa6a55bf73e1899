"""The sections that follow Carter et al. (2021), whose figure numbers they quote."""

from flumecast.analysis.pages import drawing
from flumecast.analysis.pages.contents import ReportFigure, ReportItem, ReportTable
from flumecast_offline.report.study import aerofoil_views as views
from flumecast_offline.report.study.aerofoil_views import pick
from flumecast_offline.report.study.labels import PLACEMENT_NAMES
from flumecast_offline.study.outcome import as_fields
from flumecast_offline.study.study import Study

LINEAR_FIGURES = {"qdeim": 7, "random": 8}  # the paper's numbers, by placement
SNN_FIGURES = {"qdeim": 10, "random": 11}


def spectrum(study: Study) -> list[ReportItem]:
    """POD's singular values and leading modes."""
    flow = study.bench.flow
    singular_values = flow.pod.singular_values
    energy_held = 1 - study.bases[0].errors ** 2
    modes = drawing.leading_modes(flow.geometry, as_fields(flow, flow.pod.modes[: drawing.SHOWN_MODES]))
    rows = [(index + 1, float(singular_values[index]), float(energy_held[index])) for index in range(len(flow.pod))]
    return [
        ReportFigure.of(views.spectrum(singular_values, energy_held), "The POD spectrum. The dashed line marks 95%."),
        ReportFigure.of(modes, "The leading POD modes, each on its own colour scale."),
        ReportTable("spectrum", "The spectrum:", ("mode", "singular value", "energy held"), rows, shown=False),
    ]


def linear_methods(study: Study) -> list[ReportItem]:
    """Methods 1 to 3, if any could be tried."""
    showcase = study.showcase
    if showcase is None:
        return []
    items: list[ReportItem] = [
        "The methods of Carter et al. (2021), whose figure numbers these are. They read the present sample only. "
        "As in the paper, channels are placed one by one. Its probes had no noise of their own, as with `noise=0`."
    ]
    for placement, number in LINEAR_FIGURES.items():
        if outcomes := pick(study.aerofoil_sweep, placement=placement, refine=None):
            caption = f"Error and correlation with {PLACEMENT_NAMES[placement]} placement (figure {number})."
            items.append(ReportFigure.of(views.linear_against_channels(outcomes), caption))

    caption = f"Singular values of the estimates from {showcase.n_channels} channels (figure 12)."
    items.append(ReportFigure.of(views.singular_values(showcase), caption))
    caption = (
        f"Method 1 on frame {showcase.outcomes[0].frame:,} from {showcase.n_channels} channels (figure 13). "
        "Errors are of the whole block."
    )
    items.append(ReportFigure.of(views.reconstructions(study.bench.flow, showcase), caption))
    return items


def refinement(study: Study) -> list[ReportItem]:
    """The same methods with the SNN, if it was tried."""
    showcase = study.showcase
    if showcase is None or not pick(showcase.outcomes, refine="snn"):
        return []
    items: list[ReportItem] = []
    for placement, number in SNN_FIGURES.items():
        outcomes = pick(study.aerofoil_sweep, placement=placement)
        if pick(outcomes, refine="snn"):
            name = PLACEMENT_NAMES[placement]
            caption = f"Error and correlation with {name} placement and the SNN (figure {number})."
            items.append(ReportFigure.of(views.refined_against_channels(outcomes), caption))
    caption = (
        f"Loss curves with {showcase.n_channels} channels (figure 6). Validation is solid, training dashed; "
        "the dot marks the weights that are kept."
    )
    items.append(ReportFigure.of(views.loss_curves(showcase), caption))
    return items
