"""The view of one trace. Its JavaScript is in `web/trace/`."""
