"""Right answers in several styles, and wrong ones with a pattern for what the learner is told.

An answer is a function's body, a whole cell, or a dictionary of replacements in the solution.
"""

UPLOAD = "states = cl.array.to_device(queue, seeds)"
LAUNCH = "advance(queue, states.shape, (64,), states.data, rounds)"
START, STOP, GET = "start = clock()", "seconds = clock() - start", "result = states.get()"
STEP = "advance(queue, states.shape, (64,), states.data, 1)"
SWAP = "old, new = new, old"
WAIT = "cl.wait_for_events(events)"
BUILD = "cl.Program(queue.context, SOURCE).build()"
INTERLEAVED = "np.arange(len(steps)).reshape(-1, groups).T"


def lines(*statements):
    return "".join(f"\n    {statement}" for statement in statements)


def timer(*statements):
    return lines(*statements, "return result, seconds")


RIGHT = {
    "honest-timer": {
        "a needless finish": timer(START, UPLOAD, LAUNCH, "queue.finish()", GET, STOP),
        "a warm-up": timer(UPLOAD, LAUNCH, GET, START, UPLOAD, LAUNCH, GET, STOP),
        "in the return": lines(START, UPLOAD, LAUNCH, "return [states.get(), clock() - start]"),
        "laps": timer(
            *("a = clock()", UPLOAD, "b = clock()", LAUNCH, "c = clock()", GET, "d = clock()"),
            "seconds = (b - a) + (c - b) + (d - c)",
        ),
        "a mean": timer(
            START,
            f"for _ in range(3): {UPLOAD}; {LAUNCH}; {GET}",
            "seconds = (clock() - start) / 3",
        ),
        "a mean of many laps": timer(
            "seconds = 0",
            f"for _ in range(20): {START}; {UPLOAD}; {LAUNCH}; {GET}; "
            "seconds += (clock() - start) / 20",
        ),
        "bare buffers": """
            result, flags = np.empty_like(seeds), cl.mem_flags
            start = clock()
            buffer = cl.Buffer(queue.context, flags.COPY_HOST_PTR, hostbuf=seeds)
            advance(queue, seeds.shape, None, buffer, rounds)
            cl.enqueue_copy(queue, result, buffer, is_blocking=False).wait()
            return result, round(clock() - start, 6)
        """,
    },
    "lean-offload": {
        "zeros on the device": {"cl.array.empty_like": "cl.array.zeros_like"},
        "in place": {"cl.array.empty_like(x_dev)": "x_dev"},
        "the lesson's length": {"x.shape": "(4_000_000,)"},
        "mapped": {"out_dev.get()": "out_dev.map_to_host().copy()"},
        "array arithmetic": """
            return (2 * cl.array.to_device(queue, x) + cl.array.to_device(queue, y)).get()
        """,
    },
    "build-once": {
        "as an array": """
            matmul = matmul_kernel()
            products = np.empty((pairs.shape[0], 128, 128), pairs.dtype)
            for i in range(len(pairs)):
                products[i] = multiply(pairs[i, 0], pairs[i, 1], matmul)
            return products
        """,
        "a tuple": lines("return tuple(multiply(a, b, matmul_kernel()) for a, b in pairs)"),
        "a generator": lines("for a, b in pairs: yield multiply(a, b, matmul_kernel())"),
        "by attribute": {f'cl.Kernel({BUILD}, "matmul")': f"{BUILD}.matmul"},
    },
    "wait-once": {
        "finish at the end": {"return": "queue.finish()\n    return"},
        "one launch": lines(UPLOAD, LAUNCH.replace("rounds", "steps"), "return states.get()"),
        "flushes": {STEP: f"{STEP}; queue.flush()"},
        "events of the array": {STEP: f"states.add_event({STEP})"},
        "events kept": lines(
            UPLOAD, f"events = [{STEP} for _ in range(steps)]", WAIT, "return states.get()"
        ),
    },
    "stay-on-device": {
        "fused": {"in stages": "in [sum(stages)]"},
        "still waiting": {"data, rounds)": "data, rounds).wait()"},
        "copies on the device": {"advance(": "states = states.copy(); advance("},
    },
    "overlap": {
        "finish": {WAIT: "for lane in queues: lane.finish()"},
        "the last two events": {WAIT: "events[-1].wait(); events[-3].wait()"},
        "waits as it returns": {WAIT: "pass"},  # pyopencl waits for the events that it drops
        "by halves": {"i % 2": "i // 4"},
        "a buffer for each chunk": {
            "buffers[i % 2]": "cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, chunk.nbytes)"
        },
        "a new result": {
            "events = []": "events, out = [], np.empty((8, 2 << 20), np.uint32)",
            "lane, chunk, buffer": "lane, out[i], buffer",
            "return chunks": "return out",
        },
        "a queue for copies": """
            copies, kernels = queues
            events, runs = [], []

            def copy(to, source, *after):
                event = cl.enqueue_copy(copies, to, source, wait_for=after, is_blocking=False)
                events.append(event)

            for i, chunk in enumerate(chunks):
                copy(buffers[i % 2], chunk)
                launch = kernels, chunk.shape, (64,), buffers[i % 2], rounds
                runs.append(advance(*launch, wait_for=events[-1:]))
                if i:
                    copy(chunks[i - 1], buffers[1 - i % 2], runs[i - 1])
            copy(chunks[-1], buffers[1], runs[-1])
            kernels.flush()
            copies.finish()
            return chunks
        """,
    },
    "one-batch": {
        "the lesson's shape": lines("return with_device(rows.ravel(), rounds).reshape(500, 64)"),
        "a list of rows": lines(
            "return list(with_device(np.concatenate(rows), rounds).reshape(-1, 64))"
        ),
        "a group for each row": """
            states = cl.array.to_device(queue, rows)
            advance(queue, (32_000,), (rows.shape[1],), states.data, rounds)
            return states.get()
        """,
    },
    "fair-shares": {
        "lists": {INTERLEAVED: "[list(range(g, 256, 16)) for g in range(16)]"},
        "ranges": {INTERLEAVED: "tuple(range(g, len(steps), groups) for g in range(groups))"},
        "sorted, then dealt": {"np.arange(len(steps))": "np.argsort(steps)"},
        "greedy": """
            shares = [[] for _ in range(groups)]
            for row in np.argsort(-steps):
                min(shares, key=lambda share: steps[share].sum()).append(row)
            return shares
        """,
    },
    "capstone": {
        "a slice assignment": {SWAP: "old[:] = new"},
        "a copy": {SWAP: "cl.enqueue_copy(queue, old.data, new.data)"},
        "a new array each step": {SWAP: "old, new = new, cl.array.empty_like(new)"},
        "zeros on the device": {"empty_like": "zeros_like"},
        "finish at the end": {"return": "queue.finish()\n    return"},
        "by parity": f"""
            diffuse, k = {BUILD}.diffuse, cl.array.to_device(queue, conductivity)
            plates = [cl.array.to_device(queue, heat), cl.array.empty_like(k)]
            for i in range(steps):
                diffuse(queue, (512, 512), None, plates[i % 2].data, k.data, plates[1 - i % 2].data)
            return plates[steps % 2].get()
        """,
    },
}

WRONG = {
    "honest-timer": {
        "finish alone": (
            timer(UPLOAD, START, LAUNCH, "queue.finish()", STOP, GET),
            "stops before the result is back",
        ),
        "a late start": (timer(UPLOAD, START, LAUNCH, GET, STOP), "starts after the upload"),
        "a late start, and a reading unused": (
            timer("clock()", UPLOAD, START, LAUNCH, GET, STOP),
            "starts after the upload",
        ),
        "an early stop, and a reading unused": (
            timer(START, UPLOAD, f"{LAUNCH}.wait()", STOP, GET, "clock()"),
            "stops before the result is back",
        ),
        "a download that nobody waited for": (
            timer(START, UPLOAD, LAUNCH, "result, done = states.get_async()", STOP, "done.wait()"),
            "stops before the kernel has ended",
        ),
        "negative": ({"clock() - start": "start - clock()"}, "negative"),
        "a reading": ({"clock() - start": "clock()"}, "not the time between two readings"),
        "milliseconds": ({"result, seconds": "result, seconds * 1e3"}, "no change of unit"),
        "halved after a warm-up": (
            timer(UPLOAD, LAUNCH, GET, START, UPLOAD, LAUNCH, GET, STOP, "seconds /= 2"),
            "a mean of 2",
        ),
        "a mean of kernels alone": (
            timer(
                "seconds = 0",
                f"for _ in range(3): {UPLOAD}; {START}; {LAUNCH}.wait(); "
                f"seconds += clock() - start; {GET}",
                "seconds /= 3",
            ),
            "stops before the result is back",
        ),
        "another clock": ({"clock()": "time.perf_counter()"}, "from its argument clock"),
        "swapped": ({"result, seconds": "seconds, result"}, "the seconds second"),
        "no seconds": ({"result, seconds": "result"}, "two things"),
        "no clock": ({", clock=time.perf_counter": ""}, "passes seeds, rounds, clock"),
    },
    "lean-offload": {
        "on the device": ({"out_dev.get()": "out_dev"}, "still on the device"),
        "no download": ({"out_dev.get()": "2 * x + y"}, "only 0 B of its 15.3 MiB were downloaded"),
        "NumPy": (lines("return 2 * x + y"), "no kernel ran"),
        "x comes back": (
            {"out_dev.get()": "(x_dev.get(), out_dev.get())[1]"},
            "downloads 30.5 MiB",
        ),
        "y never goes up": ({"to_device(queue, y)": "zeros_like(x_dev)"}, "values are wrong"),
        "empty like NumPy's": ({"empty_like(x_dev)": "empty_like(x)"}, "takes a device array"),
        "no .data": ({"out_dev.data": "out_dev"}, r"line 5 .*\n.*\.data"),
        "y first": ({"x_dev.data, y_dev.data": "y_dev.data, x_dev.data"}, "x comes first"),
        "no return": ({"return ": ""}, "returns nothing"),
    },
    "build-once": {
        "program.matmul in the loop": (
            lines(
                f"program = {BUILD}", "return [multiply(a, b, program.matmul) for a, b in pairs]"
            ),
            "6 kernel objects",
        ),
        "one short": ({"in pairs": "in pairs[1:]"}, r"shape \(5, 128, 128\)"),
        "b @ a": ({"multiply(a, b": "multiply(b, a"}, "a @ b for each pair"),
        "NumPy": ({"multiply(a, b, matmul)": "a @ b"}, "no kernel ran"),
        "a misspelling": ({"b, matmul)": "b, matmull)"}, "NameError.*\nHint: Check the spelling"),
    },
    "wait-once": {
        "wait for finish": ({STEP: f"{STEP}.wait()"}, "waits after 50 of"),
        "get for finish": ({STEP: f"{STEP}; states.get()"}, "waits after 50 of"),
        "now and then": ({STEP: f"{STEP}; _ % 100 == 99 and queue.finish()"}, "waits after 19 of"),
        "a step short": ({"range(steps)": "range(steps - 1)"}, "after round 50.* asked for 51"),
        "the lesson's steps": ({"range(steps)": "range(2000)"}, "never uses its argument steps"),
        "the input": ({"states.get()": "(states.get(), seeds)[1]"}, "the input, unchanged"),
        "no download": ({"states.get()": "seeds"}, "Nothing was downloaded"),
    },
    "stay-on-device": {
        "get in the loop": (
            {"return states.get()": "    values = states.get()\n    return values"},
            "downloads 96 MiB, where 32 MiB",
        ),
        "each stage from the start": (
            {"advance(": "states = cl.array.to_device(queue, values); advance("},
            "after round 4.* asked for 7",
        ),
        "the notebook's seeds": (
            {"queue, values": "queue, seeds"},
            "never uses its argument values",
        ),
        "over the input": ({"get()": "get(ary=values)"}, "changed its argument values"),
    },
    "overlap": {
        "one buffer": ({"buffers[i % 2]": "buffers[0]"}, "use the same buffer"),
        "buffers out of step": ({"buffers[i % 2]": "buffers[i // 4]"}, "use the same buffer"),
        "one queue": ({"queues[i % 2]": "queues[0]"}, "one queue does everything"),
        "kernels in one queue": ({"advance(lane": "advance(queue"}, "nothing makes a kernel run"),
        "dropped events": (
            {"events.append(": "(", WAIT: "for lane in queues: lane.finish()"},
            "Keep them all until the end",
        ),
        "dropped uploads": (
            {"events.append(cl.enqueue_copy(lane, buffer": "(cl.enqueue_copy(lane, buffer"},
            "Keep them all until the end",
        ),
        "blocking": ({", is_blocking=False": ""}, "a copy without is_blocking=False"),
        "a wait in the loop": ({f"    {WAIT}": f"        {WAIT}"}, "waits after 7 of"),
        "one queue not waited for": (
            {"events = []": "global events; events = []", WAIT: "queue.finish()"},
            "may still be on its way",
        ),
        "a token second queue": ({"i % 2": "int(i == 7)"}, "21 of the 24 commands"),
        "each behind the last": (
            {"chunk, is_blocking=False": "chunk, is_blocking=False, wait_for=events[-1:]"},
            "24 of the 24 commands",
        ),
        "each chunk in both queues": (
            {"enumerate(chunks)": "enumerate(row for row in chunks for _ in queues)"},
            "values are wrong|uploads 128 MiB",
        ),
        "half of the chunks": ({"enumerate(chunks)": "enumerate(chunks[:4])"}, "Some are right"),
    },
    "one-batch": {
        "flattened": ({"device(rows": "device(rows.ravel()"}, "only the shape is left"),
        "NumPy": ({"with_device": "with_numpy"}, "no kernel ran"),
        "two batches": (
            lines("return np.vstack([with_device(half, rounds) for half in np.split(rows, 2)])"),
            "2 launches",
        ),
        "sizes of two lengths": (
            lines(UPLOAD.replace("seeds", "rows"), LAUNCH, "return states.get()"),
            "tuples of one length",
        ),
        "an error of NumPy's": (lines("return rows[0, 0, 0]"), "IndexError.*\nHint: For the whole"),
    },
    "fair-shares": {
        "sorted by cost": ({INTERLEAVED: "np.argsort(steps).reshape(groups, -1)"}, "16 of the 16"),
        "in pairs": (
            {INTERLEAVED: "np.arange(256).reshape(8, 16, 2).swapaxes(0, 1).reshape(16, 16)"},
            "2 of the 16 costly rows",
        ),
        "shuffled": ({"np.arange": "np.random.default_rng(0).permutation"}, "costly rows"),
        "this front only": (
            """
            calm = np.r_[:208, 224:256].reshape(16, 15)
            return np.column_stack([calm, np.arange(208, 224)])
            """,
            "front at rows 0 to 15",
        ),
        "steps for rows": ({"np.arange(len(steps))": "steps"}, "in no group's share"),
        "ragged": ({INTERLEAVED: "np.split(np.arange(256), range(1, 16))"}, "differ in shape"),
    },
    "capstone": {
        "no swap": ({SWAP: "pass", "old.get()": "new.get()"}, "after step 1.*one before it wrote"),
        "new after the swap": ({"old.get()": "new.get()"}, "after step 2.*the last launch write"),
        "even steps only": (
            {"for _": "first = old\n    for _", "old.get()": "first.get()"},
            "after step 2, and the check asked for 3",
        ),
        "odd steps only": (
            {"for _": "second = new\n    for _", "old.get()": "second.get()"},
            "after step 11, and the check asked for 12",
        ),
        "one array": ({SWAP: "old = new"}, "must write to another array"),
        "finish in the loop": ({SWAP: f"{SWAP}; queue.finish()"}, "waits after 11 of"),
        "through the host": ({SWAP: "old.set(new.get())"}, "downloads 13 MiB"),
        "zeros uploaded": (
            {"empty_like(old)": "to_device(queue, np.zeros_like(heat))"},
            "uploads 3 MiB, where 2 MiB",
        ),
        "row by row": (
            {
                "cl.array.to_device(queue, conductivity)": "cl.array.empty(queue, heat.shape, 'f')"
                "\n    for i, row in enumerate(conductivity): conductivity_dev[i].set(row)"
            },
            "513 uploads",
        ),
    },
}

# What the cell that the learner starts from is told.
UNTOUCHED = {
    "honest-timer": "the clock stops before",
    "lean-offload": "uploads 45.8 MiB, where 30.5 MiB would do",
    "build-once": "6 builds, where 1 would do",
    "wait-once": "waits after 50 of its launches",
    "stay-on-device": "uploads 96 MiB, where 32 MiB would do",
    "overlap": "one queue does everything",
    "one-batch": "500 launches, where 1 would do",
    "fair-shares": "group 13 has 800,000 steps",
    "capstone": "12 builds, where 1 would do",
}
