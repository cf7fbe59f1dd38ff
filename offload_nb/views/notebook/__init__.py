"""Showing a page under a cell."""
