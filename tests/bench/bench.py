#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Time Vitro beside its peers: kernels, prints and start-up, then models plain and with --stats.

Each side runs in its own process, in turn. A ratio is the best peer's time over Vitro's. For
statistics, the peer exposes every float tensor and NumPy summarises it.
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

import check
import kernels
from check import MODELS, TOLERANCE, make_image, make_text
from timing import PROCESSES

IMAGE_SIZE = 224
OURS = ["vitro", "bench", "--json"]
PEER = [sys.executable, str(Path(__file__).with_name("peer.py"))]
FETCH = [sys.executable, str(Path(check.__file__).with_name("fetch.py"))]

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


def bench_models(args: argparse.Namespace, scratch: Path) -> None:
    subprocess.run([*FETCH, args.models], check=True)
    print(f"batch {args.batch}, {args.tokens} tokens")
    print(f"{'':20}{'Vitro, ms':>10}{'ORT, ms':>10}{'ORT / Vitro':>13}{'stats / plain':>15}")
    for model in MODELS:
        bench_model(model, args, scratch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder of this one's compiled programs")
    parser.add_argument("models", type=Path, help="the folder that fetch.py fills")
    parser.add_argument("rows", nargs="?", default="", help="a regular expression that picks rows")
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--tokens", type=int, default=128)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument(
        "--time", type=float, default=1.0, help="seconds for a model, twice a kernel's"
    )
    args = parser.parse_args()

    model_rows = [model + suffix for model in MODELS for suffix in ("", " --stats")]
    names = [name for name in kernels.NAMES + model_rows if re.search(args.rows, name)]
    cores = sorted(os.sched_getaffinity(0))
    if not names:
        parser.error(f"no row matches '{args.rows}': {'; '.join([*kernels.NAMES, *MODELS])}")
    if not 0 < args.threads <= len(cores) or args.time <= 0:
        parser.error(f"--threads is from 1 to {len(cores)}, and --time is above 0")
    for variable in PEER_HANDICAPS:
        os.environ.pop(variable, None)

    # JAX has no setting for its threads, so every side takes their number from this.
    os.sched_setaffinity(0, cores[: args.threads])
    print(f"{args.threads} threads", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        kernels.Bench(args.programs.resolve(), Path(scratch), args.time / 2).run(names)
        if set(names) & set(model_rows):
            bench_models(args, Path(scratch))


if __name__ == "__main__":
    main()
