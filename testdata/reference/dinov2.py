"""Regenerate the tiny random DINOv2s beside this script, and transformers' outputs for them.

Needs PyTorch, transformers and safetensors:

    python testdata/reference/dinov2.py
"""

from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers import Dinov2Config, Dinov2ForImageClassification, Dinov2Model

HERE = Path(__file__).parent
MEAN = torch.tensor([0.485, 0.456, 0.406])
DEVIATION = torch.tensor([0.229, 0.224, 0.225])


def randomise(model: torch.nn.Module) -> None:
    """Transformers starts biases at 0 and gains at 1, which would hide a mistake in either."""
    for name, weights in model.named_parameters():
        if weights.ndim > 1 and "token" not in name and "position" not in name:
            weights.normal_(0, weights[0].numel() ** -0.5)
        elif name.endswith(("norm.weight", "norm1.weight", "norm2.weight")):
            weights.normal_(1, 0.3)
        else:
            weights.normal_(0, 0.5)


def record(name: str, trunk: Dinov2Model, rows: int, columns: int) -> None:
    """Save an image, and its tokens after the first block and at the end."""
    patch = trunk.config.patch_size
    image = torch.randint(256, (rows * patch, columns * patch, 3), dtype=torch.uint8)
    pixels = ((image / 255 - MEAN) / DEVIATION).permute(2, 0, 1)[None]
    out = trunk.float().eval()(pixels, output_hidden_states=True)
    tensors = {
        "image": image,
        "block1": out.hidden_states[1][0],
        "output": out.last_hidden_state[0],
    }
    save_file(
        {key: value.contiguous() for key, value in tensors.items()},
        HERE / f"{name}.safetensors",
    )


def main() -> None:
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    trunk = Dinov2Model(
        Dinov2Config(
            hidden_size=32,
            num_hidden_layers=3,
            num_attention_heads=2,
            mlp_ratio=2,
            image_size=70,
        )
    )
    randomise(trunk)
    trunk.save_pretrained(HERE / "tiny-dinov2")
    record("tiny-dinov2", trunk, rows=3, columns=7)

    # As a user's own may be: under a classifier's head, in bfloat16, with other patches and fewer biases.
    config = Dinov2Config(
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=1,
        patch_size=4,
        image_size=16,
        qkv_bias=False,
    )
    tuned = Dinov2ForImageClassification(config)
    randomise(tuned)
    tuned.bfloat16().save_pretrained(HERE / "tuned-dinov2")
    record("tuned-dinov2", tuned.dinov2, rows=4, columns=4)


if __name__ == "__main__":
    main()
