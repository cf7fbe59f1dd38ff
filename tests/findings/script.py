"""Hand-made recordings of programs that run line by line. Durations are in µs."""

from offload_nb.analysis import findings
from offload_nb.analysis.run_analysis import RunAnalysis
from tests.build import GPU, US, Builder


class Script:
    """A `Builder` that keeps the clocks: the host's, and each in-order queue's."""

    def __init__(self, device=GPU):
        self.b = Builder(device)
        self.queue = self.b.queue()
        self.now = 0
        self.idle_at = {}

    def host(self, us):
        self.now += us * US

    def span(self, us):
        self.host(us)
        return self.now - us * US, self.now

    def launch(self, us, *, call=10, latency=0, queue=0, **more):
        span = self.span(call)
        return self.b.launch(queue, span, self._run(queue, us, latency), **more)

    def upload(self, us, **more):
        return self._transfer(self.b.upload, us, **more)

    def download(self, us, **more):
        return self._transfer(self.b.download, us, **more)

    def finish(self, *, sync=0, queue=0, **more):
        return self.b.finish(queue, self._until(self.idle_at.get(queue, 0), sync), **more)

    def wait(self, command, *, sync=0, **more):
        return self.b.wait([command], self._until(self.b.commands[command]["end"], sync), **more)

    def analysis(self):
        return RunAnalysis(self.b.recording(wall=self.now))

    def found(self, rule):
        others = set(findings.RULES) - {rule}
        return findings.detect(self.analysis(), ignore=others)

    def savings(self, rule):
        """The line and the saving in µs of each of this rule's findings."""
        return [(self.b.sites[f.site].line, f.ns / US) for f in self.found(rule)]

    def _transfer(self, add, us, *, blocking=True, queue=0, **more):
        start = self.now
        run = self._run(queue, us, 0)
        self.now = run[1] if blocking else start
        return add(queue, (start, self.now), run, blocking=blocking, **more)

    def _run(self, queue, us, latency):
        start = max(self.now, self.idle_at.get(queue, 0)) + latency * US
        self.idle_at[queue] = start + us * US
        return start, self.idle_at[queue]

    def _until(self, instant, sync):
        start, self.now = self.now, max(self.now, instant) + sync * US
        return start, self.now
