"""Times the peers for the Go benchmark, one request at a time, on one thread.

A message, in either direction, is a line of JSON whose "shapes" name float32
matrices, followed by those matrices in the order of their names.
"""

import ctypes
import json
import sys
import time

import cv2
import numpy as np
import skimage
import sklearn
import threadpoolctl
from stages import Job, Peers, Request


def best_time(job: Job, repeats: int, budget: float) -> float:
    """Follows the same rule as the Go side: the best of several runs, fewer once the budget is spent."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.process_time()
        job.run()
        times.append(time.process_time() - start)
    return min(times)


def versions() -> str:
    blas = next(pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas")
    vlfeat = ctypes.CDLL(sys.argv[1]).vl_get_version_string
    vlfeat.restype = ctypes.c_char_p
    return (
        f"VLFeat {vlfeat().decode()}, OpenCV {cv2.__version__}, scikit-image {skimage.__version__}, "
        f"scikit-learn {sklearn.__version__}, NumPy {np.__version__} "
        f"on {blas['internal_api']} {blas['version']} ({blas.get('architecture')} kernels)"
    )


def main() -> None:
    threadpoolctl.threadpool_limits(1)
    cv2.setNumThreads(1)
    peers, source, sink = Peers(sys.argv[1]), sys.stdin.buffer, sys.stdout.buffer
    about = versions()
    while line := source.readline():
        header = json.loads(line)
        request = Request(header["path"], {})
        for name, shape in sorted(header["shapes"].items()):
            request.arrays[name] = peers.aligned(*shape)
            source.readinto(request.arrays[name].data)  # type: ignore[attr-defined]
        job = getattr(peers, header["peer"])(request)
        seconds = best_time(job, header["repeats"], header["budget"])
        output = np.ascontiguousarray(np.atleast_2d(job.output()), np.float32)
        reply = {"seconds": seconds, "work": job.work, "versions": about, "shapes": {"output": output.shape}}
        sink.write(json.dumps(reply).encode() + b"\n")
        sink.write(output.tobytes())
        sink.flush()


if __name__ == "__main__":
    main()
