"""A libcupti and a libcuda that play what a test scripts. Load them only in a process of their own.

The libraries only forward each function to a method here. Commands stay unfinished until the
script runs the device, so that their order against the calls holds on a loaded machine.
"""

import ctypes
import itertools
import struct
import subprocess
import threading
import time
from contextlib import contextmanager
from ctypes import CFUNCTYPE, addressof, c_int, c_long, c_uint32, c_void_p, create_string_buffer

import numpy as np

from offload_nb.capture.cuda.records import LAYOUTS, ActivityKind
from offload_nb.capture.recorder import now

LEGACY, BLOCKING, SIDE, OTHER_SIDE = 7, 13, 14, 15
PAGEABLE, PINNED = 1, 2
_FLAGS = {LEGACY: 3, BLOCKING: 1, SIDE: 2, OTHER_SIDE: 2}
_DRIVER = """cuLaunchKernel cuLaunchKernelEx cuGraphLaunch cuMemAlloc_v2 cuMemFree_v2
cuMemcpyHtoD_v2 cuMemcpyHtoDAsync_v2 cuMemcpyDtoHAsync_v2 cuMemcpyDtoDAsync_v2 cuEventRecord
cuStreamWaitEvent cuEventSynchronize cuEventQuery cuStreamSynchronize cuCtxSynchronize_v2
cuStreamBeginCapture_v2 cuStreamEndCapture cuCtxGetCurrent cuMemsetD8Async"""
_RUNTIME = "cudaLaunchKernel_v7000 cudaStreamSynchronize_v3020 cudaGetDevice_v3020"
_SIZE = 256  # of each record in a buffer
_ANY = CFUNCTYPE(c_int, c_long, c_long, c_long, c_long, c_long)


def _store(address, value, kind=c_uint32):
    kind.from_address(address).value = value


def _int(word):
    return c_int(word).value


class Libraries:
    """The functions of the two libraries. `failures` maps a name to the error that it returns."""

    def __init__(self, folder):
        self.names = {1: [None, *_DRIVER.split()], 2: [None, *_RUNTIME.split()]}
        self._kept, self.subscriber, self.kinds, self.enabled = [], None, set(), set()
        self.reset()
        self.path = folder / "nvidia/cu13/lib/libcupti.so.13"
        self.path.parent.mkdir(parents=True)
        functions = [name for name in dir(self) if name.startswith("cu")]
        self._link(self.path, [name for name in functions if name.startswith("cupti")])
        self._link(folder / "libcuda.so.1", [n for n in functions if not n.startswith("cupti")])

    def reset(self):
        self.failures, self.log, self.pending, self.ready = {}, [], [], []
        self.started, self.busy, self.capturing, self.stuck = True, False, False, False
        self.version, self.buffer, self.allocations = 130001, None, {}

    def _link(self, path, names):
        parameters = "long a, long b, long c, long d, long e"
        source = "".join(
            f"int (*{n}_is)({parameters}); int {n}({parameters}) {{ return {n}_is(a,b,c,d,e); }}\n"
            for n in names
        )
        command = ["gcc", "-shared", "-fPIC", f"-Wl,-soname,{path.name}", "-o", path, "-xc", "-"]
        subprocess.run(command, input=source, text=True, check=True)
        library = ctypes.CDLL(path)
        for name in names:
            self._kept.append(entry := _ANY(self._entry(name)))
            c_void_p.in_dll(library, f"{name}_is").value = ctypes.cast(entry, c_void_p).value

    def _entry(self, name):
        method = getattr(self, name)
        count = method.__code__.co_argcount - 1

        def entry(*words):
            self.log.append(name)
            return self.failures.get(name) or method(*words[:count]) or 0

        return entry

    def text(self, string):
        self._kept.append(create_string_buffer(string.encode()))
        return addressof(self._kept[-1])

    def emit(self, kind, ms=None, **fields):
        """A record. One with a duration has no timestamps until the device runs."""
        record = np.zeros(1, LAYOUTS[kind])
        for name, value in dict(contextId=1, **fields).items():
            if name in record.dtype.names:
                record[name] = value
        if kind in self.kinds:
            self._borrow()
            (self.ready if ms is None else self.pending).append((kind, record, ms))

    def _borrow(self):
        if self.buffer is None:
            buffer, size, most = c_void_p(), c_long(), c_long()
            self.request(*map(addressof, (buffer, size, most)))
            self.buffer = buffer.value, size.value

    def run(self, most=None):
        """Let the device do the pending commands, one after another."""
        commands = self.pending[:most]
        del self.pending[: len(commands)]
        for kind, record, ms in commands:
            record["start"] = start = now()
            record["end"] = start + int(ms * 1e6)
            time.sleep(ms / 1000)
            self.ready.append((kind, record, ms))

    def deliver(self, records):
        """Each is the bytes of a whole record."""
        while records or self.buffer:
            self._borrow()
            (buffer, size), self.buffer = self.buffer, None
            some, records = records[: size // _SIZE], records[size // _SIZE :]
            data = b"".join(record.ljust(_SIZE, b"\0") for record in some)
            ctypes.memmove(buffer, data, len(data))
            self.complete(0, 0, buffer, size, len(data))

    def cuptiGetVersion(self, version):
        _store(version, self.version)

    def cuptiGetResultString(self, result, text):
        _store(text, self.text(f"CUPTI_ERROR_{_int(result)}"), c_void_p)

    def cuptiGetCallbackName(self, domain, cbid, name):
        names = self.names[_int(domain)]
        if _int(cbid) >= len(names):
            return 1
        return _store(name, self.text(names[_int(cbid)]), c_void_p)

    def cuptiSubscribe(self, handle, callback):
        self.subscriber = CFUNCTYPE(None, c_long, c_int, c_int, c_void_p)(callback)
        _store(handle, 1, c_void_p)

    def cuptiUnsubscribe(self):
        self.subscriber = None
        self.enabled.clear()

    def cuptiEnableCallback(self, on, handle, domain, cbid):
        self.enabled.add(_int(cbid))

    def cuptiActivityRegisterTimestampCallback(self, clock):
        self.clock = CFUNCTYPE(c_long)(clock)

    def cuptiActivityRegisterCallbacks(self, request, complete):
        self.request = CFUNCTYPE(None, *[c_void_p] * 3)(request)
        self.complete = CFUNCTYPE(None, c_void_p, c_int, c_void_p, c_long, c_long)(complete)

    def cuptiActivityEnable(self, kind):
        self.kinds.add(_int(kind))

    def cuptiActivityEnableAndDump(self, kind):
        self.kinds.add(_int(kind))
        if _int(kind) == ActivityKind.CONTEXT:
            self.emit(ActivityKind.CONTEXT, nullStreamId=LEGACY)
        else:
            for stream, flag in _FLAGS.items():
                self.emit(ActivityKind.STREAM, streamId=stream, flag=flag)

    def cuptiActivityDisable(self, kind):
        self.kinds.discard(_int(kind))

    def cuptiActivityFlushAll(self, forced):
        if not _int(forced):
            if self.stuck:
                return
            self.run()
        records, self.ready, self.pending = self.ready + self.pending, [], []
        self.deliver([struct.pack("I", kind) + r.tobytes()[4:] for kind, r, _ in records])

    def cuptiActivityGetNextRecord(self, buffer, valid, record):
        current = c_void_p.from_address(record).value
        following = current + _SIZE if current else buffer
        return 12 if following >= buffer + valid else _store(record, following, c_void_p)

    def cuptiGetStreamIdEx(self, context, stream, per_thread, number):
        _store(number, stream or LEGACY)

    def cuDriverGetVersion(self, version):
        _store(version, 13000)

    def cuDeviceGetCount(self, count):
        return _store(count, 1) if self.started else 3

    def cuDevicePrimaryCtxGetState(self, device, flags, active):
        _store(active, 1)

    def cuDeviceGetName(self, name):
        ctypes.memmove(name, b"Fake GPU\0", 9)

    def cuDeviceGetAttribute(self, value, attribute):
        _store(value, {16: 132, 18: 0}[_int(attribute)])

    def cuStreamIsCapturing(self, stream, status):
        _store(status, self.capturing)

    def cuStreamQuery(self):
        return 600 * self.busy

    def cuStreamSynchronize(self):
        self.run()

    def cuFuncGetParamInfo(self, kernel, index, offset, size):
        """Every kernel takes two pointers."""
        return _store(size, 8, c_long) if index < 2 else 1

    cuKernelGetParamInfo = cuFuncGetParamInfo

    def cuPointerGetAttributes(self, count, asked, answers, address):
        kind, start, size = (c_void_p * 3).from_address(answers)
        for first, length in self.allocations.items():
            if first <= address < first + length:
                _store(kind, 2), _store(start, first, c_long), _store(size, length, c_long)

    def _succeed(self):
        return 0

    cuCtxSynchronize = cuDevicePrimaryCtxRetain = cuDevicePrimaryCtxRelease_v2 = _succeed
    cuCtxPushCurrent_v2 = cuCtxPopCurrent_v2 = cuThreadExchangeStreamCaptureMode = _succeed


class Program:
    """The calls that a CUDA program makes. A stream's handle is its id."""

    def __init__(self, fake):
        self.fake = fake
        self.correlations = itertools.count(1)

    @contextmanager
    def call(self, name, *words, result=0, correlation=None):
        """The body is what happens inside the call. It gets the correlation id."""
        fake, number = self.fake, correlation or next(self.correlations)
        domain = 1 if name in fake.names[1] else 2
        cbid = fake.names[domain].index(name)
        arguments, returned = (ctypes.c_uint64 * 12)(*words), c_int(result)
        subscriber = fake.subscriber if domain == 1 and cbid in fake.enabled else None

        def notify(site):
            places = addressof(arguments), addressof(returned)
            data = struct.pack("iPPPPPIPI", site, 0, *places, 0, 1, 1, 0, number)
            if subscriber:
                subscriber(0, 1, cbid, create_string_buffer(data))

        kind = ActivityKind.DRIVER if domain == 1 else ActivityKind.RUNTIME
        notify(0)
        start = fake.clock() if kind in fake.kinds else 0
        yield number
        if start:
            thread = threading.get_ident() & 0xFFFFFFFF
            facts = dict(cbid=cbid, threadId=thread, correlationId=number, returnValue=result)
            fake.emit(kind, start=start, end=fake.clock(), **facts)
        notify(1)

    def kernel(self, number, name="scale", ms=1, stream=LEGACY):
        facts = dict(gridX=4, gridY=1, gridZ=1, blockX=64, blockY=1, blockZ=1, streamId=stream)
        facts |= dict(name=self.fake.text(name), registersPerThread=16, correlationId=number)
        self.fake.emit(ActivityKind.CONCURRENT_KERNEL, ms, **facts)

    def launch(self, name="scale", ms=1, stream=LEGACY):
        with self.call("cuLaunchKernel", 0, 0, 0, 0, 0, stream) as number:
            self.kernel(number, name, ms, stream)

    def launch_later(self, lock):
        """For a thread that has none of the user's frames."""
        time.sleep(0.05)
        self.launch()
        time.sleep(0.05)
        lock.release()

    def upload(self, array, address=1 << 40, memory=PAGEABLE, ms=1):
        words = address, array.ctypes.data, array.nbytes, LEGACY
        self._copy("cuMemcpyHtoDAsync_v2", words, memory, ms, copyKind=1, srcKind=memory)

    def download(self, array, address=1 << 40, memory=PAGEABLE, ms=0.01):
        words = array.ctypes.data, address, array.nbytes, LEGACY
        self._copy("cuMemcpyDtoHAsync_v2", words, memory, ms, copyKind=2, dstKind=memory)

    def _copy(self, function, words, memory, ms, **facts):
        with self.call(function, *words) as number:
            facts |= dict(correlationId=number, streamId=LEGACY, bytes=words[2])
            self.fake.emit(ActivityKind.MEMCPY, ms, **facts)
            if memory == PAGEABLE:
                self.fake.run()

    def do(self, name, *words, result=0, runs=0):
        """A call inside which the device does so many commands, or with None all."""
        with self.call(name, *words, result=result):
            self.fake.run(runs)

    def synchronize(self, stream=None):
        self.do("cuStreamSynchronize" if stream else "cuCtxSynchronize_v2", stream or 0, runs=None)

    @contextmanager
    def nvtx(self, name, domain=None):
        facts = dict(id=next(self.correlations), threadId=threading.get_ident() & 0xFFFFFFFF)
        texts = dict(name=self.fake.text(name), domain=self.fake.text(domain) if domain else 0)
        self.fake.emit(ActivityKind.MARKER, flags=2, timestamp=now(), **facts, **texts)
        yield
        self.fake.emit(ActivityKind.MARKER, flags=4, timestamp=now(), **facts)
