"""The censored, discrete Weibull distribution of the days until a purchase (Martinsson, 2016)."""

import math

from recsys_core.models.neural.backend import Tensor, keras

ops = keras.ops

_MAX_SHAPE = 9.0
# Cumulative hazards grow linearly in their logarithm above this, so that the loss and its
# gradient stay finite in float32 and still point the right way.
_MAX_LOG_HAZARD = 20.0
_TINY_LOG = -15.0


def parameters(outputs: Tensor) -> tuple[Tensor, Tensor]:
    """ln α and β from the two halves of a network's outputs. β lies in (0, 9), and is 1 at 0."""
    log_scale, raw = ops.split(outputs, 2, axis=-1)
    return log_scale, _MAX_SHAPE * ops.sigmoid(ops.clip(raw, -8, 12) - math.log(_MAX_SHAPE - 1))


def log_median(log_scale: Tensor, shape: Tensor) -> Tensor:
    return log_scale + math.log(math.log(2)) / shape


def negative_log_likelihood(
    log_scale: Tensor, shape: Tensor, days: Tensor, observed: Tensor
) -> Tensor:
    """−ln P(Y = days) where `observed` is 1, and −ln P(Y > days) where it is 0. `days` ≥ 1."""
    log_before = shape * (ops.log(days) - log_scale)
    growth = shape * ops.log1p(1 / days)
    log_during = log_before + ops.log(ops.expm1(growth))
    # ln(1 − exp(−h)) tends to ln h, which is known even where h itself underflows.
    during = ops.exp(ops.clip(log_during, _TINY_LOG, 4.0))
    log_chance = ops.where(log_during < _TINY_LOG, log_during, ops.log(-ops.expm1(-during)))
    return observed * (_hazard(log_before) - log_chance) + (1 - observed) * _hazard(
        log_before + growth
    )


def _hazard(log_hazard: Tensor) -> Tensor:
    capped = ops.minimum(log_hazard, _MAX_LOG_HAZARD)
    return ops.exp(capped) * (1 + (log_hazard - capped))
