"""Probe logs, and the parser of text tables. Text needs only the light install."""

from flumecast_offline.logs.merging import Target
from flumecast_offline.logs.options import LogOptions
from flumecast_offline.logs.whole import Log, read_log, read_samples, stream_samples

__all__ = ["Log", "LogOptions", "Target", "read_log", "read_samples", "stream_samples"]
