from recsys_core.models.spec import ModelSpec, Span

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
]
