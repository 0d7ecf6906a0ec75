"""The run directory. Nothing else writes it."""
