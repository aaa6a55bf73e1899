"""How many probes a flow needs, and how the papers' pipelines fare on it. `study.run_study` is the way in."""
