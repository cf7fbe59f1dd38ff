"""Whatever is done to a saved file, it gives a result that works or an `OffloadError`."""

import base64
import copy
import dataclasses
import io
import resource
import time
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import offload_nb as onb
from offload_nb import model
from offload_nb.storage import limits
from tests.build import MS, Builder
from tests.saved import Parts, bytes_of, opened, use
from tests.views.examples import crowded, trace_of

HERE = Path(__file__).parent
NUMBERS = [-(2**63), -2, -1, 0, 1, 2, 3, 4, 5, 9, 11, 12, 13, 14, 64, 1000, 10**6, 10**9]
NUMBERS += [2**31 - 1, 2**32, 2**54, 2**62, 2**63 - 1]
TEXTS = ["", "x", "\ud800", "\x00\n<", "kernel", "region:x", "host"]
OTHERS = [None, True, 0.5, 1e308, 5e-324, float("nan"), 10**400, [], {}, [[1]], {"a": None}]


def with_events():
    """Buffers, a build, wait lists, a user event, a marker, a barrier and earlier work."""
    b = Builder()
    first, second = b.queue(), b.queue(in_order=False)
    b.earlier(first, 2 * MS)
    b.build((0, MS))
    b.create_kernel((MS, MS + 10))
    memory = b.allocate((2 * MS, 3 * MS), 64)
    event = b.user_event((3 * MS, 3 * MS + 10))
    sent = b.upload(first, (4 * MS, 5 * MS), (8 * MS, 9 * MS), buffer=memory, after=[event])
    b.barrier(second, (5 * MS, 6 * MS), after=[sent])
    ran = b.launch(second, (6 * MS, 7 * MS), (10 * MS, 20 * MS), local=(8,), after=[sent])
    b.signal(event, (7 * MS, 8 * MS))
    b.marker(first, (8 * MS, 9 * MS))
    b.wait([sent, ran], (9 * MS, 21 * MS))
    b.download(first, (21 * MS, 25 * MS), (22 * MS, 24 * MS), buffer=memory, blocking=True)
    b.free(memory, (25 * MS, 26 * MS))
    return trace_of(b.recording(wall=30 * MS))


def originals():
    saved = [onb.load(path) for path in sorted((HERE / "data").glob("*/*.offload"))]
    logs = [onb.read_log(HERE / "readers/logs" / name) for name in ("h_time.txt", "chrome.json")]
    made = [with_events(), trace_of(crowded())]
    last_run = onb.load(HERE / "data/version-1/trace.offload").run(-1)
    return [Parts(bytes_of(r)) for r in (*saved, *logs, *made, last_run, onb.compare(made))]


ORIGINALS = originals()
CLASSES = [kind for kind in vars(model).values() if dataclasses.is_dataclass(kind)]


def names_beside(present):
    """With those that were left out for having their default."""
    for kind in CLASSES:
        names = [spec.name for spec in dataclasses.fields(kind)]
        if set(present) <= set(names):
            return names
    return list(present)


def containers(value):
    if isinstance(value, dict | list) and value:
        yield value
        for item in value.values() if isinstance(value, dict) else value:
            yield from containers(item)


def edit_manifest(parts, random):
    holder = random.choice(list(containers(parts.manifest)))
    is_list = isinstance(holder, list)
    key = random.choice(range(len(holder)) if is_list else names_beside(holder))
    old = holder[key] if is_list else holder.get(key)
    alike = {int: NUMBERS, str: TEXTS}.get(type(old), NUMBERS + TEXTS)
    action = random.randrange(6)
    if action == 0 and old is not None:
        del holder[key]
    elif action == 1 and is_list:
        holder.append(copy.deepcopy(old))
    else:
        holder[key] = copy.deepcopy(random.choice(OTHERS if action < 3 else alike))


def edit_table(parts, random):
    member = random.choice(sorted(parts.tables))
    table = parts.tables[member]
    length = len(next(iter(table.values())))
    row, other = random.randrange(length), random.randrange(length)
    kind = next(kind for kind in CLASSES if f"-{kind.__name__.lower()}." in member)
    spec = random.choice(dataclasses.fields(kind))
    values = table.setdefault(spec.name, [spec.metadata["default"]] * length)
    action = random.randrange(8)
    if action == 0:
        for column in table.values():
            column.insert(row, column[other])
    elif action == 1 and length > 1:
        for column in table.values():
            del column[row]
    elif action == 2:
        values[row], values[other] = values[other], values[row]
    elif action == 3:
        values[:] = [random.choice(NUMBERS)] * length
    else:
        values[row] = random.choice(NUMBERS[2:9] if action < 6 else NUMBERS)


def edited(random):
    parts = copy.deepcopy(random.choice(ORIGINALS))
    for _ in range(random.randint(1, 3)):
        (edit_table if parts.tables and random.random() < 0.6 else edit_manifest)(parts, random)
    return parts


def check(data, folder):
    began, peak_kb = time.thread_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    try:
        result = opened(data)
    except onb.OffloadError:
        result = None
    if result is not None:
        use(result, folder)
    assert time.thread_time() - began < 20
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak_kb < 300_000
    return result


@pytest.mark.slow
@settings(max_examples=30)
@given(random=st.randoms(use_true_random=True))
def test_edited_file_works_or_is_refused(tmp_path_factory, random):
    check(edited(random).packed(), tmp_path_factory.getbasetemp())


def column(table, **values):
    return lambda parts: parts.table(table).update(values)


def field(**values):
    return lambda parts: parts.recording.update(values)


def top(**values):
    return lambda parts: parts.manifest.update(values)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (top(version=2), "Upgrade"),
        (top(kind="flame graph"), "flame graph.*Upgrade"),
        (field(novelty=1), "novelty.*Upgrade"),
        (field(meta={"unmeasured": ["paging"]}), "paging.*Upgrade"),
        (field(totals={"phases": [{"phase": 99}]}), "Phase.*Upgrade"),
        (column("calls", novelty=[1] * 6), "novelty.*Upgrade"),
        (column("calls", phase=[256] * 6), "Phase.*Upgrade"),
        (column("calls", op=[99] * 6), "Op.*Upgrade"),
        (column("calls", flags=[1 << 20] * 6), "Flag.*Upgrade"),
        (column("commands", role=[99] * 5), "Role.*Upgrade"),
        (column("commands", state=[99] * 5), "State.*Upgrade"),
        (top(format="other"), "not a saved trace"),
        (top(version=0), "damaged"),
        (top(data={"runs": []}), "damaged"),
        (field(wall_ns="long"), "damaged"),
        (field(wall_ns=-5), "damaged"),
        (field(wall_ns=2**62), "years"),
        (field(names=[]), "damaged"),
        (field(devices=[]), "damaged"),
        (field(calls="tables/gone"), "damaged"),
        (field(totals={"timers": [dict(name="t", side="host", ns=1, parent=0)]}), "own row"),
        (lambda parts: parts.recording.update(commands=parts.recording["calls"]), "one member"),
        (column("regions", parent=[0, 0]), "own row"),
        (column("regions", parent=[1, 0]), "own row"),
        (column("regions", name=[2**32, 0]), "out of range"),
        (column("regions", name=[-1, 0]), "missing"),
        (column("regions", start=[2, 1]), "out of order"),
        (column("regions", end=[1, 1]), "does not follow"),
        (column("regions", end=["a", "b"]), "whole numbers"),
        (column("regions", end=[None, 1]), "gaps"),
    ],
)
def test_newer_or_inconsistent_file_is_refused(change, said):
    parts = Parts(bytes_of(trace_of(crowded())))
    change(parts)
    with pytest.raises(onb.OffloadError, match=said):
        opened(parts.packed())


def test_trace_inside_a_perfetto_export_is_validated_too():
    parts = Parts(bytes_of(trace_of(crowded())))
    parts.table("regions")["parent"] = [0, 0]
    text = f'{{"traceEvents":[],"offload_nb_saved":"{base64.b64encode(parts.packed()).decode()}"}}'
    with pytest.raises(onb.OffloadError, match="own row"):
        onb.read_log(io.StringIO(text))


def archive_of(runs, table=b"", method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        manifest = (
            f'{{"format":"offload_nb","version":1,"kind":"trace","data":{{"runs":[{runs}]}}}}'
        )
        archive.writestr("manifest.json", manifest)
        archive.writestr("table", table)
    return file.getvalue()


def with_shapes(values):
    sink = io.BytesIO()
    pq.write_table(pa.table({"global_x": values}), sink, compression="zstd")
    return archive_of('{"recording":{"shapes":"table"}}', sink.getvalue())


def with_understated_rows():
    """2**21 rows, which every count in the footer calls one."""
    sink, rows = io.BytesIO(), pa.table({"global_x": np.zeros(2**21, np.int64)})
    pq.write_table(rows, sink, compression="zstd", use_dictionary=False, row_group_size=2**21)
    table = sink.getvalue().replace(b"\x80\x80\x80\x02", b"\x82\x80\x80\x00")
    return archive_of('{"recording":{"shapes":"table"}}', table)


def with_units():
    parts = Parts((HERE / "data/version-1/trace.offload").read_bytes())
    parts.table("workgroups")["unit"][0] = 2**31 - 1
    return parts.packed()


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: archive_of(" " * 30_000_000), "more unpacked bytes"),
        (lambda: archive_of("{}," * 700_000 + "{}"), "more values"),
        (lambda: archive_of(",".join(['{"recording":{}}'] * 6000)), "more runs"),
        (lambda: archive_of("", method=zipfile.ZIP_BZIP2), "another method"),
        (lambda: with_shapes(np.zeros(8_000_000, np.int8)), "more rows"),
        (lambda: with_shapes([[0] * 1000]), "whole numbers"),
        (with_understated_rows, "disagrees with itself"),
        (with_units, "more rows"),
    ],
)
def test_small_file_that_would_take_great_memory_is_refused_cheaply(make, said):
    data = make()
    tracemalloc.start()
    try:
        with pytest.raises(onb.OffloadError, match=said):
            opened(data)
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


def test_what_packs_too_well_is_padded_so_that_it_opens():
    rows = limits.ROWS.free + 1_000_000
    shapes = model.Shapes(global_x=np.broadcast_to(1, rows))
    data = bytes_of(trace_of(model.Recording(shapes=shapes)))
    assert len(opened(data)._data.runs[0].recording.shapes) == rows
