"""A peer is a function from a Request to a Job. Only the job's work is timed."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass
class Request:
    path: str
    arrays: dict[str, Array]
    native: ctypes.CDLL

    def call(self, name: str, *args: Array | int | ctypes.c_float) -> int:
        pointers = (
            ctypes.c_void_p(a.ctypes.data) if isinstance(a, np.ndarray) else a
            for a in args
        )
        return int(getattr(self.native, name)(*pointers))


@dataclass
class Job:
    compute: Callable[[], Any]
    tidy: Callable[[Any], Array] = (
        np.asarray
    )  # brings the result to the form that is compared
    work: float = 0  # operations or bytes, where only the peer can count them
    result: Any = None

    def run(self) -> None:
        self.result = None  # so that its memory can be reused
        self.result = self.compute()

    def output(self) -> Array:
        return self.tidy(self.result)


def aligned(rows: int, cols: int) -> Array:
    """Returns a float32 matrix that starts on a cache line."""
    spare = np.empty(rows * cols + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][: rows * cols].reshape(rows, cols)
