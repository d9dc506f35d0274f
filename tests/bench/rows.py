# SPDX-License-Identifier: Apache-2.0
"""The kernel rows. kernels.c and kernel_peers.py have each body under the same name."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

JAX, ORT, TORCH, COMPILE = PEERS = "JAX", "ORT", "PyTorch", "compile"
LIBRARIES = JAX, ORT, TORCH  # torch.compile would only call PyTorch's matmul
BATCH, PIXELS, HIDDEN, CLASSES = 128, 784, 256, 10


@dataclass(frozen=True)
class Row:
    name: str
    body: str
    shapes: tuple[tuple[int, ...], ...]
    peers: tuple[str, ...] = PEERS
    flops: int = 0
    steps: int = 0  # of a loop, whose last input this is
    target: float = 2

    @property
    def prints(self) -> bool:
        """Such a row is timed for one step, and has no limit."""
        return self.body.startswith("print")

    def tolerance(self, peer: str) -> float:
        """ORT's own sum of millions of terms is out by 1e-3. The other peers hold that row."""
        return 1e-2 if peer == ORT and self.shapes == ((16_000_000,),) else 1e-4

    def file(self, folder: Path, suffix: str) -> Path:
        return folder / f"{ROWS.index(self)}-{suffix}"

    def make_inputs(self) -> list[Any]:
        random = np.random.default_rng(0)
        inputs: list[Any] = [np.asarray(random.standard_normal(s), np.float32) for s in self.shapes]
        if self.body == "mlp_step":
            # Small weights and no biases, so that a wrong gradient shows in the results.
            scales = PIXELS**-0.5, 0, HIDDEN**-0.5, 0
            inputs[:4] = [x * np.float32(s) for x, s in zip(inputs, scales, strict=False)]
            inputs[5] = np.eye(CLASSES, dtype=np.float32)[inputs[5].argmax(axis=1)]
        return [*inputs, np.asarray(self.steps, np.int32)] if self.steps else inputs


def load(path: Path) -> list[Any]:
    with np.load(path) as arrays:
        return list(arrays.values())


def square_matmul(size: int) -> Row:
    return Row(f"matmul {size}", "matmul", ((size, size),) * 2, LIBRARIES, 2 * size**3)


MLP = Row(
    "MLP step",
    "mlp_step",
    ((PIXELS, HIDDEN), (HIDDEN,), (HIDDEN, CLASSES), (CLASSES,), (BATCH, PIXELS), (BATCH, CLASSES)),
    (JAX, TORCH, COMPILE),
    2 * BATCH * HIDDEN * (2 * PIXELS + 3 * CLASSES),
)

ROWS = [
    Row("x + 1, per call", "add_one", ((),), LIBRARIES),
    Row("mean(x*x + x*x) 1e3", "mean_squares", ((1_000,),)),
    Row("mean(x*x + x*x) 1e6", "mean_squares", ((1_000_000,),)),
    Row("mean(x*x + x*x) 1.6e7", "mean_squares", ((16_000_000,),)),
    Row("tanh GELU 1e6", "gelu", ((1_000_000,),)),
    Row("softmax 4096x1024", "softmax", ((4096, 1024),)),
    Row("layer norm 4096x1024", "layer_norm", ((4096, 1024), (1024,), (1024,))),
    Row("column sum 4096x1024", "column_sum", ((4096, 1024),)),
    Row("transpose 2048x2048", "transpose", ((2048, 2048),)),
    *map(square_matmul, (64, 256, 1024)),
    Row("matmul 128x384x1536", "dense", ((128, 384), (384, 1536)), LIBRARIES, 2 * 128 * 384 * 1536),
    Row("while, 1e6 steps", "decay", ((),), (JAX,), steps=1_000_000),
    MLP,
    Row("print, a step", "print_always", ((),), (JAX,), steps=5_000, target=100),
    Row("print never, a step", "print_never", ((),), (JAX,), steps=100_000, target=10),
]
