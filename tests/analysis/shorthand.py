"""Short ways to write spans and to read tables."""

from tests.build import MS, US


def ms(start, end):
    return start * MS, end * MS


def us(start, end):
    return start * US, end * US


def rows(table, *columns):
    """Plain lists, with None for what is missing."""
    values = table[list(columns)].astype(object)
    return values.where(values.notna(), None).to_numpy().tolist()


def offload(b, q, at, kernel_ms=32):
    """An upload, a kernel and a download on lines 3 to 5: 28 ms and the kernel's time."""
    buffer = b.allocate(ms(at, at + 1), 8_000_000, line=3)
    b.upload(q, ms(at + 2, at + 10), ms(at + 4, at + 6), bytes=8_000_000, blocking=True, line=3)
    b.arguments(ms(at + 13, at + 14), count=3, line=4)
    end = at + 20 + kernel_ms
    b.launch(q, ms(at + 14, at + 16), ms(at + 20, end), name="square", local=(8,), line=4)
    b.finish(q, ms(at + 16, end + 5), line=5)
    b.download(q, ms(end + 5, end + 7), ms(end + 5, end + 6), bytes=1000, blocking=True, line=5)
    b.free(buffer, ms(end + 7, end + 8), line=5)


def stream(b, *, launches, launch_us, kernel_us, room):
    """Back-to-back launches into a queue that holds `room` commands, and a finish."""
    q, now, ends = b.queue(), 0, [launch_us]
    for i in range(launches):
        returns = max(now + launch_us, ends[i + 1 - room] + 1 if i >= room else 0)
        ends.append(ends[-1] + kernel_us)
        b.launch(q, us(now, returns), us(*ends[-2:]))
        now = returns
    b.finish(q, us(now, ends[-1]))
