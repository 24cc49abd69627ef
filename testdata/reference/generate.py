"""Regenerate the reference files beside this script.

The inputs are generated; the outputs come from VLFeat, scikit-learn and
scikit-image. Needs those three, NumPy, SciPy and safetensors:

    python testdata/reference/generate.py
"""

import ctypes
import ctypes.util
import warnings
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file
from scipy.ndimage import gaussian_filter
from skimage import feature
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

Array = NDArray[Any]

HERE = Path(__file__).parent
STEP = BIN_SIZE = 3
VL_TYPE_DOUBLE = 2
VL_FISHER_IMPROVED = 3
VL_FISHER_FAST = 4

fisher_vector: Callable[..., Array] = feature.fisher_vector
vlfeat = ctypes.CDLL(ctypes.util.find_library("vl") or "libvl.so")


class DsiftFilter(ctypes.Structure):
    """The start of VlDsiftFilter, whose accessors are inline and so not exported."""

    _fields_ = (
        ("size_steps_bounds_geometry", ctypes.c_int * 13),
        ("flat_window", ctypes.c_int),
        ("window_size", ctypes.c_double),
        ("count", ctypes.c_int),
        ("dims", ctypes.c_int),
        ("frames", ctypes.POINTER(ctypes.c_double)),
        ("descriptors", ctypes.POINTER(ctypes.c_float)),
    )


def pointer(array: Array) -> ctypes.c_void_p:
    assert array.flags.c_contiguous
    return ctypes.c_void_p(array.ctypes.data)


def picture(height: int, width: int, seed: int) -> Array:
    """Noise at two scales under a few sharp discs."""
    rng = np.random.default_rng(seed)
    image = np.zeros((height, width))
    for sigma in (1, 4):
        image += sigma * gaussian_filter(rng.normal(size=image.shape), sigma)
    y, x = np.mgrid[:height, :width]
    for _ in range(6):
        distance = np.hypot(y - rng.uniform(0, height), x - rng.uniform(0, width))
        image += rng.uniform(-2, 2) * (distance < rng.uniform(4, 12))
    return np.asarray(np.round(255 * (image - image.min()) / np.ptp(image)), np.uint8)


def dense_sift(image: Array, *, flat: bool) -> tuple[Array, Array]:
    """Return the descriptors and their (x, y) centres."""
    vlfeat.vl_dsift_new_basic.restype = ctypes.POINTER(DsiftFilter)
    handle = vlfeat.vl_dsift_new_basic(image.shape[1], image.shape[0], STEP, BIN_SIZE)
    state = handle.contents
    state.flat_window = int(flat)
    pixels = image.astype(np.float32) / np.float32(255)
    vlfeat.vl_dsift_process(handle, pointer(pixels))
    shape = (state.count, state.dims)
    descriptors = np.ctypeslib.as_array(state.descriptors, shape).copy()
    frames = np.ctypeslib.as_array(state.frames, (state.count, 4))
    centres = frames[:, :2].astype(np.float32)
    vlfeat.vl_dsift_delete(handle)
    return descriptors, centres


def vlfeat_fisher(x: Array, gmm: GaussianMixture, flags: int) -> Array:
    components, dims = gmm.means_.shape
    vector = np.zeros(2 * components * dims)
    vlfeat.vl_fisher_encode(
        pointer(vector),
        VL_TYPE_DOUBLE,
        pointer(gmm.means_),
        ctypes.c_uint64(dims),
        ctypes.c_uint64(components),
        pointer(gmm.covariances_),
        pointer(gmm.weights_),
        pointer(x),
        ctypes.c_uint64(len(x)),
        flags,
    )
    return vector


def sift_tensors() -> dict[str, Array]:
    image = picture(31, 44, seed=1)
    flat, centres = dense_sift(image, flat=True)
    gaussian, _ = dense_sift(image, flat=False)
    return {"image": image, "flat": flat, "gaussian": gaussian, "centres": centres}


def fisher_tensors() -> dict[str, Array]:
    training = dense_sift(picture(120, 150, seed=2), flat=True)[0].astype(np.float64)
    descriptors = dense_sift(picture(64, 82, seed=3), flat=True)[0][::3]
    pca = PCA(13, svd_solver="full").fit(descriptors.astype(np.float64))
    projected = np.ascontiguousarray(pca.transform(descriptors.astype(np.float64)))
    # Fitted on other descriptors, so that these have a gradient far from zero.
    gmm = GaussianMixture(5, covariance_type="diag", random_state=0)
    gmm.fit(pca.transform(training))
    stepped = GaussianMixture(
        5,
        covariance_type="diag",
        max_iter=1,
        weights_init=gmm.weights_,
        means_init=gmm.means_,
        precisions_init=gmm.precisions_,
    ).fit(projected)
    return {
        "descriptors": descriptors,
        "pca_mean": pca.mean_,
        "pca_components": pca.components_,
        "projected": projected,
        "weights": gmm.weights_,
        "means": gmm.means_,
        "variances": gmm.covariances_,
        "posteriors": gmm.predict_proba(projected),
        "log_likelihood": gmm.score_samples(projected),
        "em_weights": stepped.weights_,
        "em_means": stepped.means_,
        "em_variances": stepped.covariances_,
        "skimage_plain": fisher_vector(projected, gmm),
        "skimage_improved": fisher_vector(projected, gmm, improved=True),
        "vlfeat_plain": vlfeat_fisher(projected, gmm, 0),
        "vlfeat_improved": vlfeat_fisher(projected, gmm, VL_FISHER_IMPROVED),
        "vlfeat_hard": vlfeat_fisher(projected, gmm, VL_FISHER_FAST),
    }


def raw_fisher_tensors() -> dict[str, Array]:
    """SIFT as whole numbers in 0..255 with no PCA, where x² − μ² cancels badly."""

    def raw(image: Array) -> Array:
        descriptors = dense_sift(image, flat=True)[0]
        return np.asarray(np.minimum(512 * descriptors, 255), np.uint8)

    gmm = GaussianMixture(3, covariance_type="diag", random_state=0)
    gmm.fit(raw(picture(120, 150, seed=2)).astype(np.float64))
    descriptors = raw(picture(64, 82, seed=3))[::3]
    x = descriptors.astype(np.float64)
    return {
        "descriptors": descriptors,
        "weights": gmm.weights_,
        "means": gmm.means_,
        "variances": gmm.covariances_,
        "skimage_plain": fisher_vector(x, gmm),
        "skimage_improved": fisher_vector(x, gmm, improved=True),
    }


def save(name: str, tensors: dict[str, Array]) -> None:
    vlfeat.vl_get_version_string.restype = ctypes.c_char_p
    versions = (
        f"VLFeat {vlfeat.vl_get_version_string().decode()}, "
        f"scikit-learn {version('scikit-learn')}, scikit-image {version('scikit-image')}"
    )
    contiguous = {key: np.ascontiguousarray(value) for key, value in tensors.items()}
    save_file(contiguous, HERE / f"{name}.safetensors", {"computed_by": versions})


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)  # of the single EM step
    save("dense_sift", sift_tensors())
    save("fisher", fisher_tensors())
    save("fisher_raw", raw_fisher_tensors())
