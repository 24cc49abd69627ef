"""Time DINOv2's trunk in ONNX Runtime on one thread, as main.go does ours.

Needs PyTorch, transformers, onnx, onnxruntime and Pillow:

    python bench/network/peer.py PHOTO...
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray
from onnxruntime.quantization import QuantType, quantize_dynamic
from PIL import Image
from transformers import Dinov2Model

Floats = NDArray[np.float32]


def pixels(path: str) -> Floats:
    photo = Image.open(path).convert("RGB").resize((448, 336), Image.Resampling.BOX)
    levels = np.asarray(photo) / 255
    standard = (levels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return np.ascontiguousarray(standard.transpose(2, 0, 1)[None], dtype=np.float32)


def run(model: Path, photos: list[Floats], repeats: int) -> tuple[Floats, float]:
    """Return all the photos' tokens at unit length, and the median milliseconds of one photo."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        model, options, providers=["CPUExecutionProvider"]
    )
    times, tokens = [], []
    for photo in photos:
        for _ in range(repeats):
            start = time.perf_counter()
            output = session.run(None, {"pixels": photo})[0][0]
            times.append(1000 * (time.perf_counter() - start))
        tokens.append(output / np.linalg.norm(output, axis=1, keepdims=True))
    return np.concatenate(tokens), statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="+")
    parser.add_argument("--network", default="facebook/dinov2-small")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    photos = [pixels(path) for path in arguments.photos]
    with tempfile.TemporaryDirectory() as folder:
        exact, rounded = Path(folder, "float32.onnx"), Path(folder, "int8.onnx")
        trunk = Dinov2Model.from_pretrained(arguments.network).eval()
        torch.onnx.export(
            trunk,
            (torch.from_numpy(photos[0]),),
            exact,
            input_names=["pixels"],
            dynamo=False,
        )
        quantize_dynamic(
            exact, rounded, ["MatMul"], per_channel=True, weight_type=QuantType.QInt8
        )
        wanted, exact_time = run(exact, photos, arguments.repeats)
        got, rounded_time = run(rounded, photos, arguments.repeats)
    cosines = (wanted * got).sum(axis=1)
    print(f"ONNX Runtime {onnxruntime.__version__}")
    print(
        f"float32: {exact_time:.1f} ms a photo\n8 bits: {rounded_time:.1f} ms a photo"
    )
    print(f"cosine: mean {cosines.mean():.4f}, least {cosines.min():.3f}, over all")


if __name__ == "__main__":
    main()
