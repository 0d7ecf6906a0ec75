"""One self-contained page about a run, or comparing many."""
