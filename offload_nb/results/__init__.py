"""What the user holds: `Trace`, `Comparison` and `MergedTrace`, and opening them from files."""
