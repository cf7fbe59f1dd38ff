"""The ledger's rules read literally, a nanosecond at a time. Shares no code with the analysis."""

from itertools import takewhile

from offload_nb.model import MISSING, Flag, Op, Phase, Role

_FENCES = (Role.MARKER, Role.BARRIER)


def dependencies(commands, depends, queues, row):
    """The commands that this one directly depends on."""
    listed = {link["on"] for link in depends if link["command"] == row}
    queue = commands[row].get("queue", MISSING)
    if queue == MISSING:
        return listed
    before = {i for i in range(row) if commands[i].get("queue") == queue}
    if queues[queue].in_order or (commands[row].get("role") in _FENCES and not listed):
        return listed | before
    return listed | {i for i in before if commands[i].get("role") == Role.BARRIER}


def phase_of_each_ns(recording):
    calls, commands = _rows(recording.calls), _rows(recording.commands)
    depends = _rows(recording.depends)
    closure = []
    for row, command in enumerate(commands):
        direct = dependencies(commands, depends, recording.queues, row)
        closure.append(direct.union(*(closure[i] for i in direct)))
        if command["role"] in _FENCES:
            command["start"] = command["end"]
    for call in calls:
        if call["op"] == Op.SIGNAL:
            event = commands[call["subject"]]
            event.update(start=calls[event["call"]]["start"], end=call["start"])

    phases = [Phase.HOST] * recording.wall_ns
    known_over = set()
    for row, call in enumerate(calls):
        if call["thread"] != 0:
            continue
        named = _named(recording, calls, commands, row)
        span = range(call["start"], call["end"])
        if named is None:
            phases[span.start : span.stop] = [Phase(call["phase"])] * len(span)
            continue
        awaited = named.union(*(closure[i] for i in named))
        own = _own_transfers(call, sorted(named), commands)
        # Timestamps tell whether a command is over; for one without, only an earlier wait can.
        others = [
            i for i in awaited - set(own) if commands[i]["end"] != MISSING or i not in known_over
        ]
        others = [commands[i] for i in sorted(others)]
        for ns in span:
            phases[ns] = _in_wait(ns, call, others, [commands[i] for i in own])
        if not call["error"]:
            known_over |= awaited
    return phases


def _own_transfers(call, made, commands):
    """The commands that end a blocking call, and have its phase."""
    if not call["flags"] & Flag.BLOCKING:
        return []
    return list(takewhile(lambda i: commands[i]["phase"] == call["phase"], made[::-1]))[::-1]


def _is_covered(recording, calls, finish, command):
    if finish["queue"] != MISSING or command["queue"] == MISSING:
        return command["queue"] == finish["queue"] != MISSING
    users = {call["process"] for call in calls if call["queue"] == command["queue"]} or {0}
    device = recording.queues[command["queue"]].device
    return users == {finish["process"]} and finish["device"] in (MISSING, device)


def _came_before(calls, commands, i, row):
    """A command with no call came before a wait that outlasts it, unless its queue says not."""
    command = commands[i]
    if command["call"] != MISSING:
        return command["call"] < row
    ahead = [j for j in range(i) if commands[j]["queue"] == command["queue"]]
    if ahead and not _came_before(calls, commands, ahead[-1], row):
        return False
    behind = [c["call"] for c in commands[i:] if c["queue"] == command["queue"]]
    followed = any(MISSING < call < row for call in behind)
    return command["role"] == Role.EARLIER or followed or command["end"] <= calls[row]["end"]


def _named(recording, calls, commands, row):
    call = calls[row]
    if call["op"] == Op.FINISH:
        covered = (i for i, c in enumerate(commands) if _is_covered(recording, calls, call, c))
        return {i for i in covered if _came_before(calls, commands, i, row)}
    if call["op"] == Op.WAIT:
        return {link["command"] for link in _rows(recording.awaits) if link["call"] == row}
    if call["flags"] & Flag.BLOCKING:
        return {i for i, c in enumerate(commands) if c["call"] == row}
    return None


def _in_wait(ns, call, commands, own):
    blind = any(c["end"] == MISSING and c["role"] not in _FENCES for c in commands)
    if own and blind:
        commands = [*commands, *own]
    running = [c for c in commands if c["start"] <= ns < c["end"]]
    if running:
        # Of those that end together, the one that has held up the wait the longest.
        last = max(
            running, key=lambda c: (min(c["end"], call["end"]), -max(c["start"], call["start"]))
        )
        return Phase(last["phase"])
    more_to_come = any(c["end"] > ns for c in commands)
    if own and not more_to_come and not (blind and own[-1]["end"] == MISSING):
        return Phase(own[-1]["phase"])
    if blind:
        return Phase.OTHER
    return Phase.LATENCY if more_to_come else Phase.SYNC


def _rows(table):
    columns = {name: values.tolist() for name, values in table.columns().items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
