"""Take the pictures of comparisons and merged processes: python -m docs.images.take_groups"""

import sys
import tempfile
from pathlib import Path

from docs.images.take import SETUP
from tests.browser import harness

COMPARISON = """import offload_nb as onb

def round_trips():
    for step in range(4):
        a = cla.to_device(queue, x)
        wave(queue, x.shape, None, a.data)
        a.get()

def resident():
    a = cla.to_device(queue, x)
    for step in range(4):
        wave(queue, x.shape, None, a.data)
    a.get()

onb.compare([onb.measure(f, repeat=7, label=f.__name__) for f in (round_trips, resident)])"""

SWEEP = """%%offload_time -r 7 -w 1 --sweep n=[4**k for k in range(3, 12)]
wave(queue, (n,), None, a.data).wait()"""

HEAT_MAP = """\
%%offload_time -r 5 -w 1 --sweep group=[1,4,16,64,256,1024,8192] --sweep parts=[1,8,64]
for part in range(parts):
    wave(queue, ((1 << 20) // parts,), (group,), a.data)
queue.finish()"""

ENGINES = """import ipyparallel

client = ipyparallel.Cluster(n=2, log_level=40).start_and_connect_sync()
client[:].scatter("rank", client.ids, flatten=True, block=True)
client[:].execute(In[1], block=True);"""

MERGED = """%%offload_time --px -r 3 -w 1
a = cla.to_device(queue, x)
for step in range(1 + 2 * rank):
    wave(queue, x.shape, None, a.data)
queue.finish()"""

SIMULATED = """client.cluster.stop_cluster_sync()
from tests.views.groups import ranks

ranks(64, late=37, failed=[9])"""

STEPS = [
    (SETUP, None),
    (COMPARISON, "comparison"),
    (SWEEP, "sweep"),
    (ENGINES, None),
    (MERGED, "merged"),
    (SIMULATED, "merged-heat-map"),
    (HEAT_MAP, "sweep-heat-map"),
]


def main(folder: Path) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        harness.Lab(Path(scratch)) as lab,
        harness.chromium() as browser,
    ):
        notebook = harness.Notebook(browser, lab, ["", ""], height=1300, device_scale_factor=1.5)
        for source, name in STEPS:
            if source is HEAT_MAP:
                notebook.theme("Dark")
            notebook.run(0, source)
            if name:
                notebook.view(0).screenshot(path=folder / f"{name}.png")
        notebook.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
