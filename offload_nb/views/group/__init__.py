"""What the views of comparisons and of merged processes share: a row per trace."""
