"""What the process keeps for the next frame or step, and what it hands back to the kernel."""

from __future__ import annotations

import ctypes
import gc
from contextlib import suppress

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
FRAME = 32 * 2**20  # more than a 4K frame
ANY_SIZE = 2**31 - 1


def reuse_freed_blocks(largest: int) -> None:
    """glibc hands each large block back to the kernel, and faulting it in again is slow."""
    with suppress(AttributeError):  # not glibc
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, largest)
        libc.mallopt(M_TRIM_THRESHOLD, min(4 * largest, ANY_SIZE))


def release_unused() -> None:
    """Frees what loading a model left behind, and the model that it replaced."""
    gc.collect()
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
