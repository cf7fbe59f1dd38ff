"""A PyTorch step gets the same verdict, recorded live or imported from torch.profiler."""

import importlib.util
import subprocess
import sys

import pytest

import offload_nb as onb

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(
        not importlib.util.find_spec("torch"), reason="needs an NVIDIA GPU and PyTorch"
    ),
]

# CUPTI's state lasts, so the two profilers get a process of their own.
PROGRAM = """
import sys, torch, offload_nb as onb

folder, width, batch = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
model = torch.nn.Sequential(*(torch.nn.Linear(width, width) for _ in range(4))).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
inputs = torch.randn(batch, width, device="cuda")

def train():
    for _ in range(10):
        optimizer.zero_grad()
        loss = model(inputs).square().mean()
        loss.backward()
        optimizer.step()
        loss.item()

train()
with onb.record() as block:
    train()
block.trace.save(f"{folder}/live.offload")
for stacks in (False, True):
    with torch.profiler.profile(with_stack=stacks) as profile:
        train()
    profile.export_chrome_trace(f"{folder}/stacks-{stacks}.json")
"""


@pytest.mark.parametrize(
    ("width", "batch", "claim"),
    [(64, 16, "Host code is decisive"), (4096, 16384, "The kernel is decisive")],
)
def test_the_verdict_is_the_same(width, batch, claim, tmp_path):
    program = tmp_path / "train.py"
    program.write_text(PROGRAM)
    subprocess.run([sys.executable, program, tmp_path, str(width), str(batch)], check=True)
    live = onb.load(tmp_path / "live.offload")
    assert live.verdict.startswith(claim)
    for stacks in (False, True):
        imported = onb.read_log(tmp_path / f"stacks-{stacks}.json")
        assert imported.verdict.startswith(claim)
        assert imported.phases["count"]["kernel"] == live.phases["count"]["kernel"]
