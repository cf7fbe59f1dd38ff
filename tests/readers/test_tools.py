"""The timelines of other tools than PyTorch, and the way out of the formats that are not read."""

import contextlib
import gzip
import io
import json
import sqlite3

import pytest

import offload_nb as onb
from offload_nb import cli
from tests.readers.fixtures import busy_ms, trace_of
from tests.readers.timelines import saving_us, wall_us


def event(name, start, end, pid=1, tid=1, cat=None, **args):
    fields = dict(ph="X", pid=pid, tid=tid, name=name, ts=start, dur=end - start, args=args)
    return fields | ({"cat": cat} if cat else {})


def track(pid, name, tid=None):
    kind = "process_name" if tid is None else "thread_name"
    return dict(ph="M", name=kind, pid=pid, tid=tid or 0, args={"name": name})


def chrome(*events):
    return trace_of(json.dumps({"traceEvents": events}))


def database(**tables):
    """Each table is its columns, and then its rows."""
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        for name, (columns, *rows) in tables.items():
            db.execute(f"CREATE TABLE {name} ({columns})")
            marks = ",".join("?" * len(columns.split(",")))
            db.executemany(f"INSERT INTO {name} VALUES ({marks})", rows)
        return db.serialize()


@pytest.mark.parametrize("queue", [1.1, -1])
def test_intercept_layer_even_if_killed(queue):
    events = [
        event("clEnqueueNDRangeKernel( wait_all )", 0, 10, id=0),
        event("clEnqueueReadBuffer", 10, 1000, id=1),
        event("wait_all (Queued)", 0, 10, tid=queue, id=0),
        event("wait_all (Execution)", 10, 900, tid=queue, id=0),
        event("clEnqueueReadBuffer", 910, 990, tid=queue, id=1),
    ]
    trace = trace_of("[\n" + "".join(f"{json.dumps(e)},\n" for e in events))
    assert wall_us(trace) == {"launch": 10, "kernel": 890, "download": 100}
    assert trace.kernels.index.tolist() == ["wait_all"]


def test_unitrace_links_calls_by_their_flows():
    trace = chrome(
        event("zeCommandListAppendMemoryCopy", 0, 5, cat="cpu_op"),
        event("zeCommandListAppendLaunchKernel", 5, 10, cat="cpu_op"),
        dict(ph="s", cat="Flow_H2D_8_0", name="dep", pid=1, tid=1, ts=5, id=8),
        event("zeEventHostSynchronize", 10, 500, cat="cpu_op"),
        event("zeCommandListAppendMemoryCopy(M2D)[64]", 10, 100, 9, 9, "gpu_op", id="7"),
        event("relax[SIMD16 {4; 1; 1} {64; 1; 1}]", 100, 500, 9, 9, "gpu_op", id="8"),
    )
    assert wall_us(trace) == {"copy": 5, "launch": 5, "upload": 90, "kernel": 400}
    assert trace.phases.bytes["upload"] == 64
    assert trace.commands.call.dropna().tolist() == [1]


def test_rocprof_json_has_no_ids_but_its_calls_pair_up_in_order():
    def timed(name, start, end, pid):
        return event(name, start, end, pid, BeginNs=f"{start}000", EndNs=f"{end}000")

    trace = chrome(
        *(track(2, "CPU HIP API"), track(1, "COPY"), track(6, "GPU0")),
        *(timed("hipLaunchKernel", 1, 11, 2), timed("hipMemcpy", 11, 1001, 2)),
        *(timed("relax(float*)", 11, 811, 6), timed("CopyDeviceToHost", 900, 1000, 1)),
    )
    assert wall_us(trace) == {"launch": 10, "kernel": 800, "download": 190}
    assert saving_us(trace, kernel=0) == pytest.approx(800, abs=10)
    assert trace.meta["format"] == "rocprof"


def test_tensorflow_counts_each_stream_once():
    names = ["/device:GPU:0/stream:all", "/device:GPU:0/stream:13", "/device:GPU:0/memcpy"]
    trace = chrome(
        *(track(pid, f"{name} Compute") for pid, name in enumerate(names)),
        *(event("MatMul", 100, 400, pid) for pid in (0, 1)),
        *(event("MEMCPYHtoD", 0, 100, pid) for pid in (1, 2)),
    )
    assert busy_ms(trace) == {"kernel": 0.3, "upload": 0.1}


def test_jax_names_its_streams_as_threads():
    trace = chrome(
        *(track(1, "/device:GPU:0"), track(1, "Stream #13(Compute)", 13), track(1, "XLA Ops", 2)),
        *(event("fusion", 0, 300, tid=13), event("fusion", 0, 300, tid=2)),
        event("MemcpyD2H", 300, 400, tid=13),
    )
    assert busy_ms(trace) == {"kernel": 0.3, "download": 0.1}


def test_nvprof_with_both_traces():
    trace = trace_of(
        '"Start","Duration","Size","Device","Stream","Name","Correlation_ID"\nus,us,B,,,,\n'
        '0,10,,,,"cudaLaunchKernel (relax(float*) [1])",1\n10,990,,,,"cudaMemcpy",2\n'
        '10,890,,"K80 (0)",7,"relax(float*)",1\n910,80,64,"K80 (0)",7,"[CUDA memcpy DtoH]",2\n'
    )
    assert wall_us(trace) == {"launch": 10, "kernel": 890, "download": 100}


THREAD = 1 << 48 | 70 << 24 | 70
NSYS = dict(
    StringIds=[
        "id, value",
        *enumerate(["relax", "cudaLaunchKernel_v7000", "cudaStreamSynchronize_v3020", "step"]),
    ],
    CUPTI_ACTIVITY_KIND_RUNTIME=[
        "start, end, globalTid, correlationId, nameId",
        (-10_000, 0, THREAD, 1, 1),
        (0, 900_000, THREAD, 2, 2),
    ],
    CUPTI_ACTIVITY_KIND_KERNEL=[
        "start, end, deviceId, streamId, correlationId, demangledName, gridX, blockX",
        (0, 800_000, 0, 7, 1, 0, 4, 32),
    ],
    CUPTI_ACTIVITY_KIND_MEMCPY=[
        "start, end, deviceId, streamId, correlationId, bytes, copyKind",
        (700_000, 890_000, 0, 8, None, 4096, 11),
    ],
    CUPTI_ACTIVITY_KIND_SYNCHRONIZATION=["deviceId, streamId, correlationId", (0, 7, 2)],
    NVTX_EVENTS=[
        "start, end, globalTid, text, textId",
        (-10_000, 990_000, THREAD, None, 3),
        (5, None, THREAD, "a mark", None),
    ],
)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_nsys_export(pack):
    trace = onb.read_log(io.BytesIO(pack(database(**NSYS))))
    assert wall_us(trace) == {"launch": 10, "kernel": 800, "sync": 100, "host": 90}
    assert trace.phases.bytes["upload"] == 4096
    assert trace.regions.name.tolist() == ["step"]
    assert tuple(trace.launches.global_size[0]) == (128,)
    assert trace.calls.name.tolist() == ["cudaLaunchKernel", "cudaStreamSynchronize"]


def test_the_files_of_a_rocprof_run_are_one_run(tmp_path, capsys):
    def write(run, kernel_ns):
        tables = {
            "kernel_stats": f"relax,1,{kernel_ns}",
            "hip_api_stats": f"hipMemcpy,1,{kernel_ns + 1000}",
            "memory_copy_stats": "MEMORY_COPY_DEVICE_TO_HOST,1,1000",
            "marker_api_stats": "step,1,99999",
        }
        for name, row in tables.items():
            (tmp_path / f"{run}_{name}.csv").write_text(f"Name,Calls,TotalDurationNs\n{row}\n")
        (tmp_path / f"{run}_agent_info.csv").write_text("Node_Id,Name\n0,gfx90a\n")
        assert cli.main(["report", "--json", *map(str, sorted(tmp_path.iterdir()))]) == 0
        return json.loads(capsys.readouterr().out)

    assert write(101, 9000)["verdict"].startswith("The kernel is decisive (90% of busy time)")
    assert len(write(102, 19_000)["table"]) == 2


@pytest.mark.parametrize(
    ("data", "way_out"),
    [
        (b"NVIDIA Tegra Profiler Report 2031.1\n\0\1", "nsys export --type sqlite"),
        (database(rocpd_kernel_dispatch=["id"]), "rocpd convert"),
        (database(CUPTI_ACTIVITY_KIND_RUNTIME=["cbid"]), "nvprof -i"),
        (database(StringIds=["id, value"]), "--trace=cuda"),
        (database(**NSYS)[:5000], "Export it again"),
        (b"\n\x9c\x03\x12\x09/host:CPU\x1a", "trace.json.gz"),
        (b"\x7fELF\0\0", "binary file"),
        (b'{"rocprofiler-sdk-tool": [{"start_timestamp": 1}]}', "--output-format csv"),
        (b"Name  Self CPU %  Self CPU  Self CUDA\n", "export_chrome_trace"),
        (json.dumps([event("Kernel Target", 0, 9)]).encode(), "LIBOMPTARGET_PLUGIN_PROFILE=T"),
        (json.dumps([event("job", 0, 9, cat="npu_op")]).encode(), "categories npu_op"),
        (json.dumps([event("aten::mm", 0, 9, cat="cpu_op")]).encode(), "GPU activity on"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_gives_the_way_out(data, way_out):
    with pytest.raises(onb.OffloadError, match=way_out) as error:
        onb.read_log(io.BytesIO(data))
    assert "header lines" not in str(error.value)
