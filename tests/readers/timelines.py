"""Small PyTorch traces, written in microseconds."""

import itertools
import json

from tests.readers.fixtures import trace_of

MAIN, AUTOGRAD = 50, 51


class Torch:
    def __init__(self, wall=None):
        self.events = []
        self._ids = itertools.count(1)
        if wall:
            self.span("Trace", "PyTorch Profiler (0)", (0, wall), thread="PyTorch Profiler")

    def span(self, category, name, span, thread=MAIN, **args):
        pid = 0 if "stream" in args else MAIN
        times = dict(ts=10**15 + span[0], dur=span[1] - span[0])
        self.events.append(dict(ph="X", cat=category, name=name, pid=pid, tid=thread, **times))
        self.events[-1]["args"] = args

    def call(self, name, span, thread=MAIN, **args):
        number = next(self._ids)
        self.span("cuda_runtime", name, span, thread, correlation=number, **args)
        return number

    def on_device(self, category, name, span, call, stream=7, **args):
        self.span(category, name, span, stream, device=0, stream=stream, correlation=call, **args)

    def launch(self, at, run, name="relax", stream=7, thread=MAIN, by="cudaLaunchKernel"):
        self.on_device("kernel", name, run, self.call(by, (at, at + 10), thread), stream)

    def read(self):
        return trace_of(json.dumps({"traceEvents": self.events}))


def wall_us(trace):
    return {phase: round(ms * 1000, 3) for phase, ms in trace.phases.wall_ms.items() if ms}


def saving_us(trace, **factors):
    return round(trace.what_if(factors).saving_ms * 1000, 3)
