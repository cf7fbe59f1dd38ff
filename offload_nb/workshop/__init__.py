"""What the workshop's notebooks need: a preflight, a queue, a compiler, GPU traces and checks."""

from offload_nb.workshop.compiler import compile_c
from offload_nb.workshop.exercises import check
from offload_nb.workshop.resources import open_queue, preflight, recorded

__all__ = ["check", "compile_c", "open_queue", "preflight", "recorded"]
