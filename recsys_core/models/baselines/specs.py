from recsys_core.models.spec import ModelSpec

SPECS = [
    ModelSpec(
        name="popular",
        title="Popular",
        family="baseline",
        summary="Recommends what was chosen most often, whoever is asking.",
        model="recsys_core.models.baselines.popular:Popular",
        offers=("case_weights",),
        cost=0,
        default=True,
    ),
    ModelSpec(
        name="random",
        title="Random",
        family="baseline",
        summary="Shuffles the eligible items. It shows what chance alone achieves.",
        model="recsys_core.models.baselines.shuffled:Random",
        cost=0,
        default=True,
    ),
]
