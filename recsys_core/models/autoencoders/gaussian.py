"""Diagonal Gaussians, each given as a mean and a log variance."""

import numpy as np

from recsys_core.models.neural.backend import Tensor, tf


def draw(mean: Tensor, log_variance: Tensor) -> Tensor:
    return mean + tf.exp(log_variance / 2) * tf.random.normal(tf.shape(mean))


def divergence_from_standard(mean: Tensor, log_variance: Tensor) -> Tensor:
    """By row: the Kullback-Leibler divergence from N(0, I)."""
    return tf.reduce_sum(tf.exp(log_variance) + mean**2 - 1 - log_variance, axis=1) / 2


def log_density(point: Tensor, mean: Tensor, log_variance: Tensor) -> Tensor:
    """By row and dimension."""
    spread = tf.square(point - mean) * tf.exp(-log_variance)
    return -(log_variance + spread + float(np.log(2 * np.pi))) / 2
