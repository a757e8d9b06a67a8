from dataclasses import replace
from typing import Any

from recsys_core.models.cross_session.specs import SPECS as CROSS_SESSION
from recsys_core.models.spec import ModelSpec, Offer

_ENCODE = next(spec for spec in CROSS_SESSION if spec.name == "cross-encode")
_SEPARATE = ("conversation", "web-session")
_LEARNED: tuple[Offer, ...] = ("embeddings", "item_embeddings", "case_weights")


def _spec(title: str, model: str | None, summary: str, **differences: Any) -> ModelSpec:
    """They all extend Cross-session Encode, and share its task, limits and search space."""
    settings: dict[str, Any] = {
        "name": title.lower().replace(" ", "-"),
        "title": title,
        "family": "multimodal",
        "summary": summary,
        "source": (
            "Bruun et al., Dataset and models for item recommendation using multi-modal user "
            "interactions (2024)"
        ),
        "model": f"recsys_core.models.multimodal.{model}" if model else _ENCODE.model,
        "config": {},
        "needs": ("calls",),
        "offers": _LEARNED,
        "cost": 3,
        "default": False,
    }
    return replace(_ENCODE, **(settings | differences))


SPECS = [
    _spec(
        "Latent Feature",
        "joint:LatentFeature",
        "Learns one space for calls and web sessions, and reads them in order.",
        config={"modality_weights": True},
        cost=2,
        default=True,
    ),
    _spec(
        "Conversation",
        "conversation:Conversation",
        "Reads only the calls, as the mean vector of their sentences.",
    ),
    _spec(
        "Web Session",
        None,
        "Reads only the web sessions, in order.",
        config={"max_sessions": 10, "patience": 2},  # as the others have
    ),
    _spec(
        "Late Fusion",
        "fusion:LateFusion",
        "Averages Conversation and Web Session, or takes the one that has something to read.",
        uses=_SEPARATE,
        offers=(),
        tuning={},
    ),
    _spec(
        "Knowledge Distillation",
        "fusion:KnowledgeDistillation",
        "Conversation and Web Session teach a joint network for people who both call and browse.",
        uses=_SEPARATE,
        offers=(),
    ),
    _spec(
        "Generative Imputation",
        "imputation:GenerativeImputation",
        "Makes up the missing call or sessions from the other, and then reads both.",
    ),
    _spec(
        "Neutral Imputation",
        "imputation:NeutralImputation",
        "Fills in an average call or a usual session, and then reads both.",
    ),
    _spec(
        "Keyword",
        "keyword:Keyword",
        "Matches a call's keywords to the website's tags, and reads it like a session.",
    ),
    _spec(
        "Relative Representation",
        "relative:RelativeRepresentation",
        "Describes each call or session by its likeness to some anchor cases, and reads them in "
        "order.",
    ),
]
