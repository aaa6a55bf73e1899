"""The sections that follow Jayaraman and Al Mamun (2020), whose figure and table numbers they quote."""

from collections.abc import Sequence

from flumecast.analysis.pages.contents import ReportFigure, ReportItem, ReportTable
from flumecast_offline.report.study import elm_views as views
from flumecast_offline.report.study.labels import BASIS_NAMES, PLACEMENT_NAMES
from flumecast_offline.study.elm.dimension import BasisErrors
from flumecast_offline.study.elm.recovery import ELM_PLACEMENTS
from flumecast_offline.study.elm.recovery_map import RecoveryMap
from flumecast_offline.study.study import Study


def bases(study: Study) -> list[ReportItem]:
    """How many modes each basis needs."""
    caption = "Error against dimension (figures 7 and 10). The ELM bases have one curve a seed."
    return [
        "The bases of Jayaraman and Al Mamun (2020), whose figure and table numbers these are.",
        ReportFigure.of(views.error_against_dimension(study.bases), caption),
        _dimension_table(study.bases),
        _curve_table(study.bases),
    ]


def channels_against_modes(study: Study) -> list[ReportItem]:
    """The maps of least squares, if any case was possible."""
    maps = [recovery_map for recovery_map in study.recovery_maps if recovery_map.cases]
    if not maps:
        return []
    return [
        "Regularised least squares (l2) with P channels and K modes, both over the basis's K95 (or over all its modes, "
        "if those hold less). On the white line there are as many channels as modes. Blank cells were not possible.",
        ReportFigure.of(
            views.error_maps(maps, "ε1"),
            "ε1, the mean square error over that of K95 exact coefficients (figures 13 and 14).",
        ),
        ReportFigure.of(
            views.error_maps(maps, "ε2"),
            "ε2, the mean square error over that of K exact coefficients. At 1 the probes lose nothing.",
        ),
        _conditioning_table(maps),
        _case_table(maps),
    ]


def _dimension_table(all_errors: Sequence[BasisErrors]) -> ReportTable:
    rows = []
    for errors in sorted(all_errors, key=lambda errors: list(BASIS_NAMES).index(errors.basis)):
        beyond = f"over {len(errors.errors)}"
        rows.append((BASIS_NAMES[errors.basis], errors.seed, errors.k95 or beyond, errors.k99 or beyond))
    caption = "The modes that match POD's training error where POD holds 95% and 99% of the energy (table 1)."
    return ReportTable("dimensions", caption, ("basis", "seed", "K95", "K99"), rows)


def _curve_table(all_errors: Sequence[BasisErrors]) -> ReportTable:
    rows = []
    for errors in all_errors:
        for index, error in enumerate(errors.errors):
            running = float(errors.running[index]) if index < len(errors.running) else None
            rows.append((errors.basis, errors.seed, index + 1, float(error), running))
    columns = ("basis", "seed", "modes", "error", "error of the first modes of one basis")
    return ReportTable("dimension_errors", "The curves:", columns, rows, shown=False)


def _conditioning_table(maps: Sequence[RecoveryMap]) -> ReportTable:
    rows = []
    for recovery_map in maps:
        cases = {(case.n_channels, case.placement): case for case in recovery_map.conditioning()}
        for n_modes, n_channels in sorted({(case.n_modes, case.n_channels) for case in cases.values()}):
            by_placement = [cases.get((n_channels, placement)) for placement in ELM_PLACEMENTS]
            condition_numbers = [case.condition_number if case else None for case in by_placement]
            coherences = [case.coherence if case else None for case in by_placement]
            rows.append((BASIS_NAMES[recovery_map.basis], n_modes, n_channels, *condition_numbers, *coherences))
    headings = [
        f"{measure}, {PLACEMENT_NAMES[placement]}"
        for measure in ("condition", "coherence")
        for placement in ELM_PLACEMENTS
    ]
    caption = "The condition number of ΘᵀΘ (table 2) and the coherence of equation 15."
    return ReportTable("conditioning", caption, ("basis", "modes", "channels", *headings), rows)


def _case_table(maps: Sequence[RecoveryMap]) -> ReportTable:
    rows = []
    for recovery_map in maps:
        k95 = recovery_map.k95
        for case in recovery_map.cases:
            sizes = (case.n_modes, case.n_channels, case.n_modes / k95, case.n_channels / k95)
            errors = (case.sparse, case.full, recovery_map.full_at_k95, *recovery_map.normalised(case))
            rows.append((recovery_map.basis, case.placement, *sizes, *errors, case.condition_number, case.coherence))
    size_columns = ("modes", "channels", "K*", "P*")
    error_columns = ("eps_SR", "eps_FR", "eps_FR_K95", "eps_1", "eps_2")
    columns = ("basis", "placement", *size_columns, *error_columns, "condition", "coherence")
    return ReportTable("recovery", "Every case, with equations 20 to 22:", columns, rows, shown=False)
