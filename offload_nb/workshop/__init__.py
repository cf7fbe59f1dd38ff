"""What the workshop's notebooks need: a preflight, a queue, recorded GPU traces and checks."""

from offload_nb.workshop.equipment import open_queue, preflight, recorded
from offload_nb.workshop.exercises import check

__all__ = ["check", "open_queue", "preflight", "recorded"]
