"""Judges a probe log against a model, with no PIV beside it. Nothing is printed here."""

from flumecast.analysis.checking.correcting import CalibrationProposal, propose_corrections
from flumecast.analysis.checking.findings import ChannelFindings, LogFindings, Verdict, check_log

__all__ = ["CalibrationProposal", "ChannelFindings", "LogFindings", "Verdict", "check_log", "propose_corrections"]
