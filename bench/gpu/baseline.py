"""Runs gpubench's workload in PyTorch, checks that the results agree, and compares the times.

Everything is float32, without TF32, as in our kernels. Where there are two good
ways to do a step, both are timed and the faster counts.
"""

import argparse
import json
import math
import statistics
import time
from collections.abc import Callable
from functools import partial

import torch
from dense_sift import DenseSIFT
from safetensors import safe_open
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize


class Mixture:
    def __init__(self, tensors: dict[str, Tensor], name: str) -> None:
        self.means, variances = tensors[f"{name}.means"], tensors[f"{name}.variances"]
        self.precisions = variances.rsqrt()
        self.factors = torch.cat(
            [self.means / variances, -0.5 / variances], 1
        ).T.contiguous()
        spread = (self.means**2 / variances + (2 * math.pi * variances).log()).sum(1)
        self.constants = tensors[f"{name}.weights"].log() - spread / 2

    def log_densities(self, x_and_squares: Tensor) -> Tensor:
        return torch.addmm(self.constants, x_and_squares, self.factors)


class Detector:
    def __init__(self, tensors: dict[str, Tensor]) -> None:
        self.basis = tensors["pca.basis"].T.contiguous()
        self.shift = -tensors["pca.mean"] @ self.basis
        self.mixture = Mixture(tensors, "gmm")
        self.components, dims = self.mixture.means.shape
        self.bias = tensors["svm.bias"]
        self.weights = (
            tensors["svm.weights"]
            .view(len(self.bias), -1, 2 * dims)
            .permute(1, 2, 0)
            .contiguous()
        )

    def quantise(self, descriptors: Tensor) -> tuple[Tensor, Tensor]:
        """Each patch's Gaussian and point-wise vector, without the prior, which normalisation cancels."""
        x = torch.addmm(self.shift, descriptors, self.basis)
        gaussians = self.mixture.log_densities(torch.cat([x, x * x], 1)).argmax(1)
        z = (x - self.mixture.means[gaussians]) * self.mixture.precisions[gaussians]
        return gaussians, torch.cat([z, (z * z - 1) * math.sqrt(0.5)], 1)

    def pool(
        self, gaussians: Tensor, vectors: Tensor, centres: Tensor, edges: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The non-empty blocks alone: each one's window, index and unit vector."""
        grid = edges.shape[2] - 1
        x, y = centres.T.contiguous()
        inside = x >= edges[:, 0, :1]
        inside &= x < edges[:, 0, -1:]
        inside &= y >= edges[:, 1, :1]
        inside &= y < edges[:, 1, -1:]
        window, patch = inside.nonzero(as_tuple=True)
        keys = (window * self.components + gaussians[patch]).int() * grid**2
        for axis, (position, step) in enumerate([(x[patch], 1), (y[patch], grid)]):
            for edge in range(1, grid):
                keys.add_(position >= edges[:, axis, edge][window], alpha=step)
        keys, order = keys.sort()
        cell_keys, cells = sum_runs(keys, patch[order], vectors)
        root_keys, roots = sum_runs(
            cell_keys // grid**2, torch.arange(len(cells)), cells
        )
        pairs = torch.cat([root_keys, cell_keys // grid**2]).long()
        regions = torch.cat([torch.zeros_like(root_keys), 1 + cell_keys % grid**2])
        blocks = regions * self.components + pairs % self.components
        return pairs // self.components, blocks, normalize(torch.cat([roots, cells]))

    def dots_dense(
        self, windows: int, window: Tensor, block: Tensor, values: Tensor
    ) -> Tensor:
        dense = values.new_zeros(len(self.weights), windows, values.shape[1])
        dense[block, window] = values
        return torch.bmm(dense, self.weights).sum(0)

    def dots_packed(
        self, windows: int, window: Tensor, block: Tensor, values: Tensor
    ) -> Tensor:
        """Packs each block's windows together, so that the batched product is only as tall as the fullest."""
        present = torch.zeros(len(self.weights), windows, dtype=torch.int32)
        present[block, window] = 1
        rank = present.cumsum(1)[block, window] - 1
        packed = values.new_empty(
            len(self.weights), int(rank.max()) + 1, values.shape[1]
        )
        packed[block, rank] = values
        return values.new_zeros(windows, len(self.bias)).index_add_(
            0, window, torch.bmm(packed, self.weights)[block, rank]
        )

    def score(
        self,
        packed: bool,
        gaussians: Tensor,
        vectors: Tensor,
        centres: Tensor,
        edges: Tensor,
    ) -> Tensor:
        window, block, values = self.pool(gaussians, vectors, centres, edges)
        dots = (self.dots_packed if packed else self.dots_dense)(
            len(edges), window, block, values
        )
        counts = values.new_zeros(len(edges)).index_add_(
            0, window, values.new_ones(len(window))
        )
        return torch.addcmul(
            self.bias, dots, counts.clamp(min=1).rsqrt()[:, None]
        ).cpu()

    def scene(self, sift: DenseSIFT, pixels: Tensor) -> tuple[Tensor, Tensor]:
        return self.quantise(sift(pixels.to(self.bias.device, non_blocking=True)))

    def detect(
        self, packed: bool, sift: DenseSIFT, pixels: Tensor, edges: Tensor
    ) -> Tensor:
        return self.score(
            packed,
            *self.scene(sift, pixels),
            sift.centres,
            edges.to(self.bias.device, non_blocking=True),
        )


def sum_runs(keys: Tensor, rows: Tensor, table: Tensor) -> tuple[Tensor, Tensor]:
    """Sums table[rows] over each run of equal keys."""
    distinct, counts = keys.unique_consecutive(return_counts=True)
    return distinct, embedding_bag(rows, table, counts.cumsum(0) - counts, mode="sum")


def em_step(mixture: Mixture, x_and_squares: Tensor) -> dict[str, Tensor]:
    posteriors = mixture.log_densities(x_and_squares).softmax(1)
    mass = posteriors.sum(0)
    means, squares = (posteriors.T @ x_and_squares / mass[:, None]).chunk(2, 1)
    step = {
        "weights": mass / len(x_and_squares),
        "means": means,
        "variances": squares - means**2 + 1e-6,
    }
    return {name: value.cpu() for name, value in step.items()}


def milliseconds(repeats: int, items: list[Callable[[], object]]) -> float:
    """As in gpubench: the mean, over items that take turns, of each one's median after one untimed run."""
    times: list[list[float]] = [[] for _ in items]
    for _ in range(repeats + 1):
        for own, item in zip(times, items, strict=True):
            start = time.perf_counter()
            item()
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            own.append((time.perf_counter() - start) * 1000)
    return statistics.mean(statistics.median(own[1:]) for own in times)


def check(what: str, error: float, limit: float) -> None:
    print(f"{what}: {error:.2g} (limit {limit:g})")
    if not error <= limit:
        raise SystemExit("the results disagree")


def compare_detection(tensors: dict[str, Tensor], repeats: int) -> dict[str, float]:
    detector = Detector(tensors)
    count = sum(name.startswith("pixels.") for name in tensors)
    photos = []
    for i in range(count):
        pixels, edges = tensors[f"pixels.{i}"].cpu(), tensors[f"edges.{i}"].cpu()
        if torch.cuda.is_available():
            pixels, edges = pixels.pin_memory(), edges.pin_memory()
        photos.append((DenseSIFT(*pixels.shape), pixels, edges))
    ours = torch.cat([tensors[f"scores.{i}"].cpu() for i in range(count)])
    for packed in (False, True):
        # A patch that is nearly tied between two Gaussians may go either way, and moves its windows' scores.
        errors = (
            torch.cat([detector.detect(packed, *photo) for photo in photos]) - ours
        ).abs()
        check("scores of unit variance, median error", float(errors.median()), 1e-4)
        check(
            "scores of unit variance, share off by over 0.05",
            float((~(errors <= 0.05)).float().mean()),
            0.01,
        )

    scenes = [
        (*detector.scene(sift, pixels), sift.centres, tensors[f"edges.{i}"])
        for i, (sift, pixels, _) in enumerate(photos)
    ]
    ways = (False, True)
    return {
        "pixels to scores": min(
            milliseconds(repeats, [partial(detector.detect, way, *p) for p in photos])
            for way in ways
        ),
        "pixels to scene": milliseconds(
            repeats,
            [partial(detector.scene, sift, pixels) for sift, pixels, _ in photos],
        ),
        "pool and score, 20 classes": min(
            milliseconds(repeats, [partial(detector.score, way, *s) for s in scenes])
            for way in ways
        ),
    }


def compare_em(tensors: dict[str, Tensor], repeats: int) -> dict[str, float]:
    step = partial(
        em_step,
        Mixture(tensors, "em.gmm"),
        torch.cat([tensors["samples"], tensors["samples"] ** 2], 1),
    )
    for name, theirs in step().items():
        ours = tensors[f"next.gmm.{name}"].cpu()
        check(
            f"EM {name}, relative error",
            float((theirs - ours).norm() / ours.norm()),
            1e-3,
        )
    return {"EM step": milliseconds(repeats, [step])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", help="the file that gpubench wrote")
    parser.add_argument("--repeats", type=int, default=21)
    args = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.set_default_device(device)
    with safe_open(args.workload, "pt", device) as file:
        ours = json.loads(file.metadata()["settings"])
        names = file.keys()
        tensors = {name: file.get_tensor(name) for name in names}
    with torch.inference_mode():
        theirs = compare_detection(tensors, args.repeats) | compare_em(
            tensors, args.repeats
        )
    print(
        f"{'ms':30}{'ours':>9}{'PyTorch':>9}{'ratio':>8}   (PyTorch {torch.__version__} on {device})"
    )
    for name, their_time in theirs.items():
        print(
            f"{name:30}{ours[name]:9.3f}{their_time:9.3f}{their_time / ours[name]:8.1f}"
        )


if __name__ == "__main__":
    main()
