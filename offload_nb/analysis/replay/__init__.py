"""Predictions, made by replaying a run with other durations."""
