#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Compare single ONNX operators with ONNX Runtime and onnx.reference, on seeded random cases.

Each peer gets some cases wrong, so a result must agree with one of them. Other float types are
held to the peers' float results on the same numbers.
"""

import argparse
import collections
import functools
import multiprocessing
import re
import subprocess
import sys
import tempfile
import warnings
import zlib
from concurrent import futures
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import onnx_image_cases  # noqa: F401 (it adds to GENERATORS)
import onnx_microsoft_cases  # noqa: F401 (it adds to GENERATORS)
from onnx_cases import GENERATORS, ORT, REFERENCE, Dice

OLDEST_OPSET, SETTLED_OPSET, NEWEST_OPSET = 6, 22, 29
IR_VERSION = 10
FLOATS = {
    "tensor(float16)": np.float16,
    "tensor(bfloat16)": ml_dtypes.bfloat16,
    "tensor(double)": np.float64,
}
TOLERANCES = {np.dtype(np.float16): 2e-3, np.dtype(ml_dtypes.bfloat16): 2e-2}

# The inputs that are a product's weights, their scale and their zero point.
QUANTISED = {
    "com.microsoft.DynamicQuantizeMatMul": (1, 2, 3),
    "com.microsoft.MatMulIntegerToFloat": (1, 3, 5),
    "com.microsoft.QAttention": (1, 4, 7),
    "com.microsoft.QGemm": (3, 4, 5),
}


def make_model(name, opset, case, inputs, constant):
    domain, _, op = name.rpartition(".")
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    outputs = [f"y{i}" if i not in case.unused else "" for i in range(case.outputs)]
    given = {n: x for n, x in zip(names, inputs, strict=True) if n}
    feeds = {n: x for n, x in given.items() if n == "x0" or not constant}
    attributes = {k: v for k, v in case.attributes.items() if v is not None}
    while names and not names[-1]:
        names.pop()
    graph = helper.make_graph(
        [helper.make_node(op, names, outputs, domain=domain, **attributes)],
        "sweep",
        [
            helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for n, x in feeds.items()
        ],
        [helper.make_empty_tensor_value_info(n) for n in outputs if n],
        [numpy_helper.from_array(x, n) for n, x in given.items() if n not in feeds],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION), feeds


def in_onnxruntime(model, feeds):
    """It refuses the newest opsets, so it gets an older one that defines the operator alike."""
    node, opset = model.graph.node[0], model.opset_import[0]
    if not node.domain and opset.version > SETTLED_OPSET:
        defined = onnx.defs.get_schema(node.op_type, opset.version).since_version
        opset.version = max(defined, SETTLED_OPSET)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def with_unsigned_weights(name, inputs):
    """The same product, as ONNX Runtime's sums of u8 by i8 saturate on a processor without VNNI."""
    if name not in QUANTISED or inputs[QUANTISED[name][0]].dtype != np.int8:
        return inputs
    weights, scale, zero = QUANTISED[name]
    inputs = list(inputs)
    if inputs[zero] is None:
        inputs[zero] = np.zeros(inputs[scale].shape, np.int8)
    for i in weights, zero:
        inputs[i] = np.asarray(inputs[i].astype(int) + 128, np.uint8)
    return inputs


def in_reference(model, feeds):
    return ReferenceEvaluator(model).run(None, feeds)


@functools.cache
def worker():
    """A process for the peers, which some cases crash."""
    return futures.ProcessPoolExecutor(1, multiprocessing.get_context("fork"))


def ask_peers(case, model, feeds):
    if case.expected is not None:
        return {"exact": case.expected}
    answers = {}
    for peer, run in {ORT: in_onnxruntime, REFERENCE: in_reference}.items():
        if peer in case.wrong_in:
            continue
        job = worker().submit(run, model, feeds)
        if not job.exception():
            answers[peer] = [np.asarray(y) for y in job.result()]
        elif isinstance(job.exception(), futures.BrokenExecutor):
            worker.cache_clear()
    return answers


def in_vitro(model, feeds, options, folder):
    """The outputs, or a message."""
    onnx.save(model, folder / "model.onnx")
    np.savez(folder / "in.npz", **feeds)
    command = ["vitro", "run", "model.onnx", "-o", "out.npz", "--set", "onnx.as_onnxruntime=true"]
    command += ["-i", "in.npz"] * bool(feeds) + options
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        return f"status {done.returncode}: {done.stderr.strip()}"
    with np.load(folder / "out.npz") as saved:
        outputs = [saved[y.name] for y in model.graph.output]
    return [y.view(ml_dtypes.bfloat16) if y.dtype.kind == "V" else y for y in outputs]


def retype(name, opset, case, dice):
    """The inputs with their floats in another type that the schema allows, and that type."""
    if "." in name:
        choices, convertible = ["tensor(float16)"], lambda i, t: True
    else:
        schema = onnx.defs.get_schema(name, opset)
        choices = list(FLOATS)
        convertible = lambda i, t: t in schema.inputs[min(i, len(schema.inputs) - 1)].types  # noqa: E731
    chosen = dice.pick(*choices)
    floats = [i for i, x in enumerate(case.inputs) if x is not None and x.dtype == np.float32]
    floats = [i for i in floats if convertible(i, chosen)]
    if not case.retypes or not floats or dice.chance(0.6):
        return case.inputs, np.float32
    dtype = FLOATS[chosen]
    return [x.astype(dtype) if i in floats else x for i, x in enumerate(case.inputs)], dtype


def difference(outputs, answer, dtype, case):
    if len(outputs) != len(answer):
        return "the number of outputs"
    for i, (got, want) in enumerate(zip(outputs, answer, strict=True)):
        floats = want.dtype == np.float32 and i not in case.always_float
        if got.shape != want.shape or got.dtype != (dtype if floats else want.dtype):
            return f"output {i} is {got.dtype}{got.shape}, not {want.dtype}{want.shape}"
        if want.dtype.kind == "f":
            tolerance = max(TOLERANCES.get(np.dtype(dtype), 1e-4), case.tolerance)
            want = want.astype(got.dtype).astype(np.float64)
            size = np.abs(want[np.isfinite(want)]).max(initial=0)
            same = np.isclose(
                got.astype(np.float64), want, tolerance, tolerance * size + 1e-6, True
            )
        else:
            same = np.abs(got.astype(object) - want.astype(object)) <= case.tolerance
        if not np.all(same):
            at = tuple(int(n) for n in np.argwhere(np.logical_not(same))[0])
            return f"output {i} at {at} is {got[at]}, not {want[at]}"
    return None


def describe(case, inputs):
    def show(x):
        return "-" if x is None else f"{x.dtype}{x.shape}{x.tolist() if 0 < x.size <= 6 else ''}"

    attributes = {k: v for k, v in case.attributes.items() if v is not None}
    return f"{attributes} {' '.join(map(show, inputs))}"


def opsets_of(name):
    if "." in name:
        return [17]
    known = [n for n in range(OLDEST_OPSET, NEWEST_OPSET + 1) if onnx.defs.has(name, n)]
    return [n for n in known if not onnx.defs.get_schema(name, n).deprecated] or known


def try_case(name, number, args, folder):
    dice = Dice([args.seed, zlib.crc32(name.encode()), number])
    opset = dice.pick(*opsets_of(name))
    case = GENERATORS[name](dice, name, opset)
    case.inputs = [None if x is None else np.asarray(x) for x in case.inputs]
    constant = dice.chance(0.5)
    inputs, dtype = retype(name, opset, case, dice)
    rounded = [
        x if x is None else y.astype(x.dtype) for x, y in zip(case.inputs, inputs, strict=True)
    ]
    rounded = with_unsigned_weights(name, rounded)
    answers = ask_peers(case, *make_model(name, opset, case, rounded, constant))
    outputs = in_vitro(*make_model(name, opset, case, inputs, constant), args.options, folder)
    if isinstance(outputs, str):
        is_clean = re.match("status [23]:", outputs)
        verdict, why = "no peer" if is_clean and not answers else "FAILED", outputs
    else:
        faults = {p: difference(outputs, answer, dtype, case) for p, answer in answers.items()}
        why = "; ".join(f"{peer}: {fault}" for peer, fault in faults.items() if fault)
        if not faults:
            verdict = "no peer"
        elif all(faults.values()):
            verdict = "FAILED"
        else:
            verdict = "peers differ" if why else "agreed"
    if verdict == "FAILED" or (args.verbose and verdict != "agreed"):
        print(f"{verdict}: {name} {number}, opset {opset}: {describe(case, inputs)}\n\t{why}")
    return verdict


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="of the operators' names")
    parser.add_argument("--cases", type=int, default=30, help="for each operator")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="show where the peers differ too")
    parser.add_argument("--options", type=str.split, default=["--backend", "ref"], help="for vitro")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    onnxruntime.set_default_logger_severity(4)
    totals = collections.Counter()
    with tempfile.TemporaryDirectory() as folder:
        for name in sorted(n for n in GENERATORS if re.search(args.pattern, n)):
            verdicts = [try_case(name, i, args, Path(folder)) for i in range(args.cases)]
            totals.update(verdicts)
            if set(verdicts) == {"no peer"} and args.cases >= 20:
                print(f"FAILED: {name}: no peer ran any case")
                totals["FAILED"] += 1
    print(
        "not ok" if totals["FAILED"] else "ok",
        "- sweep:",
        ", ".join(f"{count} {verdict}" for verdict, count in sorted(totals.items())),
    )
    return int(totals["FAILED"] > 0)


if __name__ == "__main__":
    sys.exit(main())
