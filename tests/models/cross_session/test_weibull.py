import itertools

import numpy as np
import pytest
from scipy import optimize, stats

from recsys_core.models.cross_session import weibull
from recsys_core.models.neural.backend import tf


def loss_and_gradient(outputs, days, observed):
    outputs, days, observed = (tf.constant(each, tf.float32) for each in (outputs, days, observed))
    with tf.GradientTape() as tape:
        tape.watch(outputs)
        losses = weibull.negative_log_likelihood(*weibull.parameters(outputs), days, observed)
    return losses.numpy(), tape.gradient(losses, outputs).numpy()


def test_the_loss_is_scipys_likelihood():
    rng = np.random.default_rng(0)
    scale, shape = rng.uniform(2, 60, 500), rng.uniform(0.3, 2.5, 500)
    days, observed = rng.integers(1, 20, 500), rng.integers(0, 2, 500)
    law = stats.weibull_min(shape, scale=scale)
    chance = np.where(observed, law.sf(days) - law.sf(days + 1), law.sf(days + 1))
    arguments = (tf.constant(each, tf.float32) for each in (np.log(scale), shape, days, observed))
    assert weibull.negative_log_likelihood(*arguments).numpy() == pytest.approx(
        -np.log(chance), rel=1e-4, abs=1e-6
    )
    medians = weibull.log_median(np.log(scale), shape)
    assert np.exp(medians) == pytest.approx(law.median())


def test_extremes_stay_finite_and_pull_the_right_way():
    grid = np.array(
        list(itertools.product([-1e4, -80, 0, 80, 1e4], [-1e4, -5, 0, 5, 1e4], [1, 1e5], [0, 1]))
    )
    losses, gradient = loss_and_gradient(grid[:, :2], grid[:, 2:3], grid[:, 3:])
    assert np.isfinite(losses).all() and np.isfinite(gradient).all()
    assert (losses >= 0).all()
    assert (gradient[grid[:, 0] == -1e4, 0] < 0).all()
    assert (gradient[(grid[:, 0] == 1e4) & (grid[:, 3] == 1), 0] > 0).all()


def test_planted_times_are_recovered_although_most_are_censored():
    rng = np.random.default_rng(1)
    days = np.floor(20 * rng.weibull(2.5, 20_000))
    watched = rng.integers(1, 25, len(days))
    days, watched = days[days >= 1], watched[days >= 1]
    seen, observed = np.minimum(days, watched)[:, None], (days <= watched)[:, None]

    def objective(outputs):
        losses, gradient = loss_and_gradient(outputs[None], seen, observed * 1.0)
        return losses.mean(dtype=float), gradient[0].astype(float) / len(seen)

    fitted = optimize.minimize(objective, [2.0, 0.0], jac=True, method="L-BFGS-B").x
    log_scale, shape = weibull.parameters(tf.constant(fitted[None], tf.float32))
    assert observed.mean() < 0.4
    assert (np.exp(log_scale.numpy().item()), shape.numpy().item()) == pytest.approx(
        (20, 2.5), rel=0.03
    )
