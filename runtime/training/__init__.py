"""A training run: its plan, its phases, its tests, undo and checkpoints."""
