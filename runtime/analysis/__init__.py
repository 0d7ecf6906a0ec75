"""From runs to results: evaluation, reports, export and sweeps."""
