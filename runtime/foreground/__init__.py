"""A run as its caller's job, from the command line or from Python: signals, keys and progress."""
