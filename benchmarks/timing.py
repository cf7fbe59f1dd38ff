"""Wall time without the recorder, to judge its figures by."""

import time


def elapsed_ms(function):
    began = time.perf_counter()
    function()
    return 1e3 * (time.perf_counter() - began)
