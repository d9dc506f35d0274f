#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Time the vitro on the PATH beside ONNX Runtime, on each model, plain and with --stats.

Each side runs in its own process, in turn. The peer gets the best of its medians, and Vitro the
middle one. For statistics, the peer exposes every float tensor and NumPy summarises it.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from check import MODELS, TOLERANCE, make_image, make_text

PROCESSES = 3
IMAGE_SIZE = 224
OURS = ["vitro", "bench", "--json"]
PEER = [sys.executable, str(Path(__file__).with_name("peer.py"))]

# These hold NumPy to an old kernel where they are set.
PEER_HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


@dataclass
class Row:
    name: str
    arguments: list[str]
    scratch: Path

    def time(self, side: list[str], output: str, seconds: float) -> float:
        """The median, in milliseconds."""
        command = [*side, *self.arguments, f"--output={self.scratch / output}", f"--time={seconds}"]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
        return float(json.loads(printed)["median_ns"]) / 1e6

    def check_outputs(self) -> None:
        """A wrong answer is not worth timing."""
        self.time(OURS, "ours.npz", 1e-9)
        self.time(PEER, "peer.npz", 1e-9)
        with np.load(self.scratch / "ours.npz") as ours, np.load(self.scratch / "peer.npz") as peer:
            for name, expected in peer.items():
                error = np.linalg.norm(ours[name] - expected) / np.linalg.norm(expected)
                if ours[name].shape != expected.shape or not error <= TOLERANCE:
                    sys.exit(f"{self.name}: '{name}' differs from the peer's by {error:.1e}")

    def measure(self, seconds: float) -> tuple[float, float]:
        self.check_outputs()
        ours, peer = [], []
        for _ in range(PROCESSES):
            ours.append(self.time(OURS, "ours.npz", seconds))
            peer.append(self.time(PEER, "peer.npz", seconds))
        return statistics.median(ours), min(peer)


def bench_model(model: str, args: argparse.Namespace, scratch: Path) -> None:
    inputs = scratch / "inputs.npz"
    if MODELS[model][0] is make_text:
        np.savez(inputs, allow_pickle=False, **make_text(args.batch, args.tokens))
    else:
        np.savez(inputs, allow_pickle=False, **make_image(args.batch, IMAGE_SIZE, IMAGE_SIZE))
    common = [f"{args.models / model}.onnx", f"--input={inputs}", f"--threads={args.threads}"]

    plain = None
    for probes in [], ["--stats"]:
        row = Row(" ".join([model, *probes]), common + probes, scratch)
        if not re.search(args.rows, row.name):
            continue
        ours, peer = row.measure(args.time)
        slowdown = f"{ours / plain:14.2f}x" if plain else ""
        print(f"{row.name:20}{ours:10.2f}{peer:10.2f}{peer / ours:12.2f}x{slowdown}", flush=True)
        plain = ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="the folder that fetch.py filled")
    parser.add_argument("rows", nargs="?", default="", help="a regular expression that picks rows")
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--tokens", type=int, default=128)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--time", type=float, default=1.0, help="seconds for each process")
    args = parser.parse_args()

    if not any(re.search(args.rows, m + suffix) for m in MODELS for suffix in ("", " --stats")):
        parser.error(f"no row matches '{args.rows}'; the models are {', '.join(MODELS)}")
    for variable in PEER_HANDICAPS:
        os.environ.pop(variable, None)

    print(f"batch {args.batch}, {args.tokens} tokens, {args.threads} threads")
    print(f"{'':20}{'Vitro, ms':>10}{'ORT, ms':>10}{'ORT / Vitro':>13}{'stats / plain':>15}")
    with tempfile.TemporaryDirectory() as scratch:
        for model in MODELS:
            bench_model(model, args, Path(scratch))


if __name__ == "__main__":
    main()
