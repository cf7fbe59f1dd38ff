"""Checks of attaching, on tables that no driver owns. Each needs a process of its own."""

import ctypes
import sys

from offload_nb.capture.native import _hooks

Query = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 5)
GET_PLATFORM_INFO, SLOTS = 1, 149
answer = Query(lambda *_: 0)


def table(first=None):
    return (ctypes.c_void_p * SLOTS)(first, ctypes.cast(answer, ctypes.c_void_p))


def attach(*tables, loader_uses):
    platform = (ctypes.c_void_p * 2)(*map(ctypes.addressof, tables))
    address = ctypes.addressof(platform)

    def ask():
        Query(loader_uses[GET_PLATFORM_INFO])(address, 0, 0, 0, 0)

    return _hooks.attach(address, SLOTS, False, ask)


def icd2_table_is_found():
    tagged, the_loaders = table(0x4F50454E434C3331), table()
    assert attach(tagged, the_loaders, loader_uses=the_loaders)
    assert list(the_loaders) == list(table()), "empty slots stay empty"


def unused_table_fails_the_self_test():
    apparent, real = table(), table()
    assert not attach(apparent, loader_uses=real)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    print("passed")
