from typing import Any

from recsys_core.models.spec import ModelSpec, Span

PAPER = "Della Volpe et al., Lightweight model for session-based recommender systems (2022)"
WEIGHTING: dict[str, Span | tuple[Any, ...]] = {
    "view_weight": Span(0.1, 1.0),
    "cyclic": (False, True),
    "fade_days": (None, 30, 91, 182, 365),
    "decay": Span(0.3, 1.0),
}

SPECS = [
    ModelSpec(
        name="ease",
        title="EASE",
        family="item-to-item",
        summary="Learns in one step how much each item in a history speaks for every other item.",
        source="Steck, Embarrassingly shallow autoencoders for sparse data (2019)",
        model="recsys_core.models.matrix.ease:Ease",
        config={"view_weight": 0.5, "cyclic": True, "fade_days": 182},
        tuning={"penalty": Span(1, 2000, log=True), **WEIGHTING},
    ),
    ModelSpec(
        name="rp3beta",
        title="RP3beta",
        family="item-to-item",
        summary="Walks from the history through past sessions to items, and discounts the popular.",
        source="Paudel et al., Updatable, accurate, diverse, and scalable recommendations (2016)",
        model="recsys_core.models.matrix.rp3beta:Rp3Beta",
        config={"view_weight": 0.2},
        tuning={
            "alpha": Span(0.3, 1.5),
            "beta": Span(0.0, 0.8),
            "neighbours": Span(20, 1000, log=True),
            **WEIGHTING,
        },
    ),
    ModelSpec(
        name="item-knn-hybrid",
        title="Hybrid item kNN",
        family="neighbours",
        summary="Recommends items that share sessions or attributes with those in the history.",
        source=PAPER,
        model="recsys_core.models.neighbours.item_knn:ItemKnn",
        config={
            "view_weight": 0.5,
            "cyclic": True,
            "fade_days": 182,
            "tf_idf": True,
            "attribute_weight": 0.088,
            "neighbours": 300,
            "shrink": 300,
        },
        tuning={
            "neighbours": Span(50, 4000, log=True),
            "shrink": Span(1, 5000, log=True),
            "attribute_weight": Span(0.01, 2, log=True),
            **WEIGHTING,
        },
        needs=("attributes",),
    ),
    ModelSpec(
        name="content-knn",
        title="Content kNN",
        family="neighbours",
        summary="Recommends items with attributes like those in the history, even brand-new ones.",
        source=PAPER,
        model="recsys_core.models.matrix.content_knn:ContentKnn",
        tuning={"decay": Span(0.3, 1.0)},
        needs=("attributes",),
    ),
    ModelSpec(
        name="user-knn-bm25",
        title="User kNN (BM25)",
        family="neighbours",
        summary="Similar people vote. Rare items, purchases and recent events count most.",
        source=PAPER,
        model="recsys_core.models.matrix.weighted_user_knn:WeightedUserKnn",
        config={
            "view_weight": 0.2,
            "cyclic": True,
            "fade_days": 182,
            "neighbours": 500,
            "shrink": 724,
        },
        tuning={
            "neighbours": Span(50, 10_000, log=True),
            "shrink": Span(1, 1000, log=True),
            **WEIGHTING,
        },
    ),
]
