"""The view of merged processes."""
