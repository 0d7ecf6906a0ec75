"""One ring of steps, and what samples it."""
