"""Kernel names."""

import pytest

from offload_nb.capture.cuda.names import LONGEST, demangled, distinct_short_names, shortened


@pytest.mark.parametrize(
    ("full", "short"),
    [
        ("cupy_add__float32", "cupy_add__float32"),
        ("scale(float*, Pair<int>)", "scale"),
        ("void (anonymous namespace)::softmax<float, 4, true>(Options)", "softmax"),
        ("void at::apply<4, at::BinaryFunctor<float, at::Mul<float> > >(int)", "apply<Mul>"),
        ("void at::apply<at::sin_cuda(at::Base&)::{lambda()#2}>(int)", "apply<sin_cuda>"),
        ("std::enable_if<!(false), void>::type blas::gemv<int, Plain>(Options)", "gemv<Plain>"),
        ("void internal::gemvx::kernel<int, float>(Options)", "gemvx::kernel"),
        ("_ZN7cutlass6KernelINS_4convEEEvNT_6ParamsE", "cutlass::Kernel"),
        ("sm90_gemm_tilesize64x64x32_warpgroupsize1x1x1_execute", "sm90_gemm_tilesize64x64x32"),
        ("(", "("),
    ],
)
def test_a_short_name_says_what_the_kernel_does(full, short):
    assert shortened(full) == short


@pytest.mark.parametrize(
    ("symbol", "name"), [("_Z5scalePf", "scale(float*)"), ("f", "f"), ("_Z!", "_Z!")]
)
def test_only_mangled_names_change(symbol, name):
    assert demangled(symbol) == name


def test_short_names_stay_distinct_whatever_their_order():
    full = ["void f<float>()", "void f<int>()", "g", *(f"{'a' * 50}{n}{'z' * 50}" for n in "12")]
    short = distinct_short_names(full)
    assert len(set(short.values())) == len(full)
    assert short["g"] == "g"
    assert max(map(len, short.values())) == LONGEST + len("~123456")
    assert distinct_short_names(full[::-1]) == short
