"""Drives the product from outside, for the tests and the benchmarks alike."""
