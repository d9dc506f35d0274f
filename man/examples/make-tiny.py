#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Make tiny.onnx, a classifier with seeded random weights, and tiny-input.npy, beside this file."""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, numpy_helper
from onnx.helper import make_graph, make_model, make_node, make_opsetid, make_tensor_value_info

IMAGE = (1, 3, 8, 8)
CHANNELS = 4
FEATURES = CHANNELS * 4 * 4
CLASSES = 10


def make_weights(random: np.random.Generator) -> dict[str, NDArray[np.float64]]:
    return {
        "conv.weight": random.normal(0, 0.3, (CHANNELS, IMAGE[1], 3, 3)),
        "conv.bias": random.normal(0, 0.1, CHANNELS),
        "norm.scale": random.uniform(0.5, 1.5, CHANNELS),
        "norm.bias": random.normal(0, 0.2, CHANNELS),
        "norm.mean": random.normal(0, 0.2, CHANNELS),
        "norm.variance": random.uniform(1.5, 2.5, CHANNELS),
        "classifier.weight": random.normal(0, 0.1, (CLASSES, FEATURES)),
        "classifier.bias": random.normal(0, 0.1, CLASSES),
    }


def make_nodes() -> list[onnx.NodeProto]:
    norm = ["norm.scale", "norm.bias", "norm.mean", "norm.variance"]
    classifier = ["classifier.weight", "classifier.bias"]
    return [
        make_node("Conv", ["x", "conv.weight", "conv.bias"], ["features"], "conv", pads=[1] * 4),
        make_node("BatchNormalization", ["features", *norm], ["normalized"], "norm"),
        make_node("Relu", ["normalized"], ["activated"], "relu"),
        make_node(
            "MaxPool", ["activated"], ["pooled"], "pool", kernel_shape=[2, 2], strides=[2, 2]
        ),
        make_node("Flatten", ["pooled"], ["flat"], "flatten"),
        make_node("Gemm", ["flat", *classifier], ["logits"], "classifier", transB=1),
        make_node("Softmax", ["logits"], ["probabilities"], "softmax"),
    ]


def main() -> None:
    folder = Path(__file__).parent
    random = np.random.default_rng(0)
    graph = make_graph(
        make_nodes(),
        "tiny",
        [make_tensor_value_info("x", TensorProto.FLOAT, IMAGE)],
        [make_tensor_value_info("probabilities", TensorProto.FLOAT, (1, CLASSES))],
        [
            numpy_helper.from_array(weight.astype(np.float32), name)
            for name, weight in make_weights(random).items()
        ],
    )
    model = make_model(graph, ir_version=8, opset_imports=[make_opsetid("", 17)])
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, folder / "tiny.onnx")
    np.save(folder / "tiny-input.npy", random.normal(size=IMAGE).astype(np.float32))


if __name__ == "__main__":
    main()
