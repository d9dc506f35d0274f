#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Time one peer on kernel rows, each once its result has been found to agree with Vitro's.

A process imports only the peer that it times.
"""

import argparse
import contextlib
import json
import os
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rows import COMPILE, JAX, ORT, PEERS, ROWS, TORCH, Row, load
from timing import median_ns

THREADS = len(os.sched_getaffinity(0))
EPSILON = 1e-5
RATE = 0.1

# One call, and its outputs.
Prepared = tuple[Callable[[], object], Sequence[Any]]


def jax_bodies(weights: Any) -> dict[str, Any]:
    import jax

    def loop(step: Any) -> Any:
        return lambda x, steps: jax.lax.fori_loop(0, steps, lambda _, x: step(x), x)

    def print_always(x: Any) -> Any:
        jax.debug.print("{}", x)
        return x + 0.37

    def print_never(x: Any) -> Any:
        jax.lax.cond(x < -100, lambda: jax.debug.print("{}", x), lambda: None)
        return x + 0.37

    def loss(p: Any, x: Any, labels: Any) -> Any:
        logits = jax.nn.relu(x @ p[0] + p[1]) @ p[2] + p[3]
        return -(labels * jax.nn.log_softmax(logits)).sum(axis=1).mean()

    def mlp_step(*inputs: Any) -> Any:
        value, gradients = jax.value_and_grad(loss)(inputs[:4], *inputs[4:])
        return *(p - RATE * g for p, g in zip(inputs, gradients, strict=False)), value

    return {
        "add_one": lambda x: x + 1,
        "mean_squares": lambda x: (x * x + x * x).mean(),
        "gelu": jax.nn.gelu,
        "softmax": jax.nn.softmax,
        "layer_norm": lambda x, scale, bias: jax.nn.standardize(x, epsilon=EPSILON) * scale + bias,
        "column_sum": lambda x: x.sum(axis=0),
        "transpose": lambda x: x.T,
        "matmul": lambda a, b: a @ b,
        "dense": lambda x: x @ weights,
        "decay": loop(lambda x: x * 0.99 + 1),
        "print_always": loop(print_always),
        "print_never": loop(print_never),
        "mlp_step": mlp_step,
    }


def jax_function(row: Row, inputs: list[Any]) -> tuple[Any, list[Any]]:
    import jax

    # Handing a call to another thread costs more than the small rows take.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    arrays = jax.block_until_ready(jax.device_put(inputs))
    weights = arrays.pop() if row.body == "dense" else None
    return jax.jit(jax_bodies(weights)[row.body]), arrays


def prepare_jax(row: Row, inputs: list[Any]) -> Prepared:
    import jax

    function, arrays = jax_function(row, inputs)
    outputs = jax.block_until_ready(function(*arrays))
    jax.effects_barrier()
    if isinstance(outputs, tuple):
        return lambda: function(*arrays)[0].block_until_ready(), outputs
    return lambda: function(*arrays).block_until_ready(), [outputs]


def onnx_nodes(body: str) -> list[Any]:
    from onnx.helper import make_node

    def last(op: str, *inputs: str, **attributes: Any) -> Any:
        return make_node(op, inputs, ["y"], **attributes)

    nodes: dict[str, list[Any]] = {
        "add_one": [make_node("Constant", [], ["one"], value_float=1.0), last("Add", "0", "one")],
        "mean_squares": [
            make_node("Mul", ["0", "0"], ["square"]),
            make_node("Add", ["square", "square"], ["sum"]),
            last("ReduceMean", "sum", keepdims=0),
        ],
        "gelu": [last("Gelu", "0", approximate="tanh")],
        "softmax": [last("Softmax", "0")],
        "layer_norm": [last("LayerNormalization", "0", "1", "2", epsilon=EPSILON)],
        "column_sum": [
            make_node("Constant", [], ["axes"], value_ints=[0]),
            last("ReduceSum", "0", "axes", keepdims=0),
        ],
        "transpose": [last("Transpose", "0")],
        "matmul": [last("MatMul", "0", "1")],
        "dense": [last("MatMul", "0", "weights")],
    }
    return nodes[body]


def prepare_ort(row: Row, inputs: list[Any]) -> Prepared:
    from onnx import TensorProto, helper, numpy_helper

    from peer import bind, open_model

    weights = [numpy_helper.from_array(inputs.pop(), "weights")] if row.body == "dense" else []
    named = {str(i): array for i, array in enumerate(inputs)}
    graph = helper.make_graph(
        onnx_nodes(row.body),
        row.body,
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, x.shape) for n, x in named.items()],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        weights,
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20)])
    step, outputs = bind(open_model(model.SerializeToString(), THREADS), named)
    step()
    return step, list(outputs.values())


def torch_bodies(compiled: bool) -> dict[str, Any]:
    import torch
    from torch.nn import functional

    def loss(p: Any, x: Any, labels: Any) -> Any:
        logits = torch.addmm(p[3], torch.addmm(p[1], x, p[0]).relu(), p[2])
        return -(labels * logits.log_softmax(1)).sum(1).mean()

    def mlp_step(*inputs: Any) -> Any:
        if compiled:
            gradients, value = torch.func.grad_and_value(loss)(inputs[:4], *inputs[4:])
        else:
            leaves = [p.detach().requires_grad_() for p in inputs[:4]]
            value = loss(leaves, *inputs[4:])
            gradients = torch.autograd.grad(value, leaves)
        updated = [p.add(g, alpha=-RATE) for p, g in zip(inputs, gradients, strict=False)]
        return *updated, value.detach()

    return {
        "add_one": lambda x: x + 1,
        "mean_squares": lambda x: (x * x + x * x).mean(),
        "gelu": lambda x: functional.gelu(x, approximate="tanh"),
        "softmax": lambda x: x.softmax(-1),
        "layer_norm": lambda x, w, b: functional.layer_norm(x, w.shape, w, b, EPSILON),
        "column_sum": lambda x: x.sum(0),
        "transpose": lambda x: x.t().contiguous(),
        "matmul": torch.mm,
        "dense": torch.mm,
        "mlp_step": mlp_step,
    }


def prepare_torch(row: Row, inputs: list[Any], compiled: bool = False) -> Prepared:
    import torch

    torch.set_num_threads(THREADS)
    tensors = [torch.tensor(array) for array in inputs]
    function = torch_bodies(compiled)[row.body]
    if compiled:
        from torch._inductor.utils import run_and_get_code

        function = torch.compile(function, dynamic=False, fullgraph=True)
        if "at::vec" not in "".join(run_and_get_code(function, *tensors)[1]):
            sys.exit(f"{row.name}: torch.compile emits no vector code")
    outputs = function(*tensors)
    return partial(function, *tensors), outputs if isinstance(outputs, tuple) else [outputs]


PREPARE: dict[str, Callable[[Row, list[Any]], Prepared]] = {
    JAX: prepare_jax,
    ORT: prepare_ort,
    TORCH: prepare_torch,
    COMPILE: partial(prepare_torch, compiled=True),
}


def check(row: Row, peer: str, ours: Sequence[Any], theirs: Sequence[Any]) -> None:
    """A wrong answer is not worth timing."""
    for index, (got, wanted) in enumerate(zip(ours, map(np.asarray, theirs), strict=True)):
        if got.shape != wanted.shape:
            sys.exit(f"{row.name}: output {index} is {got.shape}, and {peer}'s {wanted.shape}")
        error, size = np.linalg.norm(got - wanted), np.linalg.norm(wanted)
        if not error <= row.tolerance(peer) * size:
            sys.exit(f"{row.name}: output {index} differs from {peer}'s by {error / size:.1e}")


def printed_values(path: Path) -> Any:
    return np.array(path.read_text().split(), np.float32)


def time_calls(row: Row, peer: str, folder: Path, seconds: float) -> float:
    printed = row.file(folder, "peer.txt")
    with printed.open("w") as file, contextlib.redirect_stdout(file):
        step, outputs = PREPARE[peer](row, load(row.file(folder, "inputs.npz")))
        file.flush()
        check(row, peer, load(row.file(folder, "ours.npz")), outputs)
        if row.prints:
            check(
                row, peer, [printed_values(row.file(folder, "ours.txt"))], [printed_values(printed)]
            )
        return median_ns(step, seconds)


def time_jax_compilation(row: Row, folder: Path) -> float:
    function, arrays = jax_function(row, load(row.file(folder, "inputs.npz")))
    start = time.perf_counter_ns()
    function.lower(*arrays).compile()
    return time.perf_counter_ns() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("folder", type=Path, help="with each row's inputs, and Vitro's results")
    parser.add_argument("seconds", type=float, help="for each row; 0 times JAX's compilation")
    parser.add_argument("rows", nargs="+")
    args = parser.parse_args()

    times = {
        row.name: time_calls(row, args.peer, args.folder, args.seconds)
        if args.seconds
        else time_jax_compilation(row, args.folder)
        for row in ROWS
        if row.name in args.rows
    }
    print(json.dumps(times))


if __name__ == "__main__":
    main()
