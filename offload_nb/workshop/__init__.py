"""What the workshop's notebooks need: a preflight, a queue, recorded GPU traces and checks."""

from offload_nb.workshop.exercises import check
from offload_nb.workshop.resources import open_queue, preflight, recorded

__all__ = ["check", "open_queue", "preflight", "recorded"]
