from recsys_core.models.spec import ModelSpec, Span

_PAPER = "Bruun et al., Graph-based recommendation for sparse and heterogeneous user interactions"
_PAGERANK = "recsys_core.models.graph.pagerank:PageRank"
_WALKS: dict[str, Span | tuple[str, ...]] = {
    "alpha": Span(0.1, 0.8),
    "rank": ("items", "users"),
    "neighbours": Span(20, 500, log=True),
}
_RATE = Span(1e-3, 2e-2, log=True)

SPECS = [
    ModelSpec(
        name="ppr",
        title="Graph walk (PPR)",
        family="graph",
        summary="Walks at random from the person through a graph of everything that people did, "
        "and recommends where the walk leads.",
        source=_PAPER,
        model=_PAGERANK,
        tuning=_WALKS,
    ),
    ModelSpec(
        name="ppr-ga",
        title="Weighted graph walk",
        family="graph",
        summary="The graph walk, with a weight for each kind of edge and direction that a genetic "
        "search chose.",
        source=_PAPER,
        model=_PAGERANK,
        config={"search": "directed"},
        tuning=_WALKS,
    ),
    ModelSpec(
        name="ppr-ga-undirected",
        title="Undirected graph walk",
        family="graph",
        summary="The graph walk, with one learned weight for both directions of each kind of edge.",
        source=_PAPER,
        model=_PAGERANK,
        config={"search": "undirected"},
        tuning=_WALKS,
    ),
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
    ModelSpec(
        name="neumf",
        title="NeuMF",
        family="graph",
        summary="Matches a person with an item by a product of factors and a small network. The "
        "person's factors are computed from their history.",
        source="He et al., Neural collaborative filtering (2017)",
        model="recsys_core.models.graph.neumf:NeuMf",
        tuning={"factors": Span(8, 128, log=True), "learning_rate": _RATE},
        offers=("embeddings", "item_embeddings"),
        cost=2,
    ),
    ModelSpec(
        name="ngcf",
        title="NGCF",
        family="graph",
        summary="A neural network that passes vectors along the edges between people and content. "
        "A person's vector is computed from their history.",
        source="Wang et al., Neural graph collaborative filtering (2019)",
        model="recsys_core.models.graph.ngcf:Ngcf",
        tuning={"width": (32, 64, 128), "layers": Span(1, 3), "learning_rate": _RATE},
        offers=("embeddings", "item_embeddings"),
        cost=2,
    ),
]
