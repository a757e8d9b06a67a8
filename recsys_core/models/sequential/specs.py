from recsys_core.models.spec import ModelSpec, Span

_TUNING: dict[str, Span | tuple[int, ...]] = {
    "width": (32, 64, 128),
    "dropout": Span(0.1, 0.5),
    "learning_rate": Span(5e-4, 1e-2, log=True),
}

SPECS = [
    ModelSpec(
        name="gru4rec",
        title="GRU4Rec",
        family="sequential",
        summary="A recurrent network that reads the latest session in order.",
        source="Hidasi et al., Session-based recommendations with recurrent neural networks (2016)",
        model="recsys_core.models.sequential.model:SequentialModel",
        config={"encoder": "gru", "last_session_only": True},
        tuning=_TUNING,
        offers=("gradients", "embeddings", "item_embeddings", "case_weights"),
        cost=2,
        default=True,
    ),
    ModelSpec(
        name="sasrec",
        title="SASRec",
        family="sequential",
        summary="A transformer that attends to the events of the history that matter.",
        source="Kang and McAuley, Self-attentive sequential recommendation (2018)",
        model="recsys_core.models.sequential.model:SequentialModel",
        config={"encoder": "attention"},
        tuning=_TUNING,
        offers=("gradients", "embeddings", "item_embeddings", "case_weights"),
        cost=2,
        default=True,
    ),
]
