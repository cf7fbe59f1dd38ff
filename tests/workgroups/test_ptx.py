"""The editing of PTX, which can be checked without a GPU."""

import pytest

from offload_nb.capture.opencl.workgroups._tracer import instrument_ptx

HEAD = "// made by hand; ret;\n.version 7.0\n.target sm_70\n.address_size 64\n"
HELPER = ".func helper()\n{\n ret;\n}\n"
KERNEL = """.entry k(
    .param .u64 .ptr .global .align 4 k_param_0
)
.reqntid 64, 1, 1
{
    .reg .pred %p<2>;
    .reg .b32 retval;
    setp.eq.u32 %p1, retval, 0; /* ret; } */
    @%p1 ret;
    { call.uni helper, (); }
    ret;
}
"""


def test_every_way_out_of_a_kernel_passes_the_stamp():
    edited = instrument_ptx(HEAD + HELPER + KERNEL)
    assert edited.startswith(HEAD + HELPER)
    kernel = edited.removeprefix(HEAD + HELPER).replace("/* ret; } */", "")
    assert "@%p1 bra onb_leave;" in kernel
    assert kernel.count("bra onb_leave;") == 2
    assert kernel.count("ret;") == 1
    assert kernel.index("red.global.max") < kernel.index("ret;")
    assert "bar." not in kernel


@pytest.mark.parametrize(("kernel", "count"), [(KERNEL, 4), (".entry none()\n{\n ret;\n}", 3)])
def test_three_parameters_are_added_last(kernel, count):
    parameters = instrument_ptx(HEAD + kernel).partition("(")[2].partition(")")[0].split(",")
    assert len(parameters) == count
    assert [p.split()[-1] for p in parameters[-3:]] == ["onb_stamps", "onb_first", "onb_count"]


@pytest.mark.parametrize(
    "declaration",
    [
        ".const .align 4 .b8 table[2] = {1, 2};",
        ".global .align 1 .b8 _$_str$1[2] = {120};",
        ".global .samplerref nearest = { filter_mode = nearest };",
        '.file 1 "odd { .global name.cl"',
    ],
)
def test_what_never_changes_can_be_copied(declaration):
    assert "onb_leave" in instrument_ptx(f"{HEAD}{declaration}\n{KERNEL}")


@pytest.mark.parametrize(
    ("ptx", "reason"),
    [
        (HEAD + ".global .align 4 .u32 counter;\n" + KERNEL, "global variables"),
        (HEAD + KERNEL + ".visible .global .u32 counter;", "global variables"),
        (HEAD + HELPER.replace("ret", "exit") + KERNEL, "can end a work-item"),
        ("\x7fELF", "not PTX"),
        ("", "not PTX"),
    ],
)
def test_what_a_traced_kernel_would_change_is_refused(ptx, reason):
    with pytest.raises(ValueError, match=reason):
        instrument_ptx(ptx)


def test_a_kernel_cut_short_anywhere_is_refused():
    for length in range(len(".entry"), len(KERNEL.rstrip())):
        with pytest.raises(ValueError, match="not PTX"):
            instrument_ptx(HEAD + KERNEL[:length])
