"""Each stage as its peer does it. A method of Peers prepares a job, and only the job's work is timed."""

import ctypes
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import skimage.feature
from numpy.typing import NDArray
from sklearn.mixture import GaussianMixture

Array = NDArray[Any]

SCALES, FACTOR, PATCH_SPAN, GRID = 15, 1.2, 10, 4
PROPOSALS, MIN_SIDE, SUPPRESSION, MAX_DETECTIONS = 1500, 16, 0.3, 100
TILE_ROWS = 512


@dataclass
class Request:
    path: str
    arrays: dict[str, Array]


@dataclass
class Job:
    compute: Callable[[], Any]
    tidy: Callable[[Any], Array] = np.asarray  # brings the result to the form that is compared
    work: float = 0  # operations or bytes, where only the peer can count them
    result: Any = None

    def run(self) -> None:
        self.result = None  # so that its memory can be reused
        self.result = self.compute()

    def output(self) -> Array:
        return self.tidy(self.result)


def mixture(a: dict[str, Array]) -> GaussianMixture:
    gmm = GaussianMixture(len(a["means"]), covariance_type="diag", reg_covar=1e-6)
    gmm.weights_, gmm.means_, gmm.covariances_ = a["priors"][0], a["means"], a["variances"]
    gmm.precisions_cholesky_ = 1 / np.sqrt(a["variances"])
    return gmm


def quantiser(a: dict[str, Array]) -> Callable[[Array], tuple[Array, Array]]:
    """Returns PCA and hard assignment as two matrix products."""
    basis = np.ascontiguousarray(a["basis"].T)
    shift = a["centre"] @ basis
    means, variances = a["means"], a["variances"]
    terms = np.ascontiguousarray(np.hstack([means / variances, -0.5 / variances]).T)
    constant = np.log(a["priors"][0]) - 0.5 * (np.log(variances) + means**2 / variances).sum(1)

    def quantise(descriptors: Array) -> tuple[Array, Array]:
        x = descriptors @ basis
        x -= shift
        logs = np.hstack([x, x * x]) @ terms
        logs += constant
        return x, logs.argmax(1).astype(np.int32)

    return quantise


def in_tiles(quantise: Callable[[Array], tuple[Array, Array]], descriptors: Array, dims: int) -> tuple[Array, Array]:
    """Keeps the intermediate arrays in the cache."""
    x, gaussians = np.empty((len(descriptors), dims), np.float32), np.empty(len(descriptors), np.int32)
    for first in range(0, len(x), TILE_ROWS):
        tile = slice(first, first + TILE_ROWS)
        x[tile], gaussians[tile] = quantise(descriptors[tile])
    return x, gaussians


def level_sizes(width: int, height: int) -> list[tuple[int, int]]:
    sizes = [(int(width / FACTOR**i + 0.5), int(height / FACTOR**i + 0.5)) for i in range(SCALES)]
    return [size for size in sizes if min(size) >= PATCH_SPAN]


def patches_along(side: int) -> int:
    return (side - PATCH_SPAN) // 3 + 1


def patch_grid(width: int, height: int) -> tuple[Array, Array]:
    """Returns each level's columns and rows, and every patch's centre."""
    levels, centres = [], []
    for w, h in level_sizes(width, height):
        xs, ys = ((np.arange(patches_along(n)) * 3 + PATCH_SPAN // 2) * full / n for n, full in ((w, width), (h, height)))
        levels.append((len(xs), len(ys)))
        centres.append(np.stack(np.meshgrid(xs, ys), -1).reshape(-1, 2))
    return np.array(levels, np.int32), np.concatenate(centres, dtype=np.float32)


def propose(image: Array) -> Array:
    search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()  # type: ignore[attr-defined,unused-ignore]
    search.setBaseImage(image)
    search.switchToSelectiveSearchFast()
    boxes: Array = np.array(search.process(), np.float32)
    boxes = boxes[boxes[:, 2:].min(1) >= MIN_SIDE][:PROPOSALS]
    boxes[:, 2:] += boxes[:, :2]
    return boxes


def read_photo(path: str, size: Array) -> Array:
    image: Array = np.asarray(cv2.imread(path))
    width, height = size[0].astype(int)
    if image.shape[:2] != (height, width):
        image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    return image


class Peers:
    def __init__(self, library: str) -> None:
        self.native = ctypes.CDLL(library)
        self.native.multiply_add.restype = ctypes.c_int64

    def call(self, name: str, *args: Array | int | ctypes.c_float) -> int:
        pointers = (ctypes.c_void_p(a.ctypes.data) if isinstance(a, np.ndarray) else a for a in args)
        return int(getattr(self.native, name)(*pointers))

    @staticmethod
    def aligned(rows: int, cols: int) -> Array:
        """Returns a float32 matrix that starts on a cache line."""
        spare = np.empty(rows * cols + 16, np.float32)
        return spare[-spare.ctypes.data % 64 // 4 :][: rows * cols].reshape(rows, cols)

    def arithmetic_ceiling(self, _: Request) -> Job:
        seed = np.array([0.5, 1, 0], np.float32)
        job = Job(lambda: self.call("multiply_add", seed, 5_000_000))
        job.work = job.compute()
        return job

    def memory_ceiling(self, _: Request) -> Job:
        values, total = self.aligned(1, 1 << 26), np.zeros(1, np.float32)
        values.fill(1)
        return Job(lambda: self.call("read_memory", total, values, values.size), work=values.nbytes)

    def opencv_proposals(self, r: Request) -> Job:
        image = read_photo(r.path, r.arrays["size"])
        return Job(lambda: propose(image))

    def dense_sift(self, grey: Array) -> Array:
        sizes = level_sizes(grey.shape[1], grey.shape[0])
        descriptors = self.aligned(sum(patches_along(w) * patches_along(h) for w, h in sizes), 128)
        first = 0
        for size in sizes:
            level = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
            first += self.call("dense_sift", descriptors[first:], level, *size)
        return descriptors

    def vlfeat_sift(self, r: Request) -> Job:
        return Job(lambda: self.dense_sift(r.arrays["grey"]))

    def numpy_assign(self, r: Request) -> Job:
        quantise = quantiser(r.arrays)
        return Job(lambda: quantise(r.arrays["descriptors"])[1])

    def numpy_assign_tiles(self, r: Request) -> Job:
        quantise = quantiser(r.arrays)
        return Job(lambda: in_tiles(quantise, r.arrays["descriptors"], len(r.arrays["basis"]))[1])

    def pointwise(self, z: Array, gaussians: Array, priors: Array) -> Array:
        vectors = self.aligned(len(z), 2 * z.shape[1])
        self.call("pointwise", vectors, z, gaussians, len(z), priors)
        return vectors

    def by_block(self, weights: Array, dims: int) -> Array:
        ordered = self.aligned(*weights.shape)
        ordered.flat = weights.reshape(len(weights), -1, 2 * dims).swapaxes(0, 1)  # type: ignore[assignment,unused-ignore]
        return ordered

    def score(self, boxes: Array, vectors: Array, gaussians: Array, grid: tuple[Array, Array], weights: Array, signed_sqrt: bool) -> tuple[Array, Array]:
        spans = [np.linspace(boxes[:, i].astype(float), boxes[:, i + 2].astype(float), GRID + 1, axis=1) for i in (0, 1)]
        edges = np.ascontiguousarray(np.hstack(spans), np.float32)
        scores, work = np.empty((len(boxes), len(weights)), np.float32), np.zeros(2, np.int64)
        levels, centres = grid
        self.call("score", scores, work, edges, len(boxes), vectors, gaussians, centres, levels, len(levels), weights, len(weights), int(signed_sqrt))
        return scores, work

    def direct_score(self, r: Request) -> Job:
        a = r.arrays
        dims, gaussians = a["z"].shape[1], a["gaussians"][0].astype(np.int32)
        vectors, weights = self.pointwise(a["z"], gaussians, a["priors"]), self.by_block(a["weights"], dims)
        grid = patch_grid(*map(int, a["size"][0]))

        def compute() -> Array:
            scores, (additions, blocks) = self.score(a["boxes"], vectors, gaussians, grid, weights, bool(a["signed_sqrt"][0, 0]))
            job.work = float(additions * 3 * dims + blocks * 4 * dims * (len(weights) + 1))
            return scores

        job = Job(compute)
        return job

    def pipeline(self, r: Request) -> Job:
        """Photo file to each class's best margin, among the request's boxes if it has any."""
        a = r.arrays
        dims = len(a["basis"])
        quantise, weights, scales = quantiser(a), self.by_block(a["weights"], dims), 1 / np.sqrt(a["variances"])

        def compute() -> Array:
            image = read_photo(r.path, a["size"])
            boxes = a["boxes"] if "boxes" in a else propose(image)
            grey = cv2.cvtColor(image.astype(np.float32) / 255, cv2.COLOR_BGR2GRAY)
            z, gaussians = in_tiles(quantise, self.dense_sift(grey), dims)
            z -= a["means"][gaussians]
            z *= scales[gaussians]
            grid = patch_grid(grey.shape[1], grey.shape[0])
            scores, (additions, blocks) = self.score(boxes, self.pointwise(z, gaussians, a["priors"]), gaussians, grid, weights, False)
            job.work = float(additions * 3 * dims + blocks * 4 * dims * (len(weights) + 1))
            kept = np.zeros((len(weights), MAX_DETECTIONS), np.int32)
            for column, winners in zip(scores.T, kept, strict=True):
                ranked = np.argsort(-column).astype(np.int32)
                self.call("suppress", winners, MAX_DETECTIONS, boxes, ranked, len(ranked), ctypes.c_float(SUPPRESSION))
            return scores[kept[:, 0], np.arange(len(weights))]

        job = Job(compute)
        return job

    def skimage_fisher(self, r: Request) -> Job:
        gmm = mixture(r.arrays)
        return Job(lambda: skimage.feature.fisher_vector(r.arrays["points"], gmm, improved=True), lambda v: np.asarray(v[gmm.n_components :]))

    def vlfeat_fisher(self, r: Request) -> Job:
        a = r.arrays
        vector = np.empty((2, a["means"].size), np.float32)
        return Job(
            lambda: self.call("fisher", vector, a["points"], *a["points"].shape, a["priors"], a["means"], a["variances"], len(a["means"])),
            lambda _: np.concatenate([vector[0], -vector[1]]),  # scikit-image's sign
        )

    def sklearn_em(self, r: Request) -> Job:
        def compute() -> Array:
            # fit would add its checks and a second E step.
            gmm, points = mixture(r.arrays), r.arrays["points"]
            with warnings.catch_warnings(action="ignore"):
                gmm._m_step(points, gmm._e_step(points)[1])
            return np.concatenate([gmm.means_, np.sqrt(gmm.covariances_)])

        return Job(compute)

    def skimage_keypoints(self, r: Request) -> Job:
        def compute() -> Array:
            sift = skimage.feature.SIFT()
            sift.detect_and_extract(r.arrays["grey"])
            return np.asarray(sift.positions[:, ::-1])

        return Job(compute)

    def opencv_keypoints(self, r: Request) -> Job:
        grey, sift = np.rint(r.arrays["grey"] * 255).astype(np.uint8), cv2.SIFT.create()
        return Job(lambda: sift.detectAndCompute(grey, None)[0], lambda found: np.array([k.pt for k in found]).reshape(-1, 2))
