from recsys_core.models.spec import ModelSpec, Span

_PAPER = "Bruun et al., Graph-based recommendation for sparse and heterogeneous user interactions"

SPECS = [
    ModelSpec(
        name="svd",
        title="SVD",
        family="graph",
        summary="Sums people up in a few factors: of what they own if the task is next-purchase, "
        "and otherwise of all that they did.",
        source="Cremonesi et al., Performance of recommender algorithms on top-N tasks (2010)",
        model="recsys_core.models.graph.svd:Svd",
        tuning={"factors": Span(1, 200, log=True)},
    ),
    ModelSpec(
        name="user-knn",
        title="User kNN",
        family="graph",
        summary="Finds the people who did most of the same things, and recommends what they chose.",
        source=_PAPER,
        model="recsys_core.models.graph.user_knn:UserKnn",
        tuning={"neighbours": Span(10, 1000, log=True)},
    ),
]
