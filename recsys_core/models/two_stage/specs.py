from typing import Any

from recsys_core.models.matrix.specs import PAPER
from recsys_core.models.spec import ModelSpec, Span

_BY_ATTRIBUTES, _BY_EVENTS = ("item-knn-hybrid", "content-knn"), ("rp3beta", "ease", "popular")
_NETWORKS = ("gru4rec-bpr", "multvae", "recvae", "attribute-vae")
_RANKER_TUNING: dict[str, Span | tuple[Any, ...]] = {
    "learning_rate": Span(0.02, 0.2, log=True),
    "leaves": Span(4, 128, log=True),
    "least_rows_per_leaf": Span(10, 1000, log=True),
    "feature_share": Span(0.2, 1.0),
    "penalty": Span(0.1, 100.0, log=True),
}

SPECS = [
    ModelSpec(
        name="gru4rec-bpr",
        title="GRU4Rec (BPR-max)",
        family="sequential",
        summary="GRU4Rec, trained to put the right item above the likeliest wrong ones.",
        source="Hidasi and Karatzoglou, Recurrent neural networks with top-k gains (2018)",
        model="recsys_core.models.two_stage.bpr_max:BprMaxGru",
        config={"encoder": "gru", "max_length": 30, "negatives": 512, "learning_rate": 0.005},
        tuning={
            "width": (32, 64, 128),
            "dropout": Span(0.05, 0.5),
            "learning_rate": Span(5e-4, 2e-2, log=True),
            "score_penalty": Span(0.01, 1.0, log=True),
        },
        offers=("gradients", "embeddings", "item_embeddings", "case_weights"),
        cost=2,
    ),
    ModelSpec(
        name="two-stage",
        title="Two-stage",
        family="two-stage",
        summary="Pools the best suggestions of several models, and ranks them with boosted trees.",
        source=PAPER,
        model="recsys_core.models.two_stage.model:TwoStage",
        tuning=_RANKER_TUNING,
        offers=("case_weights",),
        uses=("item-knn", "sknn", *_BY_ATTRIBUTES, *_BY_EVENTS, "cross-encode-attention"),
        cost=3,
    ),
    ModelSpec(
        name="two-stage-paper",
        title="Two-stage (the paper's sources)",
        family="two-stage",
        summary="The same ranker on the paper's nine sources, with embeddings as features.",
        source=PAPER,
        model="recsys_core.models.two_stage.model:TwoStage",
        tuning=_RANKER_TUNING,
        offers=("case_weights",),
        uses=(*_BY_ATTRIBUTES, "user-knn-bm25", *_BY_EVENTS, *_NETWORKS),
        cost=3,
    ),
]
