"""Robots: the protocol they share, the simulator and the links to a real Cozmo."""
