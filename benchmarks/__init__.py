"""Measurements behind every figure in the docs."""
