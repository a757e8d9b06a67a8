"""The cross-session network: step vectors, a GRU over them, and a head."""

from recsys_core.models.cross_session.layers import (
    PurchaseHead,
    dense,
    gru,
    laid_out,
    lengths_of,
    state_after,
)
from recsys_core.models.neural.backend import Tensor, keras, tf


class CrossSessionNetwork(keras.layers.Layer):
    """Steps are padded on the right. A GRU only looks back, so padding needs no mask."""

    def __init__(
        self,
        reader: keras.layers.Layer,
        *,
        units: int,
        outputs: int,
        dropout: float,
        attention_positions: int,
        demographics: int,
    ) -> None:
        super().__init__()
        self.reader = reader
        self.gru = gru(units, units)
        self.attention = Attention(units, attention_positions) if attention_positions else None
        self.demographics = dense(demographics, units // 2 + 1) if demographics else None
        width = units + (self.demographics.units if self.demographics else 0)
        self.head = PurchaseHead(width, units, outputs, dropout)

    def states(self, grid: Tensor, *features: Tensor) -> Tensor:
        """[case, position, units]."""
        return self.gru(laid_out(self.reader(*features), grid))

    def summary(self, grid: Tensor, states: Tensor) -> Tensor:
        """[case, units]: the last state, or the states weighted by attention."""
        if self.attention is None:
            return state_after(states, lengths_of(grid))
        return tf.reduce_sum(states * self.attention(states, grid)[..., None], axis=1)

    def outputs(self, summary: Tensor, demographics: Tensor, training: bool = False) -> Tensor:
        if self.demographics is not None:
            summary = tf.concat([summary, self.demographics(demographics)], axis=1)
        return self.head(summary, training=training)


class Attention(keras.layers.Layer):
    """Weights without a query: tanh(w·h + b), with a bias per position counted from the end."""

    def __init__(self, units: int, positions: int) -> None:
        super().__init__()
        self.direction = self.add_weight((units, 1), "glorot_uniform")
        self.biases = self.add_weight((positions,), "zeros")

    def call(self, states: Tensor, grid: Tensor) -> Tensor:
        from_end = lengths_of(grid)[:, None] - 1 - tf.range(tf.shape(grid)[1])
        biases = tf.gather(self.biases, tf.maximum(from_end, 0))
        energies = tf.tanh(tf.reduce_sum(states * self.direction[:, 0], axis=-1) + biases)
        weights = tf.exp(energies) * tf.cast(grid >= 0, tf.float32)
        return tf.math.divide_no_nan(weights, tf.reduce_sum(weights, axis=1, keepdims=True))
