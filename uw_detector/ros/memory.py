"""What the process keeps for the next frame, and what it hands back to the kernel."""

import ctypes
import gc
from contextlib import suppress

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
LARGEST_BLOCK = 32 * 2**20  # glibc's own limit, and more than a 4K frame
KEPT = 4 * LARGEST_BLOCK


def reuse_frame_buffers() -> None:
    """rclpy copies a frame several times, and faulting in fresh pages is most of that cost."""
    with suppress(AttributeError):  # not glibc
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, LARGEST_BLOCK)
        libc.mallopt(M_TRIM_THRESHOLD, KEPT)


def release_unused() -> None:
    """Frees what loading a model left behind, and the model that it replaced."""
    gc.collect()
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
