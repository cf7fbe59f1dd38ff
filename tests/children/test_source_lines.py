"""C and C++ programs have exact counts, bytes and lines, however they were compiled."""

import os
import shutil
import sys
from types import SimpleNamespace

import pytest

import offload_nb as onb
from offload_nb.analysis import explain
from offload_nb.capture.children.symbols import binutils
from tests.children.compiling import PROGRAMS, compile_program, run_on
from tests.needs import require

SLOW = pytest.mark.slow
COMMANDS = ["clEnqueueWriteBuffer"] * 3 + ["add_one"] * 5 + ["clEnqueueReadBuffer"]


@pytest.fixture
def source(tmp_path):
    return shutil.copy(PROGRAMS / "increment.c", tmp_path / "my program.c")


def line_of(source, comment):
    lines = source.read_bytes().split(b"\n")
    return 1 + next(i for i, line in enumerate(lines) if line.endswith(f"// {comment}".encode()))


def traced(device, program, then=lambda: None):
    with onb.record() as recorder:
        assert run_on(device, program) == "5\n"
        then()
    assert recorder.trace.commands.name.tolist() == COMMANDS
    assert recorder.trace.transfers["bytes"].tolist() == [40, 400, 4000, 4000]
    return recorder.trace


def recording_of(trace):
    return trace._data.runs[0].recording


def stack_of(trace, command):
    """The names and lines of the frames that enqueued it, outermost first."""
    recording = recording_of(trace)
    call = recording.commands.call[recording.commands.role == 0][command]
    stacks, row, frames = recording.stacks, recording.calls.stack[call], []
    while row >= 0:
        line = recording.sites[stacks.site[row]].line if stacks.site[row] >= 0 else None
        frames.insert(0, (recording.functions[stacks.function[row]].name, line))
        row = stacks.caller[row]
    return frames


@pytest.mark.parametrize(
    ("name", "compiler", "flags"),
    [
        ("increment.c", "gcc", "-O2"),
        ("increment.c", "gcc", "-O0 -no-pie"),
        pytest.param("increment.c", "clang", "-O2", marks=SLOW),
        pytest.param("increment.cpp", "g++", "-O0", marks=SLOW),
        pytest.param("increment.cpp", "g++", "-O2", marks=SLOW),
        pytest.param("increment.cpp", "clang++", "-O2", marks=SLOW),
    ],
)
def test_each_command_has_its_line_and_its_callers(
    device, tmp_path, monkeypatch, name, compiler, flags
):
    source = PROGRAMS / name
    if "clang" in compiler:
        require(shutil.which("llvm-addr2line"), "llvm")
    else:
        monkeypatch.setattr(binutils, "shutil", SimpleNamespace(which=lambda _: None))
    program = compile_program(source, tmp_path / "a.out", "-g", *flags.split(), compiler=compiler)
    trace = traced(device, program)
    inner = ["write"] * 3 + ["launch"] * 5 + ["read"]
    assert trace.commands.line.tolist() == [line_of(source, comment) for comment in inner]
    header, first = PROGRAMS / "device.h", trace.calls.query("name == 'clCreateContext'").iloc[0]
    assert (first.file, first.line) == (str(header), line_of(header, "context"))
    assert set(trace.commands.file) == {str(source)}
    assert recording_of(trace).sources[str(source)] == source.read_text()
    for command, outer in enumerate(["writes"] * 3 + ["first loop"] * 3 + ["second loop"] * 2):
        function = "launch" if command >= 3 else "write_first"
        assert [frame for frame in stack_of(trace, command) if frame[1]] == [
            ("main", line_of(source, outer)),
            (function, line_of(source, inner[command])),
        ]
    assert not any("source lines" in note for note in trace.notes)


@pytest.mark.parametrize(("flags", "names"), [([], ["main", "write_first"]), (["-s"], ["a.out"])])
def test_without_g_there_are_names_and_a_note(device, source, tmp_path, flags, names):
    trace = traced(device, compile_program(source, tmp_path / "a.out", *flags))
    assert stack_of(trace, 0) == [(name, None) for name in names]
    assert any("Compile it with -g" in note for note in trace.notes)


def test_run_follows_the_program_and_saves_its_lines(device, source, tmp_path):
    program, saved = compile_program(source, tmp_path / "a.out", "-g"), tmp_path / "t"
    flags = ["--sync", "--no-sample", "--save", saved]
    assert run_on(device, sys.executable, "-m", "offload_nb", "run", *flags, program) == "5\n"
    trace = onb.load(saved)
    assert trace.commands.name.tolist() == COMMANDS
    assert trace.lines.compile_ms[trace.lines.line == line_of(source, "build")].item() > 0


def test_a_rebuilt_program_gets_no_lines_from_its_successor(device, source, tmp_path):
    def build():
        source.write_text("\n" + source.read_text())
        return compile_program(source, tmp_path / "a.out", "-g")

    trace = traced(device, build(), then=build)
    assert stack_of(trace, 0) == []
    assert any("rebuilt or deleted" in note for note in trace.notes)


def test_a_source_is_shown_unless_it_was_edited_since(device, source, tmp_path):
    source.write_bytes(b"// caf\xe9\n" + source.read_bytes())
    program = compile_program(source, tmp_path / "a.out", "-g")
    traced(device, program).save(tmp_path / "t")
    sources = recording_of(onb.load(tmp_path / "t")).sources
    assert sources[str(source)].startswith("// caf\N{REPLACEMENT CHARACTER}\n")

    os.utime(source, (0, program.stat().st_mtime + 1))
    trace = traced(device, program)
    assert str(source) not in recording_of(trace).sources
    assert any("my program.c is not shown" in note for note in trace.notes)


def test_without_binutils_a_note_says_to_install_it(device, source, tmp_path, monkeypatch):
    program = compile_program(source, tmp_path / "a.out", "-g")
    trace = traced(device, program, then=lambda: monkeypatch.setenv("PATH", str(tmp_path)))
    assert any("Install binutils" in note for note in trace.notes)


@SLOW
def test_a_program_that_times_by_clock_has_its_own_cpu_time(device, tmp_path):
    program = compile_program(PROGRAMS / "timers.c", tmp_path / "timers", "-g")
    with onb.record() as recorder:
        *timers, _, clock_ms = map(float, run_on(device, program).split())
    trace = recorder.trace
    assert trace.kernels.total_ms.item() == pytest.approx(timers[1], rel=0.01)
    child = recording_of(trace).processes[1]
    assert clock_ms <= child.cpu_ns / 1e6 <= 1.2 * clock_ms + 50
    if abs(child.cpu_ns - (child.end_ns - child.start_ns)) / 1e6 > sum(timers) / 2 > 10:
        assert "clock()" in dict(explain.remarks(trace._analysis))["cpu-clock"]


@pytest.mark.parametrize(
    ("signature", "name"),
    [
        ("write_first.constprop.0", "write_first"),
        ("cl::CommandQueue::finish() const [clone .isra.0]", "cl::CommandQueue::finish"),
        ("Status lib::Gemm<std::complex<float> >(unsigned long, void (*)(int))", "lib::Gemm"),
        ("cl::KernelFunctor<cl::Buffer>::operator()(cl::Buffer)", "cl::KernelFunctor::operator()"),
        ("Matrix::operator<(Matrix const&) const", "Matrix::operator<"),
        ("(anonymous namespace)::apply_operator(int)", "apply_operator"),
    ],
)
def test_a_functions_name_is_shown_without_its_types(signature, name):
    assert binutils.short_name(signature) == name
