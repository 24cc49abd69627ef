"""The detector's stages, from OpenCV, VLFeat, NumPy and direct C."""

import ctypes
from collections.abc import Callable

import cv2
import numpy as np
from job import Array, Job, Request, aligned

SCALES, FACTOR, PATCH_SPAN, GRID = 15, 1.2, 10, 4
PROPOSALS, MIN_SIDE, SUPPRESSION, MAX_DETECTIONS = 1500, 16, 0.3, 100
TILE_ROWS = 512
# VLFeat takes a gradient under 1e-4 for zero, which would change faint patches of an image in [0, 1].
GREY_LEVELS = 255


def read_photo(path: str, size: Array) -> Array:
    image: Array = np.asarray(cv2.imread(path))
    width, height = size[0].astype(int)
    if image.shape[:2] != (height, width):
        image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    return image


def propose(image: Array) -> Array:
    search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()  # type: ignore[attr-defined,unused-ignore]
    search.setBaseImage(image)
    search.switchToSelectiveSearchFast()
    boxes: Array = np.array(search.process(), np.float32)
    boxes = boxes[boxes[:, 2:].min(1) >= MIN_SIDE][:PROPOSALS]
    boxes[:, 2:] += boxes[:, :2]
    return boxes


def opencv_proposals(r: Request) -> Job:
    image = read_photo(r.path, r.arrays["size"])
    return Job(lambda: propose(image))


def level_sizes(width: int, height: int) -> list[tuple[int, int]]:
    sizes = [
        (int(width / FACTOR**i + 0.5), int(height / FACTOR**i + 0.5))
        for i in range(SCALES)
    ]
    return [size for size in sizes if min(size) >= PATCH_SPAN]


def patches_along(side: int) -> int:
    return (side - PATCH_SPAN) // 3 + 1


def dense_sift(r: Request, grey: Array) -> Array:
    sizes = level_sizes(grey.shape[1], grey.shape[0])
    descriptors = aligned(
        sum(patches_along(w) * patches_along(h) for w, h in sizes), 128
    )
    first = 0
    for size in sizes:
        level = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
        first += r.call("dense_sift", descriptors[first:], level, *size)
    return descriptors


def vlfeat_sift(r: Request) -> Job:
    grey = r.arrays["grey"] * GREY_LEVELS
    return Job(lambda: dense_sift(r, grey))


def quantiser(a: dict[str, Array]) -> Callable[[Array], tuple[Array, Array]]:
    """Returns PCA and hard assignment as two matrix products."""
    basis = np.ascontiguousarray(a["basis"].T)
    shift = a["centre"] @ basis
    means, variances = a["means"], a["variances"]
    terms = np.ascontiguousarray(np.hstack([means / variances, -0.5 / variances]).T)
    constant = np.log(a["priors"][0]) - 0.5 * (
        np.log(variances) + means**2 / variances
    ).sum(1)

    def quantise(descriptors: Array) -> tuple[Array, Array]:
        x = descriptors @ basis
        x -= shift
        logs = np.hstack([x, x * x]) @ terms
        logs += constant
        return x, logs.argmax(1).astype(np.int32)

    return quantise


def in_tiles(
    quantise: Callable[[Array], tuple[Array, Array]], descriptors: Array, dims: int
) -> tuple[Array, Array]:
    """Keeps the intermediate arrays in the cache."""
    x, gaussians = (
        np.empty((len(descriptors), dims), np.float32),
        np.empty(len(descriptors), np.int32),
    )
    for first in range(0, len(x), TILE_ROWS):
        tile = slice(first, first + TILE_ROWS)
        x[tile], gaussians[tile] = quantise(descriptors[tile])
    return x, gaussians


def numpy_assign(r: Request) -> Job:
    quantise = quantiser(r.arrays)
    return Job(lambda: quantise(r.arrays["descriptors"])[1])


def numpy_assign_tiles(r: Request) -> Job:
    quantise = quantiser(r.arrays)
    return Job(
        lambda: in_tiles(quantise, r.arrays["descriptors"], len(r.arrays["basis"]))[1]
    )


def patch_grid(width: int, height: int) -> tuple[Array, Array]:
    """Returns each level's columns and rows, and every patch's centre."""
    levels, centres = [], []
    for w, h in level_sizes(width, height):
        xs, ys = (
            (np.arange(patches_along(n)) * 3 + PATCH_SPAN // 2) * full / n
            for n, full in ((w, width), (h, height))
        )
        levels.append((len(xs), len(ys)))
        centres.append(np.stack(np.meshgrid(xs, ys), -1).reshape(-1, 2))
    return np.array(levels, np.int32), np.concatenate(centres, dtype=np.float32)


def pointwise(r: Request, z: Array, gaussians: Array, priors: Array) -> Array:
    vectors = aligned(len(z), 2 * z.shape[1])
    r.call("pointwise", vectors, z, gaussians, len(z), priors)
    return vectors


def by_block(weights: Array, dims: int) -> Array:
    ordered = aligned(*weights.shape)
    ordered.flat = weights.reshape(len(weights), -1, 2 * dims).swapaxes(0, 1)  # type: ignore[assignment,unused-ignore]
    return ordered


def score(
    r: Request,
    boxes: Array,
    vectors: Array,
    gaussians: Array,
    grid: tuple[Array, Array],
    weights: Array,
    signed_sqrt: bool,
) -> tuple[Array, Array]:
    spans = [
        np.linspace(
            boxes[:, i].astype(float),
            boxes[:, i + 2].astype(float),
            GRID + 1,
            axis=1,
        )
        for i in (0, 1)
    ]
    edges = np.ascontiguousarray(np.hstack(spans), np.float32)
    scores, work = (
        np.empty((len(boxes), len(weights)), np.float32),
        np.zeros(2, np.int64),
    )
    levels, centres = grid
    r.call(
        "score",
        scores,
        work,
        edges,
        len(boxes),
        vectors,
        gaussians,
        centres,
        levels,
        len(levels),
        weights,
        len(weights),
        int(signed_sqrt),
    )
    return scores, work


def direct_score(r: Request) -> Job:
    a = r.arrays
    dims, gaussians = a["z"].shape[1], a["gaussians"][0].astype(np.int32)
    vectors, weights = (
        pointwise(r, a["z"], gaussians, a["priors"]),
        by_block(a["weights"], dims),
    )
    grid = patch_grid(*map(int, a["size"][0]))

    def compute() -> Array:
        scores, (additions, blocks) = score(
            r,
            a["boxes"],
            vectors,
            gaussians,
            grid,
            weights,
            bool(a["signed_sqrt"][0, 0]),
        )
        job.work = float(additions * 3 * dims + blocks * 4 * dims * (len(weights) + 1))
        return scores

    job = Job(compute)
    return job


def pipeline(r: Request) -> Job:
    """Photo file to each class's best margin, with the request's boxes and grey image if it has them."""
    a = r.arrays
    dims = len(a["basis"])
    quantise, weights, scales = (
        quantiser(a),
        by_block(a["weights"], dims),
        1 / np.sqrt(a["variances"]),
    )

    def compute() -> Array:
        image = read_photo(r.path, a["size"])
        boxes = a["boxes"] if "boxes" in a else propose(image)
        grey = (
            a["grey"] * GREY_LEVELS
            if "grey" in a
            else cv2.cvtColor(image.astype(np.float32), cv2.COLOR_BGR2GRAY)
        )
        z, gaussians = in_tiles(quantise, dense_sift(r, grey), dims)
        z -= a["means"][gaussians]
        z *= scales[gaussians]
        grid = patch_grid(grey.shape[1], grey.shape[0])
        scores, (additions, blocks) = score(
            r,
            boxes,
            pointwise(r, z, gaussians, a["priors"]),
            gaussians,
            grid,
            weights,
            False,
        )
        job.work = float(additions * 3 * dims + blocks * 4 * dims * (len(weights) + 1))
        kept = np.zeros((len(weights), MAX_DETECTIONS), np.int32)
        for column, winners in zip(scores.T, kept, strict=True):
            ranked = np.argsort(-column).astype(np.int32)
            r.call(
                "suppress",
                winners,
                MAX_DETECTIONS,
                boxes,
                ranked,
                len(ranked),
                ctypes.c_float(SUPPRESSION),
            )
        return scores[kept[:, 0], np.arange(len(weights))]

    job = Job(compute)
    return job
