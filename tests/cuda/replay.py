"""Real callbacks and activity records, kept in a file and played back through the fake.

`python -m tests.cuda.replay` records the file again, on a GPU with PyTorch.
"""

import ctypes
import json
import struct
from ctypes import CFUNCTYPE, c_int, c_size_t, c_uint32, c_void_p
from pathlib import Path

import numpy as np

from offload_nb.capture.cuda import cupti, records
from offload_nb.capture.recorder import now

FILE = Path(__file__).with_name("torch_step.json")
_SIZE = 1 << 20
_KERNEL = records.LAYOUTS[records.ActivityKind.CONCURRENT_KERNEL]
_NAME_AT = _KERNEL.fields["name"][1]


def play(program, damage=lambda record: record):
    """The records' instants move with those of the calls. Returns what the file holds."""
    fake, saved = program.fake, json.loads(FILE.read_text())
    base = next(program.correlations)
    then, here, nowhere = [], [], (ctypes.c_uint64 * 8)()
    for call in saved["calls"]:
        words = [ctypes.addressof(nowhere) if word is None else word for word in call["words"]]
        with program.call(call["name"], *words, correlation=base + call["correlation"]):
            then += call["start"], call["end"]
            here += now(), now() + 1
    for _ in range(saved["calls"][-1]["correlation"]):
        next(program.correlations)
    whole = []
    for text, name in saved["records"]:
        data = bytearray.fromhex(text)
        record = np.frombuffer(data, records.LAYOUTS[data[0]], 1)
        record["correlationId"] += base
        for at in ("start", "end"):
            record[at] = (
                np.interp(record[at], then, np.subtract(here, here[0])).astype(int) + here[0]
            )
        if name:
            record["name"] = fake.text(name)
        damage(record)
        whole.append(bytes(data))
    fake.deliver(whole)
    return saved


def _record(step):
    library, calls, kept = cupti.load(), [], []
    raw, memory = library._library, []

    @CFUNCTYPE(None, c_void_p, c_int, c_int, c_void_p)
    def on_call(user, domain, cbid, data):
        site, name, arguments, *_, number = struct.unpack("iPPPPPIPI", ctypes.string_at(data, 68))
        if site:
            calls[-1]["end"] = now()
            return
        at = library.functions[cbid].arguments
        words = [0] * 6
        for offset in (at.config, at.result):
            if offset >= 0:
                words[offset // 8] = None
        if at.bytes >= 0:
            words[at.bytes // 8] = c_size_t.from_address(arguments + at.bytes).value
        name = ctypes.string_at(name).decode()
        calls.append({"name": name, "words": words, "correlation": number, "start": now()})

    @CFUNCTYPE(None, c_void_p, c_void_p, c_void_p)
    def on_requested(buffer, size, most):
        memory.append(ctypes.create_string_buffer(_SIZE))
        c_void_p.from_address(buffer).value = ctypes.addressof(memory[-1])
        c_size_t.from_address(size).value, c_size_t.from_address(most).value = _SIZE, 0

    @CFUNCTYPE(None, c_void_p, c_uint32, c_void_p, c_size_t, c_size_t)
    def on_completed(context, stream, buffer, size, valid):
        record = c_void_p()
        while not raw.cuptiActivityGetNextRecord(
            c_void_p(buffer), c_size_t(valid), ctypes.byref(record)
        ):
            kind = c_uint32.from_address(record.value).value
            data = ctypes.string_at(record, records.LAYOUTS[kind].itemsize)
            name = (
                ctypes.c_char_p.from_address(record.value + _NAME_AT).value if kind == 10 else b""
            )
            kept.append([data.hex(), name.decode()])

    subscriber = c_void_p()
    raw.cuptiSubscribe(ctypes.byref(subscriber), on_call, None)
    for cbid in library.functions:
        raw.cuptiEnableCallback(1, subscriber, cupti.DRIVER_DOMAIN, cbid)
    raw.cuptiActivityRegisterTimestampCallback(c_void_p(cupti._journal.callbacks()[3]))
    raw.cuptiActivityRegisterCallbacks(on_requested, on_completed)
    for kind in (1, 2, 10):
        raw.cuptiActivityEnable(kind)
    step()
    raw.cuptiUnsubscribe(subscriber)
    for kind in (1, 2, 10):
        raw.cuptiActivityDisable(kind)
    raw.cuptiActivityFlushAll(1)
    return {"calls": calls, "records": kept}


if __name__ == "__main__":
    import torch

    model, batch = torch.nn.Linear(512, 10).cuda(), torch.ones(2048, 512)

    def step():
        loss = model(batch.cuda()).relu().sum()
        loss.backward()
        return loss.item()

    step(), step()
    FILE.write_text(json.dumps(_record(step), separators=(",", ":")).replace("],[", "],\n[") + "\n")
