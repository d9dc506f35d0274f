#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""A peer of bench.py, at its best with TF32 off. It compiles some rows, and says "ready".

Then for each row named on its input, it saves the outputs and prints the median in nanoseconds
of a call, from its start to the end of the device's work.
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

SECONDS = 0.15
REPEATS = 3
WARM_UP_RUNS = 3

# A call, and what gives its outputs as arrays.
Runner = tuple[Callable, Callable]


def prepare_torch(folder: Path, name: str) -> Runner:
    import torch

    import rows

    torch.set_num_threads(2)
    torch.set_grad_enabled(False)
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    if name == "copy":
        inputs = [torch.randn(rows.ELEMENTS, device="cuda")]
        module = torch.clone
    else:
        module, inputs = rows.make(name)
        inputs = [tensor.cuda() for tensor in inputs]
        module = torch.compile(module.cuda(), dynamic=False, options={"freezing": True})

    # Captured by hand, as the mode "reduce-overhead" would copy the inputs in every call.
    for _ in range(WARM_UP_RUNS):
        module(*inputs)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        outputs = module(*inputs)
    wait = torch.cuda.current_stream().synchronize

    # The graph has only the addresses of the module's weights and of the inputs.
    def call(keep=(module, inputs)) -> None:
        graph.replay()
        wait()

    outputs = outputs if isinstance(outputs, tuple) else [outputs]
    return call, lambda: [output.cpu().numpy() for output in outputs]


def prepare_jax(folder: Path, name: str) -> Runner:
    import jax

    import in_jax

    jax.config.update("jax_default_matmul_precision", "highest")
    function, weights = in_jax.load(folder / f"{name}.onnx")
    arguments = jax.device_put(weights | dict(np.load(folder / f"{name}.npz")))
    names, arrays = list(arguments), list(arguments.values())
    compiled = jax.jit(lambda *given: function(dict(zip(names, given, strict=True))))

    def call() -> list:
        outputs = compiled(*arrays)
        outputs[-1].block_until_ready()
        return outputs

    for _ in range(WARM_UP_RUNS):
        call()
    return call, lambda: [np.asarray(output) for output in call()]


def median_ns(call: Callable) -> float:
    times = []
    deadline = time.monotonic() + SECONDS
    while time.monotonic() < deadline:
        start = time.perf_counter_ns()
        call()
        times.append(time.perf_counter_ns() - start)
    return statistics.median(times)


def main() -> None:
    peers = {"torch": prepare_torch, "jax": prepare_jax}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=peers)
    parser.add_argument("folder", type=Path, help="what rows.py filled")
    parser.add_argument("rows", nargs="+")
    args = parser.parse_args()

    # The libraries print too, so the answers get a stream of their own.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    os.environ |= {"NVIDIA_TF32_OVERRIDE": "0", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    runners = {name: peers[args.peer](args.folder, name) for name in args.rows}
    print("ready", file=answers)
    for name in map(str.strip, sys.stdin):
        call, outputs = runners[name]
        best = min(median_ns(call) for _ in range(REPEATS))
        np.savez(args.folder / f"{name}.{args.peer}.npz", *outputs())
        print(best, file=answers)


if __name__ == "__main__":
    main()
