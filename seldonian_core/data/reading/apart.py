"""Runs a reader in a process of its own, for the binary formats whose size cannot be measured beforehand.

A damaged file can crash their readers or make them fill the memory, which must not end the app.
"""

import sys
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from typing import Any, TypeVar

from seldonian_core.data.limits import MAX_READER_MEMORY
from seldonian_core.errors import InputError

_Value = TypeVar("_Value")


def apart(read: Callable[..., _Value], *arguments: Any) -> _Value:
    from loky import ProcessPoolExecutor

    # A crash is reported below, without a dump of the stack. Each thread of NumPy's would take memory of its own.
    quiet = {"PYTHONFAULTHANDLER": "", "RUST_BACKTRACE": "0", "OPENBLAS_NUM_THREADS": "1"}
    pool = ProcessPoolExecutor(1, initializer=_limit_memory, initargs=(MAX_READER_MEMORY,), env=quiet)
    try:
        return pool.submit(read, *arguments).result()
    except (BrokenExecutor, MemoryError) as error:
        raise InputError(
            f"The file is damaged, or needs more than {MAX_READER_MEMORY >> 30} GB of memory, which is the limit. "
            "Export it again, or save the table as CSV."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


def _limit_memory(most: int) -> None:
    if sys.platform == "linux":
        import resource

        if resource.getrlimit(resource.RLIMIT_DATA)[0] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (most, most))
