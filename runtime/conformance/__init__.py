"""pytest kits that check a plugin against what the runtime relies on."""

from runtime.conformance.algorithms import AlgorithmConformance
from runtime.conformance.robots import RobotConformance

__all__ = ["AlgorithmConformance", "RobotConformance"]
