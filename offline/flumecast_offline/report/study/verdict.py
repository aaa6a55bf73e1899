"""A study in a few sentences."""

from dataclasses import dataclass

from flumecast_offline.study.study import Study


@dataclass(frozen=True)
class StudyVerdict:
    """The top of the report."""

    headline: str
    good: bool  # whether that is good news
    summary: list[str]


def study_verdict(study: Study) -> StudyVerdict:
    """It is good news only if the target is reached on the final frames too."""
    search = study.search
    target = study.target
    if not search.reached:
        most = study.bench.in_words(search.tried[-1].count)
        summary = [f"The best is shown. {_errors(study)}", _way_out(study)]
        return StudyVerdict(f"No layout of up to {most} reaches an error of {target:g}", good=False, summary=summary)

    verb = "reaches" if search.best.count == 1 else "reach"
    headline = f"{_chosen_probes(study).capitalize()} {verb} an error of {target:g}"
    final_error = study.answer.outcome.error
    if final_error <= target:
        return StudyVerdict(headline, good=True, summary=[_errors(study)])

    stricter = target * search.best.error / final_error
    margin = f"The error varies between blocks of frames. For a margin, give `target_error={stricter:.3g}`."
    headline += f", but {final_error:.3f} on the final frames"
    return StudyVerdict(headline, good=False, summary=[_errors(study), margin])


def _chosen_probes(study: Study) -> str:
    count = study.search.best.count
    if not study.recipe.rig.installed:
        return study.bench.in_words(count)
    return f"{study.bench.in_words(count)} beside those installed" if count else "the installed probes alone"


def _errors(study: Study) -> str:
    best = study.search.best
    probes = _chosen_probes(study)
    if len(best.channels) > max(1, best.count):
        probes += f" ({len(best.channels)} channels)"
    return (
        f"With {probes} and method {best.recipe.method}, the error is {best.error:.3f} on the "
        f"{len(study.bench.flow.held_out):,} frames that the study compares on, and {study.answer.outcome.error:.3f} "
        f"on the final {len(study.answer.flow.held_out):,}, which took no part in the choice."
    )


def _way_out(study: Study) -> str:
    """What stands between the best layout and the target."""
    if study.search.obstacle:
        return f"No more could be tried. {study.search.obstacle}"
    if study.pod_limit > study.target:
        return (
            f"Even exact coefficients of all {len(study.bench.flow.pod)} modes that were found leave "
            f"{study.pod_limit:.3f}: the target needs more modes, and enough frames to learn them."
        )
    return f"Try more with `{study.bench.unit}=N`, or accept a larger `target_error=`."
