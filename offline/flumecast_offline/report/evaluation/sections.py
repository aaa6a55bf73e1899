"""A model's evaluations as a report."""

from collections.abc import Sequence

import numpy as np

from flumecast.model import Health, Model, Status
from flumecast_offline.evaluation.evaluation import Evaluation
from flumecast_offline.report import drawing
from flumecast_offline.report.evaluation import views as views
from flumecast_offline.report.evaluation.views import in_words
from flumecast_offline.report.page import Item, Picture, Report, Table
from flumecast_offline.report.tables import ERROR_MEANS, SCORE_COLUMNS, channel_table, score_cells

LEAST_COVERAGE, MOST_UNTRUSTED = 0.85, 0.05


def evaluation_report(model: Model, evaluations: Sequence[Evaluation]) -> Report:
    names = [own.name for own in evaluations]
    labels = [f"{name} ({number})" if names.count(name) > 1 else name for number, name in enumerate(names, 1)]
    runs = dict(zip(labels, evaluations, strict=True))
    with drawing.report_look():
        opening = [_scores(model, runs), *_probes(model, evaluations[0])]
        sections = {f"Error in {label}": _error(model, own) for label, own in runs.items()}
        sections |= {"Uncertainty": _uncertainty(runs), "Status": _status(model, runs), "Data": _data(model, runs)}
    errors = sorted({f"{own.scores.error:.3f}" for own in evaluations}, key=float)
    frames = sum(len(own.times) for own in evaluations)
    headline = f"Error {' to '.join(dict.fromkeys((errors[0], errors[-1])))} on {frames:,} frame{'s' * (frames > 1)}"
    doubts = [f"{label}: {doubt}" for label, own in runs.items() for doubt in _doubts(model, own)]
    summary = [f"{label}: {_in_short(model, own)}" for label, own in runs.items()]
    return Report(f"Evaluation of {model.name}", headline, not doubts, [*summary, *doubts], opening, sections)


def _share(evaluation: Evaluation, *statuses: Status) -> float:
    return float(np.isin(evaluation.playback.estimates.status, statuses).mean())


def _coverage(evaluation: Evaluation) -> float:
    return float(np.mean([score.coverage for score in evaluation.scores.by_component.values()]))


def _in_short(model: Model, own: Evaluation) -> str:
    ahead = f", {model.manifest.lead:g} {model.time_unit or 'frames'} ahead" * bool(model.manifest.lead)
    error, _, alone = own.breakdown.by_frame()
    filled = error[(own.playback.estimates.history == 1) & ~np.isnan(error)]
    settled = f"{np.sqrt(np.mean(filled**2)):.3f} with a full history, " if len(filled) else ""
    without = f" ({settled}{np.sqrt(np.nanmean(alone**2)):.3f} without history)" * views.has_history(model)
    condition = f" as condition {model.conditions[own.condition]}" * (len(model.conditions) > 1)
    return (
        f"error {own.scores.error:.3f}{without}{condition}{ahead}. The 95% band holds {_coverage(own):.1%} of the "
        f"values, and {_share(own, Status.OK):.1%} of the frames have status ok."
    )


def _doubts(model: Model, own: Evaluation) -> list[str]:
    untrusted, trained_on = _share(own, Status.OUT_OF_RANGE, Status.NO_DATA), model.manifest.provenance.get("data")
    doubts = {
        "the model does no better than the mean field.": own.scores.error >= 1,
        f"the stated uncertainty is too small by a factor of {own.scores.band_factor:.2g}.": (
            _coverage(own) < LEAST_COVERAGE
        ),
        f"{untrusted:.0%} of the frames are out of range or without data.": untrusted > MOST_UNTRUSTED,
        "the model was trained on data of this name. Frames that it has seen give too good a score.": (
            isinstance(trained_on, list) and own.name in trained_on and not _training_used_a_part(model)
        ),
    }
    return [doubt for doubt, applies in doubts.items() if applies]


def _training_used_a_part(model: Model) -> bool:
    recipe = model.manifest.provenance.get("recipe")
    return isinstance(recipe, dict) and isinstance(read := recipe.get("read"), dict) and "frames" in read


def _scores(model: Model, runs: dict[str, Evaluation]) -> Table:
    rows = [
        (label, component, *score_cells(score), model.manifest.scores[model.conditions[own.condition]][component].error)
        for label, own in runs.items()
        for component, score in own.scores.by_component.items()
    ]
    caption = f"{ERROR_MEANS} The limit is the error with exact coefficients."
    return Table("scores", caption, ("recording", "component", *SCORE_COLUMNS, "error at training"), rows)


def _probes(model: Model, first: Evaluation) -> list[Item]:
    if all(channel.x is None for channel in model.channels):
        return []
    return [
        Picture.of(
            drawing.probe_map(model.grid, model.runtime.fluctuation(first.condition), model.channels), "The probes."
        )
    ]


def _error(model: Model, own: Evaluation) -> list[Item]:
    mean, starting = model.mean(own.condition), " The first frames have no history yet." * views.has_history(model)
    items: list[Item] = [
        Picture.of(
            views.error_in_time(model, own), f"Each frame's error, over the r.m.s. fluctuation of all.{starting}"
        ),
        *(
            Picture.of(
                drawing.truth_beside_estimate(model.grid, truth, estimate, mean),
                f"The {why} frame (number {frame:,} of those read).",
            )
            for why, shown in own.shown.items()
            for frame, truth, estimate in [(shown.frame, shown.truth, shown.estimate)]
        ),
        Picture.of(views.error_in_space(model, own), "Where the error lies, and where the model expects it."),
    ]
    if (own.playback.estimates.condition == own.condition).any():
        items.append(Picture.of(views.by_mode(own), "The coefficients' singular values, and the error of each."))
    return items


def _uncertainty(runs: dict[str, Evaluation]) -> list[Item]:
    rows = [
        (label, float(nominal), float(found))
        for label, own in runs.items()
        for nominal, found in zip(views.NOMINAL, views.coverage(own), strict=True)
    ]
    caption = "Coverage of the stated uncertainty. Below the diagonal, the model claims more than it knows."
    return [
        Picture.of(views.calibration(runs), caption),
        Table("coverage", "The curve:", ("recording", "should hold", "holds"), rows, shown=False),
    ]


def _status(model: Model, runs: dict[str, Evaluation]) -> list[Item]:
    several = model.conditions if len(model.conditions) > 1 else ()
    frames = [
        (label, *(_share(own, status) for status in Status),
         *(float(np.mean(own.playback.estimates.condition == index)) for index in range(len(several))))
        for label, own in runs.items()
    ]  # fmt: skip
    channels = [
        (label, channel.name, float(np.mean(health > Health.MISSING)), *(float(np.mean(health == h)) for h in Health))
        for label, own in runs.items()
        for channel, health in zip(model.channels, own.playback.estimates.health.T, strict=True)
    ]
    statuses = (*(in_words(status.name) for status in Status), *(f"taken for {name}" for name in several))
    caption = "Each channel's share of those frames. Set aside is the sum of spike, stuck and disagrees."
    return [
        Table("status", "The share of the scored frames with each status.", ("recording", *statuses), frames),
        Table("health", caption, ("recording", "channel", "set aside", *(in_words(h.name) for h in Health)), channels),
    ]


def _data(model: Model, runs: dict[str, Evaluation]) -> list[Item]:
    manifest, first = model.manifest, next(iter(runs.values())).condition
    mean, modes = model.runtime.mean(first), model.runtime.modes(first)
    rows = [
        (label, int(frame), float(t), *map(float, errors), in_words(Status(status).name), float(misfit))
        for label, own in runs.items()
        for frame, t, errors, status, misfit in zip(
            own.playback.frames, own.times, own.breakdown.by_frame().T, own.playback.estimates.status,
            own.playback.estimates.misfit, strict=True,
        )
    ]  # fmt: skip
    columns = ("recording", "frame", "t", "error", "stated error", "error without history", "status", "misfit")
    return [
        f"The model is {manifest.method} on {manifest.n_modes} {manifest.basis} modes; digest {model.digest[:12]}.",
        *(f"{label}: {note}" for label, own in runs.items() for note in own.scores.notes),
        Picture.of(drawing.leading_modes(model.grid, modes[: drawing.SHOWN_MODES] + 0 * mean), "Its leading modes."),
        channel_table(model.grid, model.channels),
        Table("frames", "Every scored frame:", columns, rows, shown=False),
    ]
