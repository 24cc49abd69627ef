"""The pyramid and dense SIFT in PyTorch, with every level in each operation."""

import math

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

EPSILON = 1.1920929e-7


def area_matrix(size: int, full: int) -> Tensor:
    """Resamples `full` pixels to `size` by the area that they share."""
    target, source = torch.arange(size)[:, None], torch.arange(full)[None]
    shared = torch.minimum((source + 1) * size, (target + 1) * full) - torch.maximum(
        source * size, target * full
    )
    return shared.clamp(min=0) / full


def bin_weights() -> Tensor:
    offsets = torch.arange(-2, 3)[None] - 3 * (torch.arange(4)[:, None] - 1.5)
    weights = torch.exp(-((offsets / 6) ** 2) / 2).mean(1)
    return torch.outer(weights, weights).reshape(16, 1)


class DenseSIFT:
    """Holds the tables for one image size. Building them is not timed."""

    def __init__(self, height: int, width: int) -> None:
        sizes = [
            (math.floor(height / 1.2**i + 0.5), math.floor(width / 1.2**i + 0.5))
            for i in range(15)
        ]
        sizes = [size for size in sizes if min(size) >= 10]
        # Levels are padded to the first one's size, so that two batched products make them all.
        self.down = torch.zeros(len(sizes), height, height)
        self.across = torch.zeros(len(sizes), width, width)
        ends, spans, tents, patches, centres = [], [], [], [], []
        pixels = bins = 0
        for level, (h, w) in enumerate(sizes):
            self.down[level, :h] = area_matrix(h, height)
            self.across[level, :, :w] = area_matrix(w, width).T
            y, x = (
                grid.flatten()
                for grid in torch.meshgrid(
                    torch.arange(h), torch.arange(w), indexing="ij"
                )
            )
            left, right = (x - 1).clamp(min=0), (x + 1).clamp(max=w - 1)
            above, below = (y - 1).clamp(min=0), (y + 1).clamp(max=h - 1)
            neighbours = [
                y * width + right,
                below * width + x,
                y * width + left,
                above * width + x,
            ]
            ends.append(level * height * width + torch.stack(neighbours))
            spans.append(1 / torch.stack([right - left, below - above]))

            rows, columns = (h - 10) // 3 + 1, (w - 10) // 3 + 1
            ys = (3 * torch.arange(rows + 3)[:, None] + torch.arange(-2, 3)).clamp(
                0, h - 1
            )
            xs = (3 * torch.arange(columns + 3)[:, None] + torch.arange(-2, 3)).clamp(
                0, w - 1
            )
            tents.append(
                pixels
                + (ys[:, None, :, None] * w + xs[None, :, None, :]).reshape(-1, 25)
            )
            own = bins + torch.arange((rows + 3) * (columns + 3)).view(
                rows + 3, columns + 3
            )
            patches.append(own.unfold(0, 4, 1).unfold(1, 4, 1).reshape(-1, 16))
            cy = (3 * torch.arange(rows).double() + 5) * height / h
            cx = (3 * torch.arange(columns).double() + 5) * width / w
            centres.append(torch.cartesian_prod(cy, cx).flip(1).float())
            pixels, bins = pixels + h * w, bins + own.numel()
        self.ends, self.spans = torch.cat(ends, 1), torch.cat(spans, 1)
        self.tents, self.patches, self.centres = (
            torch.cat(tents),
            torch.cat(patches),
            torch.cat(centres),
        )
        tent = 1 - torch.arange(-2, 3).abs() / 3
        self.tent = torch.outer(tent, tent).flatten().repeat(bins, 1)
        self.weights = bin_weights()
        self.orientations = torch.arange(8.0)

    def __call__(self, image: Tensor) -> Tensor:
        ends = (self.down @ image @ self.across).flatten()[self.ends]
        gx, gy = (ends[:2] - ends[2:]) * self.spans
        up, across = gy.abs() + EPSILON, gx.abs()
        r = (across - up) / (across + up)
        angle = 1 + (0.1821 * r * r - 0.9675) * r * (4 / math.pi)
        angle = torch.where(gx < 0, 4 - angle, angle)
        angle = torch.where(gy < 0, 8 - angle, angle)
        nearness = (
            (angle[:, None] - self.orientations).abs_().sub_(4).abs_() - 3
        ).clamp_(min=0)
        oriented = nearness.mul_(torch.hypot(gx, gy)[:, None])
        bins = embedding_bag(
            self.tents, oriented, mode="sum", per_sample_weights=self.tent
        )
        raw = (bins[self.patches] * self.weights).flatten(1)
        length = raw.norm(dim=1, keepdim=True)
        return normalize(
            (raw * ((length >= 1e-4) / (length + EPSILON))).clamp_(max=0.2)
        )
