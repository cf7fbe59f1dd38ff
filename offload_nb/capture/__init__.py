"""A running program in, a recording out. `session` runs a list of recorders; see `recorder`.

Importing this loads no runtime and no driver.
"""

from offload_nb.capture.options import Options
from offload_nb.capture.session import Session, start

__all__ = ["Options", "Session", "start"]
