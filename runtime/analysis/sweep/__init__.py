"""Many runs: over seeds, a grid, or a search, on this machine or on a Dask cluster."""
