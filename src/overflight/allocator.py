"""Tell glibc's allocator when to keep freed memory, and when to hand it back. Others need no telling."""

import ctypes
import functools
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@functools.cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_freed_memory() -> None:
    """Otherwise each step's large tensors go back to the kernel, which then has to clear them again."""
    if libc := _glibc():
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)


def return_freed_memory() -> None:
    """Otherwise the gaps that large arrays leave in each thread's heap add up over a long run."""
    if libc := _glibc():
        libc.malloc_trim(0)
