"""A study as a report: the answer first, then the papers' views."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from flumecast.arrays import Floats
from flumecast_offline.flows.flow import Flow
from flumecast_offline.report import drawing
from flumecast_offline.report.page import Command, Item, Picture, Report, Table
from flumecast_offline.report.study import aerofoil_views as aerofoil
from flumecast_offline.report.study import elm_views
from flumecast_offline.report.tables import ERROR_MEANS, SCORE_COLUMNS, channel_table, score_cells
from flumecast_offline.study.bench import Outcome
from flumecast_offline.study.sweep import COMPARED_PLACEMENTS, PAPER_PLACEMENTS, Study


def study_report(study: Study, name: str, train_command: str, notes: Sequence[str]) -> Report:
    with drawing.report_look():
        sections = {
            "How many": _how_many(study),
            "Which method": _which_method(study),
            "Spectrum and modes": _spectrum(study),
            "Methods 1 to 3": _linear_methods(study),
            "The SNN": _refinement(study),
            "Bases": _bases(study),
            "Channels against modes": _maps(study),
            "Data and trials": _record(study, notes),
        }
        opening = _opening(study, train_command)
    headline, good, summary = _verdict(study)
    return Report(f"Study of {name}", headline, good, summary, opening, {t: s for t, s in sections.items() if s})


def _verdict(study: Study) -> tuple[str, bool, list[str]]:
    """The headline, whether it is good news, and the sentences under it."""
    search, bench, target, final = study.search, study.bench, study.target, study.answer.outcome
    best, named = search.best, bench.named(search.best.count)
    if study.recipe.rig.installed:
        named = f"{named} beside those installed" if best.count else "the installed probes alone"
    channels = f" ({len(best.channels)} channels)" * (len(best.channels) > max(1, best.count))
    figures = (
        f"With {named}{channels} and method {best.recipe.method}, the error is {best.error:.3f} on the "
        f"{len(bench.flow.held_out):,} frames that the study compares on, and {final.error:.3f} on the final "
        f"{len(study.answer.flow.held_out):,}, which took no part in the choice."
    )
    if not search.reached:
        headline = f"No layout of up to {bench.named(search.tried[-1].count)} reaches an error of {target:g}"
        return headline, False, [f"The best is shown. {figures}", _way_out(study)]
    headline = f"{named[0].upper()}{named[1:]} reach{'es' * (best.count == 1)} an error of {target:g}"
    if final.error <= target:
        return headline, True, [figures]
    stricter = target * best.error / final.error
    margin = f"The error varies between blocks of frames. For a margin, give --target-error {stricter:.3g}."
    return f"{headline}, but {final.error:.3f} on the final frames", False, [figures, margin]


def _way_out(study: Study) -> str:
    if study.search.obstacle:
        return f"No more could be tried. {study.search.obstacle}"
    if study.floor > study.target:
        return (
            f"Even exact coefficients of all {len(study.bench.flow.pod)} modes that were found leave "
            f"{study.floor:.3f}: the target needs more modes, and enough frames to learn them."
        )
    return f"Try more with --{study.bench.unit} N, or accept a larger --target-error."


def _masked(flow: Flow, values: Floats) -> Floats:
    return np.where(flow.snapshots.fluid, values, np.nan).reshape(*values.shape[:-1], *flow.geometry.shape)


def _opening(study: Study, train_command: str) -> list[Item]:
    flow, final = study.answer.flow, study.answer.outcome
    where = drawing.probe_map(flow.geometry, _masked(flow, np.sqrt(flow.pod.variance)), final.channels)
    frame = drawing.truth_beside_estimate(flow.geometry, study.answer.truth, final.field, _masked(flow, flow.pod.mean))
    scores = [(component, *score_cells(score)) for component, score in final.result.by_component.items()]
    return [
        Picture.of(where, "Where the probes go."),
        "This trains the model, with these probes and scores:",
        Command(train_command),
        Table("scores", f"Scores on the final frames. {ERROR_MEANS}", ("component", *SCORE_COLUMNS), scores),
        Picture.of(frame, f"The middle frame of the final block (frame {final.frame:,})."),
        channel_table(flow.geometry, final.channels),
    ]


def _search_chart(study: Study) -> Figure:
    figure, ((axes,),) = drawing.charts(1, 1, 3.9)
    search, method = study.search, study.recipe.method

    def curve(outcomes: Sequence[Outcome], values: Sequence[float] = (), **look: object) -> None:
        if outcomes:
            axes.plot([own.count for own in outcomes], values or [own.error for own in outcomes], **look)

    linear = [own for own in search.tried if not own.has_network]
    curve(linear, color=drawing.BLUE, marker="o", linewidth=2, label=method)
    networks = [own for own in search.tried if own.has_network]
    curve(networks, color=drawing.RED, marker="o", label=f"{method} with its network")
    curve(linear, [own.result.limit for own in linear], color="black", lw=1, label=f"limit of {method}'s modes")
    axes.axhline(study.target, color=drawing.GREY, linestyle="--", label="target")
    star = {"marker": "*", "markersize": 15, "color": "black", "mfc": "gold", "linestyle": ""}
    curve([search.best], [study.answer.outcome.error], label="on the final frames", **star)
    axes.set_xscale("symlog", base=2, linthresh=1, linscale=0.5)
    axes.xaxis.set_major_formatter("{x:g}")
    new = "new " * bool(study.recipe.rig.installed)
    axes.set(xlabel=new + study.bench.unit, ylabel="error", ylim=(0, min(1.3, axes.get_ylim()[1])))
    axes.set_xlim(0.85 * search.tried[0].count - 0.1, 1.15 * max(1, search.tried[-1].count))
    drawing.legend_below(figure)
    return figure


def _how_many(study: Study) -> list[Item]:
    flow, unit = study.bench.flow, study.bench.unit
    rows = [
        (own.count, len(own.channels), own.modes, "yes" if own.has_network else "no", own.error, own.result.limit)
        for own in study.search.tried
    ]
    noise = f"{flow.probe_noise(study.recipe.noise):.3g} {flow.geometry.units[0]}".strip()
    return [
        f"From here on, models are fitted to the first {flow.n_fitted:,} frames and compared on the next "
        f"{len(flow.held_out):,}, over the whole field, with probe noise of {noise}.",
        Picture.of(
            _search_chart(study),
            f"Error against {unit}. The limit is the error with exact coefficients of the modes that each model keeps.",
        ),
        Table("search", "The counts that were tried.", (unit, "channels", "modes", "network", "error", "limit"), rows),
    ]


def _which_method(study: Study) -> list[Item]:
    if not study.compared:
        return []
    pairs = dict.fromkeys(key[:2] for key in study.compared)
    found = {pair: [study.compared.get((*pair, placement)) for placement in COMPARED_PLACEMENTS] for pair in pairs}
    rows = [(*pair, *(own and own.error for own in row)) for pair, row in found.items()]
    (method, basis, placement), best = min(study.compared.items(), key=lambda entry: entry[1].error)
    count = study.bench.named(max(own.count for own in study.compared.values()))
    caption = "Error by placement, without networks. In the column auto, every method reads the same probes."
    plain = " From here on there is no lead and no focus, as the papers' methods have neither."
    return [
        f"With {count}, the least error, {best.error:.3f}, comes from method {method} on the {basis} basis with "
        f"{placement} placement.{plain * bool(study.recipe.lead or study.recipe.rig.focus)}",
        Table("methods", caption, ("method", "basis", *COMPARED_PLACEMENTS), rows),
    ]


def _spectrum(study: Study) -> list[Item]:
    flow = study.bench.flow
    modes = drawing.leading_modes(flow.geometry, _masked(flow, flow.pod.modes[: drawing.SHOWN_MODES]))
    errors = study.dimensions[0].errors
    rows = [(k, float(value), float(1 - errors[k - 1] ** 2)) for k, value in enumerate(flow.pod.singular_values, 1)]
    return [
        Picture.of(aerofoil.spectrum(flow, errors), "The POD spectrum. The dashed line marks 95%."),
        Picture.of(modes, "The leading POD modes, each on its own colour scale."),
        Table("spectrum", "The spectrum:", ("mode", "singular value", "energy held"), rows, shown=False),
    ]


def _by_placement(study: Study, figures: Sequence[int], refine: str | None) -> list[Item]:
    return [
        Picture.of(
            aerofoil.against_channels(aerofoil.pick(study.paper, placement=placement), refined=bool(refine)),
            f"Error and correlation with {aerofoil.PLACEMENT_NAMES[placement]} placement"
            f"{' and the SNN' * bool(refine)} (figure {number}).",
        )
        for placement, number in zip(PAPER_PLACEMENTS, figures, strict=True)
        if aerofoil.pick(study.paper, placement=placement, refine=refine)
    ]


def _linear_methods(study: Study) -> list[Item]:
    if not (case := study.showcase):
        return []
    channels = f"{len(case.outcomes[0].channels)} channels"
    return [
        "The methods of Carter et al. (2021), whose figure numbers these are. They read the present sample only. "
        "As in the paper, channels are placed one by one. Its probes had no noise of their own, as with --noise 0.",
        *_by_placement(study, (7, 8), None),
        Picture.of(aerofoil.singular_values(case), f"Singular values of the estimates from {channels} (figure 12)."),
        Picture.of(
            aerofoil.reconstructions(study.bench.flow, case),
            f"Method 1 on frame {case.outcomes[0].frame:,} from {channels} (figure 13). Errors are of the whole block.",
        ),
    ]


def _refinement(study: Study) -> list[Item]:
    if not (study.showcase and aerofoil.pick(study.showcase.outcomes, refine="snn")):
        return []
    losses = f"Loss curves with {len(study.showcase.outcomes[0].channels)} channels (figure 6). Validation is solid, "
    losses += "training dashed; the dot marks the weights that are kept."
    return [*_by_placement(study, (10, 11), "snn"), Picture.of(aerofoil.loss_curves(study.showcase), losses)]


def _bases(study: Study) -> list[Item]:
    caption = "Error against dimension (figures 7 and 10). The ELM bases have one curve a seed."
    return [
        "The bases of Jayaraman and Al Mamun (2020), whose figure and table numbers these are.",
        Picture.of(elm_views.error_against_dimension(study.dimensions), caption),
        *elm_views.dimension_tables(study.dimensions),
    ]


def _maps(study: Study) -> list[Item]:
    if not (maps := [own for own in study.maps if own.cases]):
        return []
    return [
        "Regularised least squares (l2) with P channels and K modes, both over the basis's K95 (or over all its modes, "
        "if those hold less). On the white line there are as many channels as modes. Blank cells were not possible.",
        Picture.of(
            elm_views.recovery_maps(maps, relative=False),
            "ε1, the mean square error over that of K95 exact coefficients (figures 13 and 14).",
        ),
        Picture.of(
            elm_views.recovery_maps(maps, relative=True),
            "ε2, the mean square error over that of K exact coefficients. At 1 the probes lose nothing.",
        ),
        *elm_views.recovery_tables(maps),
    ]


def _record(study: Study, notes: Sequence[str]) -> list[Item]:
    rows = [
        (r.method, "supplied" if r.basis_file else r.basis, r.placement if own.count else "installed", r.refine,
         len(own.channels), own.modes, own.error, component, *score_cells(score))
        for r, own in study.bench.outcomes.items() for component, score in own.result.by_component.items()
    ]  # fmt: skip
    columns = ("method", "basis", "placement", "refine", "channels", "modes", "total error", "component")
    return [
        *notes,
        *study.answer.flow.notes,
        *(f"Not tried: {reason}" for reason in dict.fromkeys(study.bench.refusals.values())),
        Table("trials", f"All {len(study.bench.outcomes)} trials:", (*columns, *SCORE_COLUMNS), rows, shown=False),
    ]
