#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""The programs that are timed on a GPU, as PyTorch modules with seeded random weights.

As a command, it writes ROW.onnx, and its inputs as ROW.npz, for each row that lacks them.
"""

import argparse
import multiprocessing
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

# 256 MiB of f32, several times any GPU's L2 cache.
ELEMENTS = 1 << 26
WIDTH = 1024
TALL = (ELEMENTS // WIDTH, WIDTH)

Program = tuple[nn.Module, tuple[Tensor, ...]]


class Function(nn.Module):
    def __init__(self, function: Callable):
        super().__init__()
        self.function = function

    def forward(self, *inputs: Tensor) -> Tensor | tuple[Tensor, ...]:
        return self.function(*inputs)


def kernel(function: Callable, *shapes: tuple[int, ...]) -> Program:
    module = function if isinstance(function, nn.Module) else Function(function)
    return module, tuple(torch.randn(shape) for shape in shapes)


def layer_norm() -> Program:
    norm = nn.LayerNorm(WIDTH)
    nn.init.normal_(norm.weight)
    nn.init.normal_(norm.bias)
    return kernel(norm, TALL)


def sgd_step(x: Tensor, labels: Tensor, *weights: Tensor) -> tuple[Tensor, ...]:
    """The gradient is spelled out, so that every side runs the same arithmetic."""
    w1, b1, w2, b2 = weights
    hidden = torch.relu(x @ w1 + b1)
    error = (torch.softmax(hidden @ w2 + b2, 1) - labels) / 128
    back = torch.where(hidden > 0, error @ w2.T, 0.0)
    gradients = x.T @ back, back.sum(0), hidden.T @ error, error.sum(0)
    return tuple(w - 0.1 * gradient for w, gradient in zip(weights, gradients, strict=True))


def mlp_step() -> Program:
    weights = (0.05 * torch.randn(shape) for shape in [(784, 256), (256,), (256, 10), (10,)])
    labels = functional.one_hot(torch.randint(10, (128,)), 10).float()
    return Function(sgd_step), (torch.randn(128, 784), labels, *weights)


def classifier(name: str) -> Program:
    import torchvision

    model = torchvision.models.get_model(name)

    # With the initial statistics the signal dies out, and any runtime would agree on the zeros.
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = None
            nn.init.uniform_(module.weight, 0.5, 1.5)
            nn.init.normal_(module.bias, 1, 0.5)
    with torch.no_grad():
        model.train()(torch.randn(2, 3, 224, 224))
    return model, (torch.randn(1, 3, 224, 224),)


class EncoderLayer(nn.Module):
    def __init__(self, width: int, heads: int):
        super().__init__()
        self.heads, self.depth = heads, width // heads
        self.query, self.key, self.value, self.mix = (nn.Linear(width, width) for _ in range(4))
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        q, k, v = (
            part(x).reshape(1, -1, self.heads, self.depth).transpose(1, 2)
            for part in (self.query, self.key, self.value)
        )
        if torch.onnx.is_in_onnx_export():
            mixed = torch.softmax(q @ k.transpose(2, 3) / self.depth**0.5 + mask, -1) @ v
        else:
            mixed = functional.scaled_dot_product_attention(q, k, v, mask)
        mixed = mixed.transpose(1, 2).reshape(1, -1, self.heads * self.depth)
        x = self.norms[0](x + self.mix(mixed))
        return self.norms[1](x + self.down(functional.gelu(self.up(x))))


class MiniLM(nn.Module):
    """BERT, at the sizes of MiniLM-L6."""

    def __init__(self, width: int = 384):
        super().__init__()
        self.tables = nn.ModuleList(nn.Embedding(count, width) for count in (30522, 512, 2))
        self.norm = nn.LayerNorm(width)
        self.layers = nn.ModuleList(EncoderLayer(width, 12) for _ in range(6))

    def forward(self, words: Tensor, places: Tensor, segments: Tensor, mask: Tensor) -> Tensor:
        x = self.norm(self.tables[0](words) + self.tables[1](places) + self.tables[2](segments))
        mask = (mask.reshape(1, 1, 1, -1) - 1) * 1e30
        for layer in self.layers:
            x = layer(x, mask)
        return x


def minilm() -> Program:
    places = torch.arange(128)[None]
    return MiniLM(), (torch.randint(30522, (1, 128)), places, places // 64, torch.ones(1, 128))


@dataclass
class Row:
    kind: str  # memory, product, step or model
    make: Callable[[], Program]


def product(rows: int, depth: int, columns: int) -> Row:
    return Row("product", partial(kernel, torch.matmul, (rows, depth), (depth, columns)))


def streaming(function: Callable, shape: tuple[int, ...]) -> Row:
    return Row("memory", partial(kernel, function, shape))


ROWS = {
    "gelu": streaming(partial(functional.gelu, approximate="tanh"), (ELEMENTS,)),
    "mean": streaming(lambda x: (x * x + x * x).mean(), (ELEMENTS,)),
    "softmax": streaming(lambda x: torch.softmax(x, 1), TALL),
    "layernorm": Row("memory", layer_norm),
    "columnsum": streaming(lambda x: x.sum(0), TALL),
    "transpose": streaming(lambda x: x.T.contiguous(), (8192, 8192)),
    "matmul128x384x1536": product(128, 384, 1536),
    "matmul1024": product(1024, 1024, 1024),
    "matmul4096": product(4096, 4096, 4096),
    "mlpstep": Row("step", mlp_step),
    "resnet18": Row("model", partial(classifier, "resnet18")),
    "resnet50": Row("model", partial(classifier, "resnet50")),
    "mobilenetv2": Row("model", partial(classifier, "mobilenet_v2")),
    "minilm": Row("model", minilm),
}


def make(name: str) -> Program:
    torch.manual_seed(0)
    module, inputs = ROWS[name].make()
    return module.eval().requires_grad_(False), inputs


def export(folder: Path, name: str) -> None:
    torch.set_num_threads(2)
    warnings.simplefilter("ignore")
    module, inputs = make(name)
    arrays = {f"x{i}": tensor.numpy() for i, tensor in enumerate(inputs)}
    np.savez(folder / f"{name}.npz", **arrays)
    path = folder / f"{name}.onnx"
    torch.onnx.export(module, inputs, path, dynamo=False, opset_version=17, input_names=[*arrays])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("rows", nargs="?", default="", help="a regular expression that picks rows")
    args = parser.parse_args()

    names = [name for name in ROWS if re.search(args.rows, name)]
    if not names:
        parser.error(f"no row matches '{args.rows}'; there are {', '.join(ROWS)}")
    missing = [name for name in names if not (args.folder / f"{name}.onnx").exists()]
    with multiprocessing.get_context("fork").Pool() as pool:
        pool.map(partial(export, args.folder), missing, chunksize=1)


if __name__ == "__main__":
    main()
