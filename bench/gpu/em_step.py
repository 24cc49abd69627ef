"""Times PyTorch on each EM step in a report of `fv devices --check --json`.

It runs eagerly in float32. Its products are dense, so any numbers take the same time.
"""

import json
import re
import statistics
import sys
import time
from pathlib import Path

import torch


def milliseconds(rows: int, dims: int, components: int) -> float:
    x = torch.randn(rows, dims)
    x_and_squares = torch.cat([x, x**2], 1)
    factors, constants = (
        torch.randn(2 * dims, components) / dims,
        torch.zeros(components),
    )
    times = []
    for _ in range(22):
        start = time.perf_counter()
        posteriors = torch.addmm(constants, x_and_squares, factors).softmax(1)
        for sums in posteriors.sum(0), posteriors.T @ x_and_squares:
            sums.cpu()  # waits for the card
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[1:])


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.set_default_device(device)
    report = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    for operation in report["cards"][0]["operations"]:
        if operation["name"].startswith("EM step"):
            theirs = milliseconds(*map(int, re.findall(r"\d+", operation["name"])))
            print(
                f"{operation['name']}: {operation['card_ms']:.3f} ms;",
                f"PyTorch {torch.__version__} on {device}: {theirs:.3f} ms",
            )


if __name__ == "__main__":
    main()
