"""Checks of attaching, on tables that no driver owns. Each needs a process of its own."""

import ctypes
import sys

from offload_nb.capture.opencl.native import _hooks

Query = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 5)
GET_PLATFORM_INFO, FLUSH, SLOTS = 1, 46, 149
_alive = []
answer = Query(lambda *_: 0)


def table(first=None):
    entries = (ctypes.c_void_p * SLOTS)(first)
    entries[GET_PLATFORM_INFO] = entries[FLUSH] = ctypes.cast(answer, ctypes.c_void_p)
    _alive.append(entries)
    return entries


def attach(*tables, loader_uses):
    platform = (ctypes.c_void_p * 2)(*map(ctypes.addressof, tables))
    address = ctypes.addressof(platform)
    _alive.append(platform)

    def ask():
        Query(loader_uses[GET_PLATFORM_INFO])(address, 0, 0, 0, 0)

    return _hooks.attach(address, SLOTS, False, ask)


def each_loaders_table_is_hooked_under_icd2():
    tagged, the_loaders = table(0x4F50454E434C3331), table()
    assert attach(tagged, the_loaders, loader_uses=the_loaders)
    platform = _alive[-1]
    later_loaders = table()
    platform[1] = ctypes.addressof(later_loaders)
    tables = tagged, the_loaders, later_loaders
    before = [list(entries) for entries in tables]
    _hooks.open({}, {})
    for entries, found in zip(tables, before, strict=True):
        assert [slot for slot in range(SLOTS) if entries[slot] != found[slot]] == [FLUSH]
    _hooks.unhook()
    _hooks.close()
    assert [list(entries) for entries in tables] == before


def unused_table_fails_the_self_test():
    apparent, real = table(), table()
    assert not attach(apparent, loader_uses=real)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    print("passed")
