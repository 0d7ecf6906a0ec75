"""The simulator: a taped track, a perspective camera and two treads."""
