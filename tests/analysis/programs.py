"""Recordings of random programs, run on simulated devices that keep their queues' order."""

import random
from dataclasses import replace
from itertools import count, pairwise

from hypothesis import strategies as st

from offload_nb.model import MISSING, Flag, Phase, Samples, State
from tests.analysis.oracle import dependencies
from tests.build import Builder

_ACTIONS = {
    "launch": 8,
    "transfer": 4,
    "fence": 3,
    "finish": 2,
    "wait": 2,
    "failed_wait": 0.2,
    "plain": 2,
    "gate": 0.5,
    "worker": 1,
    "synchronize": 1.5,
    "many": 1.5,
    "unseen": 1,
    "child": 0.5,
}


def recordings(*, untimed=True):
    """Seeds, since a simulated run shrinks badly and drawing each step is slow."""
    return st.integers(0, 10**6).map(lambda seed: Simulation(seed, untimed).run())


def with_random_samples(recording, seed):
    """Samples that need not agree with the calls. Threads whose calls overlap get other threads."""
    chance, calls = random.Random(seed), recording.calls
    thread, free_at = calls.thread.copy(), {}
    for row in map(int, (thread == 1).nonzero()[0]):
        thread[row] = next(t for t in count(3) if free_at.get(t, 0) <= calls.start[row])
        free_at[thread[row]] = calls.end[row]
    threads, rows = max(thread.max(), 1) + 1, []
    for own in range(threads):
        borders = sorted(chance.randint(0, recording.wall_ns) for _ in range(chance.randint(0, 9)))
        rows += [
            {
                "start": start,
                "end": end,
                "thread": own,
                "activity": chance.randint(0, 1),
                "count": chance.randint(0, 9),
            }
            for start, end in pairwise(borders)
        ]
    return replace(
        recording,
        calls=replace(calls, thread=thread),
        threads=tuple(map(str, range(threads))),
        samples=Samples.from_rows(sorted(rows, key=lambda row: row["start"])),
    )


class Simulation:
    def __init__(self, seed, untimed):
        self.random = random.Random(seed)
        self.builder = Builder()
        self.untimed_rate = self.random.choice([0, 0, 0.1]) if untimed else 0
        self.now = 0
        self.ends = []  # the truth, whether or not the recording holds it
        count = self.random.randint(1, 4)
        self.devices = [0, self.builder.device("cuda")]
        self.queues = [
            self.builder.queue(self.random.random() < 0.7, self.random.choice(self.devices))
            for _ in range(count)
        ]
        self.childs_queue = self.builder.queue()
        self.has_failed = False

    def run(self):
        for queue in self.queues:
            if self.random.random() < 0.2:
                self.ends.append(self._ns(60))
                self.builder.earlier(queue, self.ends[-1])
        for action in self.random.choices(list(_ACTIONS), _ACTIONS.values(), k=self._ns(40)):
            self.now += self._ns(8)
            getattr(self, action)()
        for device in self.random.choice([self.devices, [MISSING]]):
            self.synchronize(device, flags=Flag.FINAL)
        return self.builder.recording(wall=max([self.now, *self.ends]) + self._ns(5))

    def launch(self):
        self._enqueue(self.builder.launch, self._ns(40), name=self.random.choice("ab"))

    def transfer(self):
        add = self.random.choice([self.builder.upload, self.builder.download, self.builder.copy])
        self._enqueue(add, self._ns(30), blocking=self.random.random() < 0.5)

    def fence(self):
        self._enqueue(self.random.choice([self.builder.marker, self.builder.barrier]), 0)

    def worker(self):
        """Another thread launches, and thread 0 does not notice."""
        now = self.now
        self._enqueue(self.builder.launch, self._ns(40), thread=1)
        self.now = now

    def finish(self, queue=None):
        queue = self.random.choice(self.queues) if queue is None else queue
        rows = [i for i, c in enumerate(self.builder.commands) if c.get("queue") == queue]
        self.builder.finish(queue, self._block_on(rows), line=self._line())

    def synchronize(self, device=None, **call):
        device = self.random.choice([*self.devices, MISSING]) if device is None else device
        queues = [q for q in self.queues if device in (MISSING, self.builder.queues[q].device)]
        rows = [i for i, c in enumerate(self.builder.commands) if c.get("queue") in queues]
        self.builder.synchronize(self._block_on(rows), device=device, line=self._line(), **call)

    def many(self):
        """One call makes several commands, as a graph or a copy in pieces does."""
        first, called = len(self.ends), self.now
        self.random.choice([self.launch, self.transfer])()
        row, call = len(self.builder.calls) - 1, self.builder.calls[-1]
        for _ in range(self.random.randint(1, 3)):
            self._command(called, call=row)
        if self.random.random() < 0.4 or call.get("flags"):
            call["flags"] = Flag.BLOCKING
            self.now = call["end"] = max(self.now, *self.ends[first:]) + self._ns(5)

    def unseen(self):
        self._command(self.now)

    def child(self):
        """Another process launches on the first device, and no finish here waits for that."""
        queue = self.childs_queue
        rows = [i for i, c in enumerate(self.builder.commands) if c.get("queue") == queue]
        start = max([self.now, *(self.ends[row] for row in rows)])
        self.ends.append(start + self._ns(40))
        self.builder.launch(queue, (self.now,) * 2, (start, self.ends[-1]), thread=2, process=1)

    def wait(self):
        rows = self._some_commands()
        self.builder.wait(rows, self._block_on(rows), line=self._line())

    def failed_wait(self):
        if not self.has_failed:
            self.has_failed = True
            self.builder.wait(self._some_commands(), self._span(), error=-14)

    def plain(self):
        self.random.choice([self.builder.arguments, self.builder.build])(
            self._span(), line=self._line()
        )

    def gate(self):
        """A user event, which holds a launch back until the host sets it."""
        event = self.builder.user_event(self._span())
        signalled = self.now + 10 + self._ns(20)
        self.ends.append(signalled)
        self._enqueue(self.builder.launch, self._ns(40), after=[event])
        self.now = signalled
        self.builder.signal(event, self._span())

    def _enqueue(self, add, ns, **more):
        more.setdefault("after", self._some_commands() if self.random.random() < 0.4 else [])
        span = self._span()
        row = add(self.random.choice(self.queues), span, line=self._line(), **more)
        end = self._run(row, span[0], ns)
        if more.get("blocking"):
            self.now = self.builder.calls[-1]["end"] = max(self.now, end) + self._ns(5)

    def _command(self, called, **more):
        phase = self.random.choice([Phase.KERNEL, Phase.UPLOAD, Phase.DOWNLOAD])
        row = self.builder.command(self.random.choice(self.queues), phase, **more)
        self._run(row, called, self._ns(30))

    def _run(self, row, called, ns):
        command = self.builder.commands[row]
        before = dependencies(self.builder.commands, self.builder.depends, self.builder.queues, row)
        start = max([called, *(self.ends[i] for i in before)]) + self._ns(10)
        self.ends.append(start + ns)
        if self.random.random() >= self.untimed_rate:
            command.update(start=start, end=start + ns, state=State.COMPLETE)
        return start + ns

    def _some_commands(self):
        rows = range(len(self.ends))[-8:]
        return self.random.sample(rows, min(len(rows), self.random.randint(1, 3)))

    def _block_on(self, rows):
        start = self.now
        self.now = max([start, *(self.ends[row] for row in rows)]) + self._ns(6)
        return start, self.now

    def _span(self):
        start, self.now = self.now, self.now + self._ns(6)
        return start, self.now

    def _line(self):
        return self.random.choice([1, 2, 3, 4, None])

    def _ns(self, most):
        """Often nil, since ties are where the errors are."""
        return 0 if self.random.random() < 0.15 else self.random.randint(0, most)
