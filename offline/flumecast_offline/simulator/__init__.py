"""Simulated flows, for the demo and for trying methods where the truth is known."""

from flumecast_offline.simulator.aerofoil import stall
from flumecast_offline.simulator.experiment import RunningFlow
from flumecast_offline.simulator.simulation import Simulation
from flumecast_offline.simulator.wake import cylinder

__all__ = ["RunningFlow", "Simulation", "cylinder", "stall"]
