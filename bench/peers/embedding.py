"""The embedder's stages, from scikit-image, scikit-learn, VLFeat and OpenCV."""

import warnings
from typing import Any

import cv2
import numpy as np
import skimage.feature
from job import Array, Job, Request
from sklearn.mixture import GaussianMixture

feature: Any = skimage.feature  # its functions have no annotations


def mixture(a: dict[str, Array]) -> GaussianMixture:
    gmm = GaussianMixture(len(a["means"]), covariance_type="diag", reg_covar=1e-6)
    gmm.weights_, gmm.means_, gmm.covariances_ = (
        a["priors"][0],
        a["means"],
        a["variances"],
    )
    gmm.precisions_cholesky_ = 1 / np.sqrt(a["variances"])
    return gmm


def skimage_fisher(r: Request) -> Job:
    gmm = mixture(r.arrays)
    return Job(
        lambda: feature.fisher_vector(r.arrays["points"], gmm, improved=True),
        lambda v: np.asarray(v[gmm.n_components :]),
    )


def vlfeat_fisher(r: Request) -> Job:
    a = r.arrays
    vector = np.empty((2, a["means"].size), np.float32)
    return Job(
        lambda: r.call(
            "fisher",
            vector,
            a["points"],
            *a["points"].shape,
            a["priors"],
            a["means"],
            a["variances"],
            len(a["means"]),
        ),
        lambda _: np.concatenate([vector[0], -vector[1]]),  # scikit-image's sign
    )


def sklearn_em(r: Request) -> Job:
    def compute() -> Array:
        # fit would add its checks and a second E step.
        gmm, points = mixture(r.arrays), r.arrays["points"]
        with warnings.catch_warnings(action="ignore"):
            gmm._m_step(points, gmm._e_step(points)[1])
        return np.concatenate([gmm.means_, np.sqrt(gmm.covariances_)])

    return Job(compute)


def skimage_keypoints(r: Request) -> Job:
    def compute() -> Array:
        sift = feature.SIFT()
        sift.detect_and_extract(r.arrays["grey"])
        return np.asarray(sift.positions[:, ::-1])

    return Job(compute)


def opencv_keypoints(r: Request) -> Job:
    grey, sift = np.rint(r.arrays["grey"] * 255).astype(np.uint8), cv2.SIFT.create()
    return Job(
        lambda: sift.detectAndCompute(grey, None)[0],
        lambda found: np.array([k.pt for k in found]).reshape(-1, 2),
    )
