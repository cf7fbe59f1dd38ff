"""Several traces side by side: comparisons, sweeps and merged processes."""
