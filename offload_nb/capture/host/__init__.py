"""The sampler: what the Python threads do between the runtimes' calls."""
