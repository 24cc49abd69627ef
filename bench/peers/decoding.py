"""A camera-sized JPEG, and OpenCV's decoding of it."""

from pathlib import Path

import cv2
import numpy as np
from job import Array, Job, Request

TILE_WIDTH, TILE_HEIGHT, TILES = 336, 252, 12
QUALITY = 90


def write_mosaic(r: Request) -> Job:
    """Reads a list of photos, and writes 4032 × 3024 pixels as dense in detail as theirs beside it."""

    def compute() -> Array:
        listing = Path(r.path)
        paths = listing.read_text().splitlines()
        tiles = [
            cv2.resize(
                np.asarray(cv2.imread(paths[i % len(paths)])),
                (TILE_WIDTH, TILE_HEIGHT),
                interpolation=cv2.INTER_AREA,
            )
            for i in range(TILES * TILES)
        ]
        whole = np.vstack(
            [np.hstack(tiles[i : i + TILES]) for i in range(0, len(tiles), TILES)]
        )
        for name, progressive in [("baseline", 0), ("progressive", 1)]:
            cv2.imwrite(
                str(listing.with_name(f"{name}.jpg")),
                whole,
                [
                    cv2.IMWRITE_JPEG_QUALITY,
                    QUALITY,
                    cv2.IMWRITE_JPEG_PROGRESSIVE,
                    progressive,
                ],
            )
        return np.zeros(1)

    return Job(compute)


def opencv_eighth(r: Request) -> Job:
    return Job(
        lambda: cv2.imread(r.path, cv2.IMREAD_REDUCED_COLOR_8),
        lambda image: np.asarray(image[..., ::-1]).reshape(-1, 3),
    )
