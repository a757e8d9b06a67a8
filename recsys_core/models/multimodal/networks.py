"""The networks of the multimodal models. Steps are padded on the right, and indexed by a grid."""

from recsys_core.models.cross_session.layers import (
    PurchaseHead,
    TagEmbedding,
    dense,
    gru,
    laid_out,
    lengths_of,
    state_after,
)
from recsys_core.models.neural.backend import Tensor, keras, tf


def with_predictor(predictor: keras.layers.Layer) -> keras.layers.Layer:
    network = keras.layers.Layer()
    network.predictor = predictor
    return network


class CallNetwork(keras.layers.Layer):
    """The mean vector of what was said, through a linear layer."""

    def __init__(self, width: int, units: int, items: int, dropout: float) -> None:
        super().__init__()
        self.calls = dense(width, units)
        self.head = PurchaseHead(units, units, items, dropout)

    def summary(self, said: Tensor) -> Tensor:
        return self.calls(said)


class SessionReader(keras.layers.Layer):
    """A GRU over max-pooled sessions."""

    def __init__(self, tags: int, units: int) -> None:
        super().__init__()
        self.tags = TagEmbedding(tags, units)
        self.gru = gru(units, units)

    def call(self, grid: Tensor, tags: Tensor, counts: Tensor) -> Tensor:
        return state_after(self.gru(laid_out(self.tags(tags, counts), grid)), lengths_of(grid))


class TwoBranchNetwork(keras.layers.Layer):
    """A branch for the calls and one for the sessions, joined by a ReLU layer."""

    def __init__(self, width: int, tags: int, units: int, items: int, dropout: float) -> None:
        super().__init__()
        self.calls = dense(width, units)
        self.sessions = SessionReader(tags, units)
        self.joint = dense(2 * units, units, "relu")
        self.head = PurchaseHead(units, units, items, dropout)

    def summary(self, said: Tensor, *sessions: Tensor) -> Tensor:
        return self.joint(tf.concat([self.calls(said), self.sessions(*sessions)], axis=1))


class Imputer(keras.layers.Layer):
    """Makes up the calls from the sessions, and the sessions from the calls."""

    def __init__(self, width: int, tags: int, made_tags: int, steps: int, units: int) -> None:
        super().__init__()
        self.steps = steps
        self.sessions = SessionReader(tags, units)
        self.to_said = PurchaseHead(units, units, width, dropout=0.4)
        self.calls = dense(width, units)
        self.dropout = keras.layers.Dropout(0.3)
        self.gru = gru(units, units)
        self.to_tags = dense(units, made_tags)

    def make_up(
        self, said: Tensor, *sessions: Tensor, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        """[case, dimension] of what was said, and [case, step, tag] logits."""
        repeated = tf.repeat(self.calls(said)[:, None], self.steps, axis=1)
        states = self.gru(self.dropout(repeated, training=training))
        return self.to_said(self.sessions(*sessions), training=training), self.to_tags(states)


class LatentFeatures(keras.layers.Layer):
    """A tanh layer for each modality. A visit passes through its own, bias and all."""

    def __init__(self, width: int, tags: int, units: int) -> None:
        super().__init__()
        self.calls = dense(width, units)
        self.tags = TagEmbedding(tags, units)
        self.tag_bias = self.add_weight((units,), "zeros")

    def call(self, is_call: Tensor, said: Tensor, tags: Tensor, counts: Tensor) -> Tensor:
        web = self.tags(tags, counts) + self.tag_bias
        return tf.tanh(tf.where(is_call[:, None], self.calls(said), web))


class SingleVisitNetwork(keras.layers.Layer):
    """Predicts the purchase from one call or one session. The two share no weight."""

    def __init__(self, width: int, tags: int, units: int, items: int) -> None:
        super().__init__()
        self.features = LatentFeatures(width, tags, units)
        self.call_head = PurchaseHead(units, units, items, dropout=0.4)
        self.web_head = PurchaseHead(units, units, items, dropout=0.2)

    def logits(self, is_call: Tensor, *visits: Tensor, training: bool = False) -> Tensor:
        latent = self.features(is_call, *visits)
        by_call, by_web = (h(latent, training=training) for h in (self.call_head, self.web_head))
        return tf.where(is_call[:, None], by_call, by_web)


class JointNetwork(keras.layers.Layer):
    """One GRU over calls and sessions alike. `reader` gives each a vector of `width`."""

    def __init__(self, reader: Tensor, width: int, units: int, items: int, dropout: float) -> None:
        super().__init__()
        self.reader = reader
        self.gru = gru(width + 1, units)
        self.head = PurchaseHead(units, units, items, dropout)

    def summary(self, grid: Tensor, is_call: Tensor, *features: Tensor) -> Tensor:
        steps = tf.concat([self.reader(*features), tf.cast(is_call[:, None], tf.float32)], axis=1)
        return state_after(self.gru(laid_out(steps, grid)), lengths_of(grid))
