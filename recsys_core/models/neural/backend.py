"""Keras on TensorFlow, without its start-up chatter. Import both from here."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import keras
import tensorflow as tf

__all__ = ["Tensor", "compiled", "keras", "tf"]

Tensor = Any


def compiled(function: Callable[..., Tensor]) -> Callable[..., Any]:
    """`function` as one graph for every batch size and length, from arrays to arrays.

    Every dimension may vary, but for the last of a float array that has several.
    """
    graph = None

    def run(*arrays: Any) -> Any:
        nonlocal graph
        arrays = tuple(_narrow(array) for array in arrays)
        if graph is None:
            specs = [_spec(array) for array in arrays]
            graph = tf.function(function, autograph=False).get_concrete_function(*specs)
        result = graph(*map(tf.constant, arrays))
        return tf.nest.map_structure(lambda tensor: tensor.numpy(), result)

    return run


def _narrow(array: Any) -> Any:
    array = np.asarray(array)
    dtype = {"f": np.float32, "i": np.int32}.get(array.dtype.kind, array.dtype)
    return array.astype(dtype, copy=False)


def _spec(array: Any) -> Any:
    shape = [None] * array.ndim
    if array.dtype.kind == "f" and array.ndim > 1:
        shape[-1] = array.shape[-1]
    return tf.TensorSpec(shape, array.dtype)
