"""The view of the work-groups of one launch."""
