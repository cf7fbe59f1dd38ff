"""The arguments that each kernel has at present, and so the footprint of a launch."""

import math
import numbers
from collections.abc import Iterable
from typing import Any

from offload_nb.capture.opencl import summaries
from offload_nb.capture.opencl.portable.hook_state import HookState
from offload_nb.capture.opencl.portable.raw import cl
from offload_nb.model import MISSING

_KEPT_AS = "_offload_nb_arguments"


def note(state: HookState, kernel: Any, given: Iterable[tuple[int, Any]]) -> None:
    """Keeps only sizes, since a reference would keep a buffer alive."""
    _known(state, kernel).update((index, _summary(value)) for index, value in given)


def footprint(state: HookState, kernel: Any, global_size: Iterable[int]) -> int:
    known = _known(state, kernel)
    if len(known) < kernel.num_args:
        return MISSING
    return summaries.footprint(known.values(), math.prod(n for n in global_size if n != MISSING))


def _known(state: HookState, kernel: Any) -> dict[int, summaries.Argument]:
    """What an earlier recording saw may have been changed since."""
    kept: tuple[HookState, dict[int, summaries.Argument]] | None = vars(kernel).get(_KEPT_AS)
    if kept is None or kept[0] is not state:
        kept = vars(kernel)[_KEPT_AS] = state, {}
    return kept[1]


def _summary(value: Any) -> summaries.Argument:
    if isinstance(value, cl.MemoryObjectHolder):
        return value.int_ptr, value.get_info(cl.mem_info.SIZE)
    if isinstance(value, cl.SVMPointer):
        return value.svm_ptr, value.size or MISSING
    return 0, int(value) if isinstance(value, numbers.Integral) and int(value) >= 0 else 1
