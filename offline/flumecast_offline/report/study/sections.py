"""A study as a report: the answer first, then the papers' views."""

from collections.abc import Mapping, Sequence

from flumecast.analysis.pages.charts import report_look
from flumecast.analysis.pages.contents import Report, ReportItem, ReportKind, ReportTable
from flumecast_offline.recipe import Recipe
from flumecast_offline.report.study import aerofoil_sections, answer_sections, elm_sections
from flumecast_offline.report.study.verdict import study_verdict
from flumecast_offline.report.tables import SCORE_COLUMNS, score_cells
from flumecast_offline.study.outcome import RecipeOutcome
from flumecast_offline.study.pipelines import SUPPLIED
from flumecast_offline.study.study import Study

STUDY = ReportKind(
    "flumecast study",
    (
        *("scores", "probes", "search", "methods", "spectrum", "trials"),
        *("dimensions", "dimension_errors", "conditioning", "recovery"),
    ),
)


def study_report(study: Study, data_name: str, train_command: str, reading_notes: Sequence[str]) -> Report:
    """`train_command` trains the answer, and `reading_notes` tell how the recordings were read."""
    notes = [*reading_notes, *_flow_notes(study), *study.notes]
    with report_look():
        opening = answer_sections.opening(study, train_command)
        sections = {
            "How many": answer_sections.how_many(study),
            "Which method": answer_sections.which_method(study),
            "Spectrum and modes": aerofoil_sections.spectrum(study),
            "Methods 1 to 3": aerofoil_sections.linear_methods(study),
            "The SNN": aerofoil_sections.refinement(study),
            "Bases": elm_sections.bases(study),
            "Channels against modes": elm_sections.channels_against_modes(study),
            "Data and trials": _data_and_trials(study, notes),
        }
    verdict = study_verdict(study)
    return Report(
        title=f"Study of {data_name}",
        headline=verdict.headline,
        good=verdict.good,
        summary=verdict.summary,
        notes=notes,
        opening=opening,
        sections=sections,
    )


def _flow_notes(study: Study) -> list[str]:
    flows = study.answer.flows
    return [f"{flow.name}: {note}" if len(flows) > 1 else note for flow in flows for note in flow.notes]


def _data_and_trials(study: Study, notes: Sequence[str]) -> list[ReportItem]:
    distinct_refusals = dict.fromkeys((study.bench.refusals | study.rival_bench.refusals).values())
    outcomes = study.bench.outcomes | study.rival_bench.outcomes
    return [*notes, *(f"Not tried: {reason}" for reason in distinct_refusals), _trial_table(outcomes)]


def _trial_table(outcomes: Mapping[Recipe, RecipeOutcome]) -> ReportTable:
    rows = []
    for recipe, outcome in outcomes.items():
        basis = SUPPLIED if recipe.basis_file else recipe.basis
        placement = "logged" if recipe.probe_logs else recipe.placement if outcome.count else "installed"
        trial = (recipe.method, basis, placement, recipe.refine, len(outcome.channels), outcome.n_modes, outcome.error)
        for component, score in outcome.scores.by_component.items():
            rows.append((*trial, component, *score_cells(score)))
    trial_columns = ("method", "basis", "placement", "refine", "channels", "modes", "total error")
    columns = (*trial_columns, "component", *SCORE_COLUMNS)
    return ReportTable("trials", f"All {len(outcomes)} trials:", columns, rows, shown=False)
