"""A model on the last block of its own training frames, which it was not fitted to."""

from dataclasses import replace

from flumecast.model import Model
from flumecast_offline.bases.basis import Basis
from flumecast_offline.evaluation.blocks import blocks_of
from flumecast_offline.evaluation.output_scores import OutputTrial
from flumecast_offline.evaluation.playback import Playback, play, with_plan
from flumecast_offline.evaluation.scoring import Scores, score
from flumecast_offline.flows.flow import Flow
from flumecast_offline.probes.signals import Signals


def play_held_out(model: Model, flow: Flow, signals: Signals, seed: int) -> Playback:
    """From the training `signals` with their noise, by a stream that has been running for a while."""
    times = flow.times[flow.n_fitted :]
    due = times - model.manifest.lead
    fed = signals[signals.t.searchsorted(due[0] - model.window) : signals.t.searchsorted(due[-1]) + 1]
    samples = with_plan(model, fed.t, model.runtime.whole_samples(fed.noisy(seed)), signals)
    return play(model, Signals(fed.t, samples, fed.step), times, flow.n_fitted)


def score_held_out(model: Model, condition: int, flow: Flow, signals: Signals, basis: Basis, seed: int) -> Scores:
    """`flow`, `signals` and `basis` are those of that condition."""
    exact = basis.least_squares(flow.snapshots.project(flow.held_out, basis.mean, basis.modes))
    playback = play_held_out(model, flow, signals, seed)
    blocks = blocks_of(model, flow.snapshots, flow.held_out, playback, lambda frames, _: exact[frames - flow.n_fitted])
    scores = score(model, blocks, condition)
    if not flow.outputs:
        return scores
    trial = OutputTrial(flow.outputs.values[playback.frames], playback.estimates)
    return replace(scores, outputs=trial.scores(model, condition), output_misses=trial.misses)
