from recsys_core.models.spec import ModelSpec, Span

SPECS = [
    ModelSpec(
        name="item-knn",
        title="Item kNN",
        family="neighbours",
        summary="Recommends items that often occur together with those in the history.",
        source="Sarwar et al., Item-based collaborative filtering (2001)",
        model="recsys_core.models.neighbours.item_knn:ItemKnn",
        tuning={"neighbours": Span(20, 500, log=True), "decay": Span(0.3, 1.0)},
        cost=0,
        default=True,
    ),
    ModelSpec(
        name="sknn",
        title="Session kNN",
        family="neighbours",
        summary="Finds past sessions like this one, and recommends what they led to.",
        source="Jannach and Ludewig, When recurrent neural networks meet the neighborhood (2017)",
        model="recsys_core.models.neighbours.session_knn:SessionKnn",
        tuning={"neighbours": Span(20, 1000, log=True), "decay": Span(0.3, 1.0)},
        cost=0,
        default=True,
    ),
]
