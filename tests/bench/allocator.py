"""Sets up the C library's allocator for a process that times the peers."""

import ctypes


def keep_freed_memory() -> None:
    """Otherwise the peers' large timings are mostly page faults, which would flatter us.

    An arena of another thread would give its memory back regardless, so there is only one.
    """
    trim_threshold, mmap_max, arena_max = -1, -4, -8
    for option, value in ((trim_threshold, -1), (mmap_max, 0), (arena_max, 1)):
        ctypes.CDLL(None).mallopt(option, value)
