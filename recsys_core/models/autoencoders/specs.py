from typing import Any

from recsys_core.models.matrix.specs import PAPER, WEIGHTING
from recsys_core.models.spec import ModelSpec, Span

_TUNING: dict[str, Span | tuple[Any, ...]] = {
    "latent": (32, 64, 128, 256),
    "dropout": Span(0.1, 0.7),
    "learning_rate": Span(2e-4, 2e-2, log=True),
    **WEIGHTING,
}

SPECS = [
    ModelSpec(
        name="multvae",
        title="MultVAE",
        family="autoencoder",
        summary="Squeezes a history's items into a short code, and rebuilds a session from it.",
        source="Liang et al., Variational autoencoders for collaborative filtering (2018)",
        model="recsys_core.models.autoencoders.mult_vae:MultVae",
        config={"view_weight": 0.5, "fade_days": 365, "batch_size": 256, "learning_rate": 0.01},
        tuning={"kl_weight": Span(0.01, 0.5, log=True), **_TUNING},
        offers=("embeddings", "item_embeddings"),
        cost=2,
    ),
    ModelSpec(
        name="recvae",
        title="RecVAE",
        family="autoencoder",
        summary="A deeper MultVAE that keeps each code near the one it had an epoch before.",
        source="Shenbin et al., RecVAE (2020)",
        model="recsys_core.models.autoencoders.rec_vae:RecVae",
        config={
            "view_weight": 0.5,
            "cyclic": True,
            "fade_days": 182,
            "dropout": 0.44,
            "batch_size": 256,
            "learning_rate": 0.01,
        },
        tuning={"kl_weight": Span(5e-4, 0.05, log=True), **_TUNING},
        offers=("embeddings", "item_embeddings"),
        cost=2,
    ),
    ModelSpec(
        name="attribute-vae",
        title="Attribute VAE",
        family="autoencoder",
        summary="Squeezes each item's attributes into a short code, and recommends the nearest.",
        source=PAPER,
        model="recsys_core.models.autoencoders.attribute_vae:AttributeVae",
        config={"batch_size": 256},
        tuning={"latent": (8, 16, 32, 64), "dropout": Span(0.0, 0.5)},
        needs=("attributes",),
        offers=("embeddings", "item_embeddings"),
        cost=2,
    ),
]
