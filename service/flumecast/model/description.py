"""A model in a few lines of text, for its repr and for the end of training."""

from flumecast.model.bundle.manifest import Manifest


def describe_stages(manifest: Manifest) -> str:
    """Such as "auto on 50 pod modes; 14 channels; 10 samples from the last 0.3 s; a network"."""
    lags = manifest.memory.lags
    stages = [f"{manifest.method} on {manifest.n_modes} {manifest.basis} modes", f"{len(manifest.channels)} channels"]
    if manifest.memory.has_history:
        unit = "frames" if manifest.time_unit is None else manifest.time_unit
        stages.append(f"{len(lags)} samples from the last {lags[-1]:.4g} {unit}".strip())
    if manifest.network_tolerance or manifest.refine:
        stages.append("a network")
    return "; ".join(stages)


def describe_model(name: str, manifest: Manifest) -> str:
    """What it gives, how, and how well."""
    lines = [f"<Model {name!r}: {manifest.grid.describe()}", describe_stages(manifest)]
    for condition, scores in manifest.scores.items():
        errors = ", ".join(f"{component} {score.error:.3f}" for component, score in scores.items())
        label = f" in {condition}" if len(manifest.scores) > 1 else ""
        lines.append(f"held-out error{label}: {errors}")
    for condition, of_outputs in manifest.output_scores.items():
        errors = ", ".join(f"{name} {score.error:.3f}" for name, score in of_outputs.items())
        label = f" in {condition}" if len(manifest.scores) > 1 else ""
        lines.append(f"held-out error of outputs{label}: {errors}")
    return "\n ".join(lines) + ">"
