# SPDX-License-Identifier: Apache-2.0
"""The ONNX files of rows.py as JAX functions, so that both sides run one graph."""

from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import onnx
from jax import lax
from onnx import numpy_helper

# A smaller tensor is a constant of the function, and a larger one is an argument.
SMALL = 16


def pairs(pads):
    return list(zip(pads[:2], pads[2:], strict=True))


def conv(x, weights, bias, *, strides, pads, group, **_):
    y = lax.conv_general_dilated(x, weights, strides, pairs(pads), feature_group_count=group)
    return y + bias[:, None, None]


def max_pool(x, *, kernel_shape, strides, pads, **_):
    padding = [(0, 0), (0, 0), *pairs(pads)]
    return lax.reduce_window(x, -np.inf, lax.max, (1, 1, *kernel_shape), (1, 1, *strides), padding)


def layer_norm(x, scale, bias, *, epsilon, **_):
    return jax.nn.standardize(x, epsilon=epsilon) * scale + bias


def gemm(a, b, c, **attributes):
    return a @ (b.T if attributes.get("transB") else b) + c


OPERATORS = {
    "Add": jnp.add,
    "Cast": lambda x, to: x.astype(onnx.helper.tensor_dtype_to_np_dtype(to)),
    "Clip": jnp.clip,
    "Constant": lambda value: numpy_helper.to_array(value),
    "Conv": conv,
    "Div": jnp.divide,
    "Erf": lax.erf,
    "Flatten": lambda x, axis: x.reshape(*x.shape[:axis], -1),
    "Gather": lambda x, indices, axis=0: jnp.take(x, indices, axis),
    "Gemm": gemm,
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdims=True),
    "Greater": jnp.greater,
    "Identity": lambda x: x,
    "LayerNormalization": layer_norm,
    "MatMul": jnp.matmul,
    "MaxPool": max_pool,
    "Mul": jnp.multiply,
    "ReduceMean": lambda x, keepdims: x.mean(keepdims=bool(keepdims)),
    "ReduceSum": lambda x, axes, keepdims: x.sum(tuple(axes), keepdims=bool(keepdims)),
    "Relu": jax.nn.relu,
    "Reshape": lambda x, shape, **_: x.reshape(tuple(shape)),
    "Softmax": jax.nn.softmax,
    "Sub": jnp.subtract,
    "Tanh": jnp.tanh,
    "Transpose": lambda x, perm: x.transpose(perm),
    "Where": jnp.where,
}


def load(path: Path) -> tuple[Callable, dict[str, np.ndarray]]:
    """A function of its inputs and weights by name, and the weights."""
    graph = onnx.load(path).graph
    tensors = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}

    def function(arguments):
        values = tensors | arguments
        for node in graph.node:
            attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
            operands = [values[name] for name in node.input]
            values[node.output[0]] = OPERATORS[node.op_type](*operands, **attributes)
        return [values[output.name] for output in graph.output]

    return function, {name: tensor for name, tensor in tensors.items() if tensor.size > SMALL}
