"""Random programs that fork and join threads, and their ledger by rule 5 read literally."""

import random
from collections import Counter

from offload_nb.model import Phase
from tests.build import MS, Builder


def threaded_program(seed, depth):
    """A list of actions: host time, a kernel that is waited for or polled, or programs to join."""
    chance = random.Random(seed)

    def ns():
        return 4 * chance.randint(MS, 5 * MS)  # no two alike, and whole in quarters

    def actions(depth):
        kinds = chance.choices(["wait", "poll", "join"][: 2 + bool(depth)], k=chance.randint(1, 3))
        made = [("host", ns())]
        for kind in kinds:
            joined = [actions(depth - 1) for _ in range(chance.randint(1, 3) * (kind == "join"))]
            made += [(kind, joined or ns()), ("host", ns())]
        return made

    return actions(depth)


def ledger_of(actions, kernel=1):
    """Of the threads that are joined, the one that ends last has the whole wait."""
    total = Counter()
    for kind, what in actions:
        if kind == "join":
            total += max((ledger_of(other, kernel) for other in what), key=Counter.total)
        elif kind == "host":
            total[Phase.HOST] += what
        else:
            total[Phase.KERNEL] += int(what * kernel)
    return total


def recording_of(actions):
    b, launches, threads = Builder(), [], [0]

    def run(actions, thread, now):
        for kind, what in actions:
            if kind == "join":
                first = len(threads)
                threads.extend(what)
                end = max(run(other, first + i, now) for i, other in enumerate(what))
                b.waiting((now, end), 2, "Thread.join", thread=thread, count=0)
            else:
                end = now + what
                b.sample((now, end), 1, thread=thread, count=0)
                launches.extend([(now, end, kind, thread)] * (kind != "host"))
            now = end
        return now

    wall = run(actions, 0, 0)
    for start, end, kind, thread in sorted(launches):
        kernel = b.launch(b.queue(device=b.device()), (start, start), (start, end), thread=thread)
        if kind == "poll":
            b.poll(kernel, (start, end), 3, thread=thread, count=10**5)
        else:
            b.wait([kernel], (start, end), thread=thread)
    return b.recording(wall=wall)
